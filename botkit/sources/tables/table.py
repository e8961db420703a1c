"""A table, whatever kind of file it came from."""

import pickle
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from botkit.sources.delimited import Row

T = TypeVar("T")

_BATCH_ROWS = 1000
_BATCH_CHARACTERS = 4 << 20


@dataclass
class Table:
    # For messages.
    name: str
    # Its own name in lower case (the file's, the sheet's or the JSON key), which may say what it holds.
    title: str
    rows: Iterator[Row]
    # Empty where the header is somewhere among the rows.
    header: list[str] = field(default_factory=list)
    row_word: str = "line"
    # Semicolons separate cells where the comma is the decimal mark.
    usual_decimal_mark: str | None = "point"
    # One of several in its file, and so perhaps only notes.
    optional: bool = False

    def where(self, row: Row) -> str:
        return f"{self.name}, {self.row_word} {row.line}"


def batched(rows: Iterable[Row]) -> Iterator[list[Row]]:
    batch: list[Row] = []
    size = 0
    for row in rows:
        batch.append(row)
        size += len(row.written)
        if len(batch) == _BATCH_ROWS or size > _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


class Spool(Generic[T]):
    """Holds what must be read twice in a nameless scratch file, which no other program can write."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._count = 0

    def add(self, item: T) -> None:
        pickle.dump(item, self._file)
        self._count += 1

    def __iter__(self) -> Iterator[T]:
        self._file.seek(0)
        for _ in range(self._count):
            yield pickle.load(self._file)

    def __del__(self) -> None:
        self._file.close()
