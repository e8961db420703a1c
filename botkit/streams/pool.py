"""Keeps several worker processes busy, and gives their results in order.

Its threads share nothing but SimpleQueues. Ctrl-C can leave the locks of concurrent.futures held, and then it hangs.
"""

import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any, TypeVar

from botkit.streams.answers import Answer
from botkit.streams.processes import Worker, stops_held

T = TypeVar("T")
R = TypeVar("R")

_Reply = SimpleQueue[Answer[R]]
# None ends a thread.
_Requests = SimpleQueue[tuple[object, _Reply[Any]] | None]

_SECONDS_OF_SLOW_INPUT = 0.25
_ITEMS_PER_WORKER = 2


def in_workers(work: Callable[[T], R], items: Iterator[T], jobs: int, fork: bool) -> Iterator[R]:
    requests: _Requests = SimpleQueue()

    def ask(item: T) -> _Reply[R]:
        reply: _Reply[R] = SimpleQueue()
        requests.put((item, reply))
        return reply

    # Left in the reverse order: killing the workers frees the threads, and only then are the pipes closed.
    with ExitStack() as closed, ExitStack() as joined, ExitStack() as killed:
        with stops_held():
            workers = []
            for _ in range(jobs):
                workers.append(worker := Worker(work, fork))
                killed.callback(worker.kill)
                closed.callback(worker.close)
            # Only now, as a process with threads must not fork.
            for worker in workers:
                killed.callback(requests.put, None)
                (thread := Thread(target=_relay, args=(requests, worker), daemon=True)).start()
                joined.callback(thread.join)
        yield from _in_turn(map(ask, items), _ITEMS_PER_WORKER * jobs)


def _relay(requests: _Requests, worker: Worker) -> None:
    for item, reply in iter(requests.get, None):
        try:
            reply.put(worker.ask(item))
        except Exception as error:
            reply.put(Answer(error=error))


def _in_turn(asked: Iterator[_Reply[R]], most: int) -> Iterator[R]:
    waiting: deque[_Reply[R]] = deque()
    while True:
        began = time.perf_counter()
        try:
            waiting.append(next(asked))
        except Exception as error:
            # What was read before the input ended or failed comes first, and may hold an earlier error.
            while waiting:
                yield waiting.popleft().get().taken()
            if isinstance(error, StopIteration):
                return
            raise
        # While the input is slow, wait as long for results as for it, so that none is held back by the next read.
        now = time.perf_counter()
        deadline = now + (now - began) if now - began > _SECONDS_OF_SLOW_INPUT else now
        while waiting:
            try:
                found = waiting[0].get(timeout=None if len(waiting) >= most else max(0, deadline - time.perf_counter()))
            except Empty:
                break
            waiting.popleft()
            yield found.taken()
