"""Uses every core: an ordered map in worker processes, and the chunks of lines that it usually maps over.

For a botkit stream, `stages.map_chunks` joins the two, and reports bad lines as `jsonl.read_records` does.
"""

import io
import os
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, suppress
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from botkit.streams import jsonl, limits
from botkit.streams.inputs import Input

if TYPE_CHECKING:
    from concurrent.futures import Future

    from botkit.streams.answers import Answer

T = TypeVar("T")
R = TypeVar("R")

CHUNK_BYTES = 1 << 18
# Workers start once this process has worked for about as long as they take to start.
_SECONDS_BEFORE_FORKING = 0.1
_FORKS_IN_THAT_TIME = 16
_SECONDS_BEFORE_SPAWNING = 1.5
_SECONDS_OF_SLOW_INPUT = 0.25
_ITEMS_PER_WORKER = 2
_MOST_WORKERS_PER_CORE = 4


class Chunk(NamedTuple):
    """Whole lines of one input."""

    name: str
    first_line: int
    data: bytes
    # Every input has a last chunk, which may be empty.
    last: bool

    def lines(self) -> Iterator[tuple[int, bytes]]:
        """As `jsonl.lines` gives them."""
        return jsonl.numbered_lines(self.name, io.BytesIO(self.data), self.first_line)


def chunks(opened: Input, size: int = CHUNK_BYTES) -> Iterator[Chunk]:
    """Where they are cut depends on the bytes alone, never on how fast they come or on how many workers there are."""
    number, last = 1, False
    while not last:
        data = opened.stream.read(size)
        if len(data) == size:
            data += opened.stream.readline(limits.RECORD_BYTES + 1)
        last = len(data) <= size or not data.endswith(b"\n")
        yield Chunk(opened.name, number, data, last)
        number += data.count(b"\n")


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_parallel(work: Callable[[T], R], items: Iterable[T], jobs: int | None = None) -> Generator[R, None, None]:
    """`map(work, items)` on `jobs` cores (by default all), with two items per worker in memory.

    `work`, the items and the results must pickle, and a result must depend on its item alone. What `work` raises or
    logs comes out here, in its turn. The first items are done in this process, so a small input starts no worker.
    Close the generator to stop early.
    """
    jobs = min(jobs or available_cores(), _MOST_WORKERS_PER_CORE * available_cores())
    rest, spent = iter(items), 0.0
    for item in rest:
        if jobs > 1 and spent > _SECONDS_BEFORE_FORKING * max(jobs / _FORKS_IN_THAT_TIME, 1):
            from botkit.streams.processes import can_fork

            if (fork := can_fork()) or spent > _SECONDS_BEFORE_SPAWNING:
                yield from _in_workers(work, chain([item], rest), jobs, fork)
                return
        began = time.perf_counter()
        result = work(item)
        spent += time.perf_counter() - began
        yield result


def _in_workers(work: Callable[[T], R], items: Iterator[T], jobs: int, fork: bool) -> Iterator[R]:
    from concurrent.futures import ThreadPoolExecutor
    from queue import SimpleQueue

    from botkit.streams.processes import Worker, stops_held

    idle: SimpleQueue[Worker] = SimpleQueue()

    def ask(item: T) -> "Answer[R]":
        worker = idle.get()
        try:
            return worker.ask(item)
        finally:
            idle.put(worker)

    # Left in the reverse order: killing the workers frees the threads, and only then are the pipes closed.
    with ExitStack() as closed, ThreadPoolExecutor(jobs) as threads, ExitStack() as killed:
        for _ in range(jobs):
            with stops_held():
                worker = Worker(work, fork)
                killed.callback(worker.kill)
                closed.callback(worker.close)
            idle.put(worker)
        yield from _in_turn((threads.submit(ask, item) for item in items), _ITEMS_PER_WORKER * jobs)


def _in_turn(asked: "Iterator[Future[Answer[R]]]", most: int) -> Iterator[R]:
    waiting: deque[Future[Answer[R]]] = deque()
    while True:
        began = time.perf_counter()
        try:
            waiting.append(next(asked))
        except Exception as error:
            # What was read before the input ended or failed comes first, and may hold an earlier error.
            while waiting:
                yield waiting.popleft().result().taken()
            if isinstance(error, StopIteration):
                return
            raise
        # While the input is slow, wait as long for results as for it, so that none is held back by the next read.
        now = time.perf_counter()
        deadline = now + (now - began) if now - began > _SECONDS_OF_SLOW_INPUT else now
        while waiting and (len(waiting) >= most or _is_done(waiting[0], deadline)):
            yield waiting.popleft().result().taken()


def _is_done(future: "Future[Answer[R]]", deadline: float) -> bool:
    with suppress(TimeoutError):
        future.exception(max(0, deadline - time.perf_counter()))
    return future.done()
