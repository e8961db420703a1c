"""Finds a table's header below any titles, and its rows among rules, repeated headers and totals."""

import logging
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, islice

from botkit.sources.delimited import Row
from botkit.sources.reader import Source
from botkit.sources.tables import names
from botkit.sources.tables.cells import Cell, word, written
from botkit.sources.tables.table import Table
from botkit.streams.rejects import Rejects

log = logging.getLogger(__name__)

ROWS_SEARCHED = 50

_FIELDS = [*names.ACCOUNT.values(), *names.POST.values(), *names.EDGE.values(), *names.SCORE.values()]
_KNOWN = {name.rstrip("?") for field in _FIELDS for name in field.names}
_IDENTITIES = {*names.ACCOUNT["id"].names, *names.ACCOUNT["handle"].names, *names.POST["post.id"].names}
_ENDS = [set(names.EDGE[end].names) for end in ("source", "target")]
_RULE_STARTS = ("---", "===", "```", "___", ":--")
_RULE = re.compile(r"[-=_:+\s]*|```\w*")
_TOTALS = frozenset(["total", "totals", "grand total", "sum", "summe", "gesamt", "合计", "总计"])
_ROW_NAME = re.compile(r'"\d{1,7}"')
_AMOUNT = re.compile(r"[\d\s.,'%+eE-]*")


def likeness(cells: Sequence[Cell], mapped: Iterable[str]) -> int:
    """How many columns a row would name as a header; 0 unless one of them says whom a row is about."""
    keys = {variant for cell in cells if isinstance(cell, str) and len(cell) < 100 for variant in names.keys_of(cell)}
    own = keys.intersection(map(names.key, mapped)) - {""}
    says_whom = own or keys & _IDENTITIES or all(keys & end for end in _ENDS)
    return len(own | keys & _KNOWN) if says_whom else 0


def known_share(keys: Collection[str]) -> float:
    """The share of these keys that are usual names of columns."""
    return sum(not _KNOWN.isdisjoint(names.keys_of(key)) for key in keys) / max(len(keys), 1)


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


def find_header(table: Table, source: Source) -> None:
    """Take the header out of the rows, with whatever is above it. A table without one is left as it is."""
    first = list(islice(table.rows, ROWS_SEARCHED))
    at = header_at(first, source.options.columns.values())
    if at is None:
        table.rows = chain(first, table.rows)
        return
    if at:
        log.info("%s: took this for the header, and passed over %s row(s) above it", table.where(first[at]), at)
    table.header = [written(cell).strip() for cell in first[at].cells]
    if _has_row_names(first[at], first[at + 1 :]):
        table.header.insert(0, "")
    body = _without_rules(chain(first[at + 1 :], table.rows), first[at].cells)
    table.rows = _without_total(table, body, source.rejects)


def _has_row_names(header: Row, rows: Sequence[Row]) -> bool:
    """R's `write.table` opens each row with its number, in quotes, and gives that column no place in the header."""
    numbered = all(len(row.cells) == len(header.cells) + 1 and _ROW_NAME.match(row.written) for row in rows)
    return numbered and any(row.cells[-1] for row in rows) and len({row.cells[0] for row in rows}) == len(rows) > 1


def _without_rules(rows: Iterable[Row], header: list[str]) -> Iterator[Row]:
    for row in rows:
        cells = row.cells
        ruled = cells and type(cells[0]) is str and cells[0].startswith(_RULE_STARTS)
        # Files joined with `cat` repeat their header.
        if not (cells == header or (ruled and all(_RULE.fullmatch(written(cell)) for cell in cells))):
            yield row


def _without_total(table: Table, rows: Iterator[Row], rejects: Rejects) -> Iterator[Row]:
    if (last := next(rows, None)) is None:
        return
    for row in rows:
        yield last
        last = row
    first, *others = [text for cell in last.cells if (text := word(cell))] or [""]
    if first.rstrip(":") not in _TOTALS or not all(map(_AMOUNT.fullmatch, others)):
        yield last
    elif filled(last) < sum(map(bool, table.header)):
        log.info("%s: passed over the last row, which holds totals", table.where(last))
    else:
        cause = f"the last row may hold totals, or an account called {first}. Delete it, or move it up"
        rejects.add(table.where(last), cause, table.as_written(last))
