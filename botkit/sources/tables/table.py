"""A table, whatever kind of file it came from."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from botkit.sources.delimited import Row
from botkit.streams import jsonl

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

    def as_written(self, row: Row) -> bytes:
        """A row for the file of rejects: its text where it has one, else JSON."""
        return row.written.encode() or jsonl.encode(dict(zip(self.header, row.cells, strict=False)))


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
