"""Uses every core: an ordered map in worker processes, and the chunks of lines that it usually maps over.

For a botkit stream, `stages.map_chunks` joins the two, and reports bad lines as `jsonl.read_records` does.
"""

import io
import os
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from itertools import chain
from typing import NamedTuple, TypeVar

from botkit.streams import jsonl, limits
from botkit.streams.inputs import Input

T = TypeVar("T")
R = TypeVar("R")

CHUNK_BYTES = 1 << 18
# Workers start once this process has worked for about as long as they take to start.
_SECONDS_BEFORE_FORKING = 0.1
_FORKS_IN_THAT_TIME = 16
_SECONDS_BEFORE_SPAWNING = 1.5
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
            from botkit.streams.pool import in_workers
            from botkit.streams.processes import can_fork

            if (fork := can_fork()) or spent > _SECONDS_BEFORE_SPAWNING:
                yield from in_workers(work, chain([item], rest), jobs, fork)
                return
        began = time.perf_counter()
        result = work(item)
        spent += time.perf_counter() - began
        yield result
