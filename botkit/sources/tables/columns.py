"""Reads a table's cells, a column at a time, and waits for the rest of a column when its first cells are ambiguous."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC
from itertools import chain
from typing import Any, NamedTuple

from botkit.errors import MalformedError
from botkit.sources import twitter_users, values
from botkit.sources.delimited import Row
from botkit.sources.reader import ReadOptions
from botkit.sources.spool import Spool
from botkit.sources.tables import cells, ids, keywords
from botkit.sources.tables.cells import Cell
from botkit.sources.tables.conventions import AmbiguousError, Convention
from botkit.sources.tables.dates import Dates
from botkit.sources.tables.numbers import Numbers
from botkit.sources.tables.table import Table, batched

Reader = Callable[[Cell], Any]

_READERS: dict[str, Reader] = {
    "id": ids.identifier,
    "by_handle": ids.by_handle,
    "other": ids.other_account,
    "mentions": ids.mentions,
    "neighbours": ids.neighbours,
    "handle": cells.handle,
    "post": cells.post_text,
    "long": cells.long_text,
    "short": cells.short_text,
    "known": cells.known_text,
    "hashtags": cells.hashtags,
    "links": cells.links,
    "flag": keywords.flag,
    "split": keywords.split,
    "kind": keywords.kind,
    "relation": keywords.relation,
    "language": keywords.language,
    "platform": keywords.platform,
    "client": lambda cell: (text := cells.short_text(cell)) and values.without_markup(text),
    "present": lambda cell: None if cell is None else not cells.is_blank(cell) and cells.word(cell) not in ("0", "-1"),
    "offset": lambda cell: None if cells.is_blank(cell) else twitter_users.utc_offset(cells.word(cell)),
}


@dataclass
class Column:
    name: str
    index: int
    read: Reader
    convention: Convention | None = None
    # What was assumed in reading it, once it has been read.
    assumed: Callable[[], object] = lambda: None
    had_errors: bool = False


def column(kind: str, table: Table, index: int, options: ReadOptions) -> Column:
    name = table.header[index] or f"column {index + 1}"
    if kind == "time":
        zone = UTC if "utc" in name.lower() else options.timezone
        dates = Dates(zone, options.date_order)
        note = f"times without a zone were read as {zone} (see --timezone)"
        return Column(name, index, dates.time, dates.convention, lambda: dates.local_times and note)
    if kind == "label":
        labels = keywords.Labels(name, options.label_values)
        note = "1, true and yes were read as %s (see --label-values)"
        return Column(name, index, labels.label, None, lambda: labels.read_yes_as and note % labels.read_yes_as)
    if kind in ("count", "number", "anything"):
        numbers = Numbers(options.decimal_mark, None if kind == "count" else table.usual_decimal_mark)
        return Column(name, index, getattr(numbers, kind), numbers.convention)
    return Column(name, index, _READERS[kind])


def fits(tried: Column, sample: Sequence[Row]) -> bool:
    """Whether most of a column's values can be read."""
    balance = 0
    for cell in (row.cells[tried.index] for row in sample if tried.index < len(row.cells)):
        try:
            balance += tried.read(cell) is not None
        except MalformedError as error:
            balance += 1 if isinstance(error, AmbiguousError) else -1
    return balance > 0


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
    read = _read_all(each.read, found)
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


def _read_all(read: Reader, found: Sequence[Cell]) -> list[Any] | None:
    """The quick way, which reads a repeated value once; None if any cell is at fault."""
    with suppress(MalformedError):
        # 1, 1.0 and True are one key to a dict, and a list is none.
        types = set(map(type, found)) - {str, type(None)}
        if len(types) < 2 and not types & {list, dict} and len(distinct := dict.fromkeys(found)) * 2 < len(found):
            return list(map({cell: read(cell) for cell in distinct}.__getitem__, found))
        return list(map(read, found))
    return None
