"""Lets a function that is written for a whole stream be run once for each chunk of it, wherever that may be."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable
from contextvars import ContextVar
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar, cast

from botkit.streams.accounts import Account
from botkit.streams.workers import CHUNK_BYTES

T = TypeVar("T")
R = TypeVar("R")

Work = Callable[[list[Account]], R]
# Logs, or raises, what the counts of a whole stream call for. Its pickled copies must equal it.
Say = Callable[[Counter[Any]], None]
Tallies = defaultdict[Say, Counter[Any]]


class _Turn(NamedTuple):
    tallies: Tallies
    kept: dict[Hashable, Any]


_turn: ContextVar[_Turn | None] = ContextVar("turn", default=None)


def conclude(say: Say, counts: Counter[Any]) -> None:
    """`say(counts)`. Within a stage that waits for the end of the stream, and the chunks' counts are added up."""
    if turn := _turn.get():
        turn.tallies[say].update(counts)
    else:
        say(counts)


def once(key: Hashable, build: Callable[[], T]) -> T:
    """`build()`. Within a stage it is kept for the worker's later chunks."""
    if not (turn := _turn.get()):
        return build()
    if key not in turn.kept:
        turn.kept[key] = build()
    return cast(T, turn.kept[key])


def _itself(work: T) -> T:
    return work


class Stage(Generic[R]):
    """Account-by-account work. Only `build` is pickled, and each process that lacks `work` calls it once.

    A `neural` stage holds a large model, and is given a GPU where a cluster has them.
    """

    def __init__(
        self,
        build: Callable[[], Work[R]],
        work: Work[R] | None = None,
        *,
        neural: bool = False,
        chunk_bytes: int = CHUNK_BYTES,
    ) -> None:
        self._build, self._work = build, work
        self.neural, self.chunk_bytes = neural, chunk_bytes
        self._kept: dict[Hashable, Any] = {}

    @classmethod
    def of(cls, work: Work[R], *, neural: bool = False) -> "Stage[R]":
        """For work that can itself be pickled."""
        return cls(partial(_itself, work), neural=neural)

    def __reduce__(self) -> tuple[Any, ...]:
        return Stage, (self._build,)

    def __call__(self, accounts: list[Account]) -> tuple[R, int, Tallies]:
        self._work = self._work or self._build()
        turn = _Turn(defaultdict(Counter), self._kept)
        before = _turn.set(turn)
        try:
            return self._work(accounts), len(accounts), turn.tallies
        finally:
            _turn.reset(before)
