"""Reads a table's cells a column at a time, and waits for the rest of a column when its first cells are ambiguous."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple

from botkit.errors import MalformedError
from botkit.sources.delimited import Row
from botkit.sources.spool import Spool
from botkit.sources.tables import cells, ids
from botkit.sources.tables.cells import Cell
from botkit.sources.tables.columns import Column
from botkit.sources.tables.conventions import AmbiguousError
from botkit.sources.tables.table import Table, batched


class Batch(NamedTuple):
    rows: list[Row]
    # One list for each column that was asked for.
    values: list[list[Any]]
    # The first fault of each row that has one, by its place in the batch.
    faults: dict[int, MalformedError]


def read_batches(table: Table, columns: Sequence[Column]) -> Iterator[Batch]:
    batches = batched(table.rows)
    for rows in batches:
        batch = _read(rows, table.header, columns)
        if not any(isinstance(fault, AmbiguousError) for fault in batch.faults.values()):
            yield batch
            continue
        # Any later cell may settle it, so the rest of the table is heard out first.
        undecided = [each for each in columns if each.convention]
        spool: Spool[list[Row]] = Spool()
        for later in chain([rows], batches):
            spool.add(later)
            _read(later, table.header, undecided)
        conventions = [each.convention for each in columns if each.convention]
        for convention in conventions:
            convention.settle(conventions)
        yield from (_read(later, table.header, columns) for later in spool)


def _read(rows: list[Row], header: list[str], columns: Sequence[Column]) -> Batch:
    faults: dict[int, MalformedError] = {}
    width = len(header)
    grid = [row.cells if len(row.cells) == width else _evened(row, header, at, faults) for at, row in enumerate(rows)]
    by_column = list(zip(*grid, strict=True))
    return Batch(rows, [_values(each, by_column[each.index], faults) for each in columns], faults)


def _evened(row: Row, header: list[str], at: int, faults: dict[int, MalformedError]) -> list[str]:
    """Empty cells beyond the header, and unnamed columns beyond the row, are only stray separators."""
    found, width = row.cells, len(header)
    if not found:
        faults[at] = MalformedError('a quote is never closed, or text follows it. Inside quotes, write each " as ""')
    elif any(header[len(found) :]) or any(map(str.strip, found[width:])):
        cause = "quote any text that holds the separator" if len(found) > width else "the row may be cut short"
        faults[at] = MalformedError(f"the row has {len(found)} cell(s) and the header {width}; {cause}")
    return [""] * width if at in faults else (found + [""] * width)[:width]


def _values(each: Column, found: Sequence[Cell], faults: dict[int, MalformedError]) -> list[Any]:
    read = _read_all(each, found)
    if read is None:
        read = []
        for at, cell in enumerate(found):
            try:
                read.append(each.read(cell))
            except MalformedError as error:
                read.append(None)
                faults.setdefault(at, type(error)(f"column {each.name}: {error}"))
    if None in read and not each.had_errors:
        each.had_errors = any(cell in cells.SPREADSHEET_ERRORS for cell in found if type(cell) is str)
    if each.read is ids.identifier and (zeroed := ids.zeroed(read)):
        for at in (at for at, value in enumerate(read) if value in zeroed):
            faults.setdefault(at, MalformedError(f"column {each.name}: {ids.rounded(read[at])}"))
    return read


def _read_all(each: Column, found: Sequence[Cell]) -> list[Any] | None:
    """The quick way, which reads a repeated value once. None if any cell is at fault."""
    types = set(map(type, found))
    # 1, 1.0 and True are one key to a dict, and a list is none.
    countable = len(types - {str, type(None)}) < 2 and not types & {list, dict}
    with suppress(MalformedError):
        if countable and len(distinct := dict.fromkeys(found)) * 2 < len(found):
            return list(map({cell: each.read(cell) for cell in distinct}.__getitem__, found))
        return list(map(each.read, found))
    return None
