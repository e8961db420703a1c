"""Runs account-by-account work over a botkit stream, chunk by chunk. The work knows nothing of where it runs."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import Any, Generic, TypeVar, cast

from botkit.errors import BotkitError
from botkit.streams import jsonl
from botkit.streams.bulk import flawless
from botkit.streams.inputs import Input
from botkit.streams.rejects import Rejects
from botkit.streams.workers import Chunk, chunks, in_parallel

T = TypeVar("T")
R = TypeVar("R")

# The records of a chunk this small stay in the processor's cache while they are used.
_BULK_CHUNK_BYTES = 1 << 16

# An ordered map, such as `in_parallel`.
Engine = Callable[[Callable[[Any], Any], Iterable[Any]], Generator[Any, None, None]]


@dataclass
class _Done(Generic[R]):
    """What became of one chunk."""

    name: str
    last: bool
    records: int = 0
    result: R | None = None
    faults: list[jsonl.Fault] = field(default_factory=list)
    # What stopped the reading. The records before it were still worked on.
    failure: BotkitError | None = None


def _do(shape: Any, check: Callable[[Any], T], work: Callable[[list[T]], R], lenient: bool, chunk: Chunk) -> _Done[R]:
    done: _Done[R] = _Done(chunk.name, chunk.last)
    records: list[T] = []

    def on_fault(fault: jsonl.Fault) -> None:
        if lenient:
            done.faults.append(fault)
        else:
            jsonl.reject_line(chunk.name, *fault, Rejects())

    try:
        records.extend((shape and flawless(chunk.data, shape)) or jsonl.checked(chunk.lines(), check, on_fault))
    except BotkitError as error:
        done.failure = error
    if records:
        done.records, done.result = len(records), work(records)
    return done


def records_in(chunk: Chunk, check: Callable[[Any], T]) -> Iterator[T]:
    """Without a word of the malformed ones."""
    return jsonl.checked(chunk.lines(), check, lambda _: None)


def chunks_of(inputs: Iterable[Input], size: int) -> Iterator[Chunk]:
    for opened in inputs:
        jsonl.check_start(opened)
        yield from chunks(opened, size)


def map_chunks(
    cut: Iterable[Chunk],
    check: Callable[[Any], T],
    work: Callable[[list[T]], R],
    rejects: Rejects,
    engine: Engine,
    shape: type[T] | None = None,
) -> Generator[R, None, None]:
    """`check` must pass what has the `shape`, and then sees only chunks that lack it."""
    reading = jsonl.Reading(rejects)
    with closing(engine(partial(_do, shape, check, work, rejects.file is not None), cut)) as results:
        for done in results:
            if done.records:
                reading.used = True
                yield cast(R, done.result)
            for fault in done.faults:
                reading.reject(done.name, fault)
            if done.failure:
                raise done.failure
            if done.last:
                reading.end(done.name)
                reading = jsonl.Reading(rejects)


def read_chunks(cut: Iterable[Chunk], shape: type[T], check: Callable[[Any], T], rejects: Rejects) -> Iterator[T]:
    """The records, as `jsonl.read_records` gives them, parsed in this process."""
    return chain.from_iterable(map_chunks(cut, check, list, rejects, partial(in_parallel, jobs=1), shape))


def read_in_bulk(
    inputs: Iterable[Input], shape: type[T], check: Callable[[Any], T], rejects: Rejects | None = None
) -> Iterator[T]:
    """For commands that do little with each of very many lines."""
    return read_chunks(chunks_of(inputs, _BULK_CHUNK_BYTES), shape, check, rejects or Rejects())
