"""Accounts that are not parsed yet, so that workers can do that too; and the running of a stage over accounts."""

import pickle
import tempfile
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from functools import partial
from itertools import chain, islice, repeat
from typing import IO, TYPE_CHECKING, Any, TypeVar

from botkit.streams.accounts import Account, check_account
from botkit.streams.batches import ACCOUNTS, batches
from botkit.streams.chunked import Stage, Tallies
from botkit.streams.inputs import Input
from botkit.streams.rejects import Rejects
from botkit.streams.stages import Engine, chunks_of, map_chunks, read_chunks, records_in
from botkit.streams.workers import CHUNK_BYTES, Chunk, in_parallel

if TYPE_CHECKING:
    from botkit.streams.cluster import Cluster

R = TypeVar("R")

# Gives the items back, and may show how many have been taken.
Counted = Callable[[Iterable[Any]], Iterable[Any]]

# About as many as a chunk holds.
_POSTS_PER_BATCH = 1024


class AccountStream(Iterator[Account]):
    """An iterator of accounts like any other, which `run_stage` can hand out as bytes until its first is taken."""

    def __init__(self, inputs: Iterable[Input], rejects: Rejects | None = None, counted: Counted = iter) -> None:
        self._inputs, self._rejects, self._counted = inputs, rejects or Rejects(), counted
        self._chunks: Iterator[Chunk] | None = None
        self._accounts: Iterator[Account] | None = None

    @property
    def unparsed(self) -> bool:
        return self._accounts is None

    def __next__(self) -> Account:
        if self._accounts is None:
            self._accounts = iter(self._counted(read_chunks(self._rest(), Account, check_account, self._rejects)))
        return next(self._accounts)

    def preview(self, worth_parsing: Callable[[bytes], bool]) -> Generator[Account, None, None]:
        """The well-formed accounts of the chosen chunks. The stream itself still starts from its start."""
        rest, spool = self._rest(), tempfile.TemporaryFile()  # noqa: SIM115
        self._chunks = chain(_replayed(spool), rest)
        for chunk in rest:
            pickle.dump(chunk, spool)
            if worth_parsing(chunk.data):
                yield from records_in(chunk, check_account)

    def mapped(self, stage: Stage[R], engine: Engine) -> Generator[tuple[R, int, Tallies], None, None]:
        self._accounts, ticks = iter(()), iter(self._counted(repeat(None)))
        with closing(
            map_chunks(self._rest(stage.chunk_bytes), check_account, stage, self._rejects, engine, Account)
        ) as results:
            for result in results:
                deque(islice(ticks, result[1]), 0)
                yield result

    def _rest(self, size: int = CHUNK_BYTES) -> Iterator[Chunk]:
        return self._chunks or chunks_of(self._inputs, size)


def _replayed(spool: IO[bytes]) -> Iterator[Chunk]:
    with spool:
        end = spool.tell()
        spool.seek(0)
        while spool.tell() < end:
            yield pickle.load(spool)


def as_unparsed(accounts: Iterable[Account]) -> AccountStream | None:
    """None once they are parsed. On one machine they then cost more to send to a worker than to work on."""
    return accounts if isinstance(accounts, AccountStream) and accounts.unparsed else None


def can_spread(accounts: Iterable[Account], neural: bool, cluster: "Cluster | None") -> bool:
    """On one machine, a neural model is better run by threads, which share one copy."""
    return bool(cluster or (as_unparsed(accounts) and not neural))


def run_stage(
    stage: Stage[R],
    accounts: Iterable[Account],
    jobs: int | None = None,
    cluster: "Cluster | None" = None,
    size: int = ACCOUNTS,
) -> Generator[R, None, None]:
    """The stage's result for each chunk, in order, from this machine's cores or the cluster's.

    Accounts that are already parsed go `size` at a time.
    """
    stream = as_unparsed(accounts)
    local = partial(in_parallel, jobs=jobs if stream else 1)
    engine: Engine = partial(cluster.map, neural=stage.neural) if cluster else local
    results = stream.mapped(stage, engine) if stream else engine(stage, batches(accounts, _POSTS_PER_BATCH, size))
    totals: Tallies = defaultdict(Counter)
    with closing(results):
        for result, _, tallies in results:
            for say, counts in tallies.items():
                totals[say].update(counts)
            yield result
    for say, counts in totals.items():
        say(counts)
