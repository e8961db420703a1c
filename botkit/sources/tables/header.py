"""Finds a table's header below any titles, and its rows among rules, repeated headers and totals."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from botkit.sources.delimited import Row
from botkit.sources.tables import names
from botkit.sources.tables.cells import Cell, word, written
from botkit.sources.tables.table import Table

log = logging.getLogger(__name__)

ROWS_SEARCHED = 50

_FIELDS = [*names.ACCOUNT.values(), *names.POST.values(), *names.EDGE.values(), *names.SCORE.values()]
_KNOWN = {name.rstrip("?") for field in _FIELDS for name in field.names}
_IDENTITIES = {name for field in _FIELDS if field.kind in ("id", "handle") for name in field.names}
_RULE_STARTS = ("---", "===", "```", "___", ":--")
_RULE = re.compile(r"[-=_:+\s]*|```\w*")
_TOTALS = frozenset(["total", "totals", "grand total", "sum", "summe", "gesamt", "合计", "总计"])
_AMOUNT = re.compile(r"[\d\s.,'%+eE-]*")


def likeness(cells: Sequence[Cell], mapped: Iterable[str]) -> int:
    """How many columns a row would name as a header; 0 unless one of them says whom a row is about."""
    keys = {variant for cell in cells if isinstance(cell, str) and len(cell) < 100 for variant in names.keys_of(cell)}
    own = keys.intersection(map(names.key, mapped)) - {""}
    return len(own | keys & _KNOWN) if own or keys & _IDENTITIES else 0


def filled(row: Row) -> int:
    return sum(bool(written(cell).strip()) for cell in row.cells)


def header_at(rows: Sequence[Row], mapped: Iterable[str]) -> int | None:
    scores = [likeness(row.cells, mapped) for row in rows]
    if not any(scores):
        return None
    best = scores.index(max(scores))
    # A list without a header may hold an account called "user".
    if scores[best] == 1 and any(filled(row) >= filled(rows[best]) for row in rows[:best]):
        return None
    return best


def find_header(table: Table, mapped: Iterable[str]) -> None:
    """Take the header out of the rows, with whatever is above it. A table without one is left as it is."""
    first = list(islice(table.rows, ROWS_SEARCHED))
    at = header_at(first, mapped)
    if at is None:
        table.rows = chain(first, table.rows)
        return
    if at:
        log.info("%s: took this for the header, and passed over %s row(s) above it", table.where(first[at]), at)
    table.header = [written(cell).strip() for cell in first[at].cells]
    table.rows = _without_total(table, _without_rules(chain(first[at + 1 :], table.rows), first[at].cells))


def _without_rules(rows: Iterable[Row], header: list[str]) -> Iterator[Row]:
    for row in rows:
        cells = row.cells
        ruled = cells and type(cells[0]) is str and cells[0].startswith(_RULE_STARTS)
        # Files joined with `cat` repeat their header.
        if not (cells == header or (ruled and all(_RULE.fullmatch(written(cell)) for cell in cells))):
            yield row


def _without_total(table: Table, rows: Iterator[Row]) -> Iterator[Row]:
    if (last := next(rows, None)) is None:
        return
    for row in rows:
        yield last
        last = row
    words = [word(cell).rstrip(":") for cell in last.cells if not _AMOUNT.fullmatch(written(cell))]
    if len(words) == 1 and words[0] in _TOTALS:
        log.warning("%s: left out the last row, which holds totals", table.where(last))
    else:
        yield last
