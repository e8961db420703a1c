"""Reads a table's batches on every core, with the result of reading them one after another."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from typing import Generic, TypeVar

from botkit.sources.delimited import Row
from botkit.sources.spool import Spool
from botkit.sources.tables.batches import Batch, BatchReader, Convert, Read
from botkit.sources.tables.conventions import Convention
from botkit.streams.workers import in_parallel

T = TypeVar("T")


class OutOfTurnError(Exception):
    """What a row means depends on the rows before it."""


def _read_ahead(reader: BatchReader[T], convert: Convert, settled: bool, batch: Batch | None) -> Read[T] | None:
    try:
        return reader.read(batch, convert, settled=settled) if batch else None
    except OutOfTurnError:
        return None


@dataclass
class InOrder(Generic[T]):
    reader: BatchReader[T]
    # `convert` may run in any process. Once it raises OutOfTurnError, `convert_in_turn` does the rest in this one.
    convert: Convert
    convert_in_turn: Convert
    jobs: int | None
    _conventions: dict[str, Convention] = field(default_factory=dict)
    _listening = _in_turn = False

    def read(self, batches: Iterable[list[Row]]) -> Generator[tuple[list[Row], Read[T]], None, None]:
        with closing(self._read(batches, settled=False)) as results:
            for rows, read in results:
                if not read.is_ambiguous:
                    yield rows, read
                    continue
                # Any later cell may settle it, so the rest of the table is heard out first.
                spool: Spool[list[Row]] = Spool()
                spool.add(rows)
                self._listening = True
                for later, _ in results:
                    spool.add(later)
                self._listening = False
                for convention in self._conventions.values():
                    convention.settle(self._conventions.values())
                yield from self._read(spool, settled=True)

    def _batch(self, rows: list[Row]) -> Batch:
        return Batch([row.cells for row in rows], self._conventions, self._listening)

    def _read(self, batches: Iterable[list[Row]], settled: bool) -> Generator[tuple[list[Row], Read[T]], None, None]:
        """Conventions seldom change, so a batch is read ahead under those of the moment, and again if they did."""
        waiting: deque[tuple[list[Row], dict[str, Convention]]] = deque()

        def ahead() -> Iterator[Batch | None]:
            for rows in batches:
                waiting.append((rows, self._conventions))
                yield None if self._in_turn else self._batch(rows)

        with closing(
            in_parallel(partial(_read_ahead, self.reader, self.convert, settled), ahead(), self.jobs)
        ) as reads:
            for read in reads:
                rows, assumed = waiting.popleft()
                self._in_turn |= read is None
                if read is None or assumed != self._conventions:
                    read = self.reader.read(self._batch(rows), self.convert_in_turn, settled=settled)
                self._conventions = read.conventions
                yield rows, read
