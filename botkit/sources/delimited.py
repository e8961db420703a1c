"""The rows of a CSV or TSV text, each with its line number and as it was written."""

import csv
from collections.abc import Iterable, Iterator
from functools import partial
from typing import IO, Any

from msgspec import Struct

from botkit.errors import BotkitError
from botkit.streams import limits


class Row(Struct, gc=False):
    line: int
    cells: list[str]
    written: str


def lines_of(text: IO[str]) -> Iterator[str]:
    """`text` is opened with newline="", as the csv module asks."""
    return iter(partial(text.readline, limits.RECORD_BYTES + 1), "")


def rows_in(name: str, lines: Iterable[str], **dialect: Any) -> Iterator[Row]:
    """Each row that is not blank. Under a `strict` dialect, one whose quotes are broken comes without cells."""
    csv.field_size_limit(limits.RECORD_BYTES)
    held: list[str] = []
    size = line = 0

    def measured() -> Iterator[str]:
        nonlocal size
        for written in lines:
            size += len(written)
            if size > limits.RECORD_BYTES:
                raise BotkitError(f"{name}, line {line + 1}: {limits.RECORD_TOO_LARGE}. Look for an unclosed quote")
            held.append(written)
            yield written

    reader = csv.reader(measured(), **dialect)
    while True:
        try:
            for cells in reader:
                if (cells and cells[0].strip()) or any(map(str.strip, cells)):
                    yield Row(line + 1, cells, "".join(held))
                line, size = line + len(held), 0
                held.clear()
            return
        except csv.Error as error:
            if not dialect.get("strict"):
                raise BotkitError(f"{name}, line {line + 1}: broken CSV ({error}). Export the table again") from None
            yield Row(line + 1, [], "".join(held))
            line, size = line + len(held), 0
            held.clear()
