"""Works on several items of a stream at once, and keeps their order."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from multiprocessing.pool import AsyncResult, ThreadPool
from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T")
R = TypeVar("R")

# How far to read past a slow item, so that the other workers stay busy.
_ITEMS_AHEAD = 256


class Job(NamedTuple, Generic[R]):
    """Work for one item. Jobs with one key that are waiting together are done once."""

    key: bytes
    run: Callable[[], R]


def in_order(
    jobs: Iterable[tuple[T, Job[R] | None]], workers: int, *, abandon: bool
) -> Generator[tuple[T, R | None], None, None]:
    """Each item with its job's result, in constant memory.

    When the stream ends early, jobs not yet begun are dropped. Those under way are waited for, unless `abandon`:
    a request can hang for minutes, whereas torch aborts a process that exits while it computes.
    """
    waiting: deque[tuple[T, bytes, AsyncResult[R] | None]] = deque()
    begun: dict[bytes, AsyncResult[R]] = {}

    def first() -> tuple[T, R | None]:
        item, key, result = waiting.popleft()
        begun.pop(key, None)
        return item, result.get() if result else None

    pool = ThreadPool(workers)
    try:
        for item, job in jobs:
            if job and job.key not in begun:
                begun[job.key] = pool.apply_async(job.run)
            waiting.append((item, job.key, begun[job.key]) if job else (item, b"", None))
            while waiting and (
                len(waiting) > max(_ITEMS_AHEAD, 4 * workers) or waiting[0][2] is None or waiting[0][2].ready()
            ):
                yield first()
        while waiting:
            yield first()
    finally:
        pool.terminate()
        if not abandon:
            pool.join()
