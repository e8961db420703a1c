"""Tables without a header: an edge list, or ids with labels."""

import re
from collections.abc import Sequence
from itertools import dropwhile

from botkit.sources.delimited import Row
from botkit.sources.reader import Source, UnrecognisedError
from botkit.sources.tables.cells import word, written
from botkit.sources.tables.columns import column, fits
from botkit.sources.tables.header import filled
from botkit.sources.tables.table import Table

_ENDS = frozenset(["source", "target", "from", "to", "src", "dst", "follower", "followee", "following", "label"])
_HEADER_WORD = re.compile(r"(^|[\W_])(ids?|user|node|name|account|source|target|src|dst|from|to|label)($|[\W_])")


def _is_comment(row: Row) -> bool:
    return bool(row.cells) and written(row.cells[0]).startswith(("#", "%"))


def _is_number(cell: object) -> bool:
    return bool(re.fullmatch(r"[\d.+-]+", written(cell).strip()))


def headless(table: Table, sample: Sequence[Row], role: str | None, source: Source) -> tuple[str, dict[str, int]]:
    """The table's role and columns, where its cells and its role or name leave no doubt."""
    rows = list(dropwhile(_is_comment, sample))
    width = filled(rows[0]) if rows else 0
    table.header = [""] * width
    table.rows = dropwhile(_is_comment, table.rows)
    if width in (2, 3) and not _begins_with_names(rows):
        seconds = {word(row.cells[1]) for row in rows if len(row.cells) > 1}
        if width == 2 and role != "edges":
            labels = column("label", table, 1, source.options)
            if role == "labels" or fits(labels, rows):
                return "labels", {"id": 0, "label": 1}
        numeric = all(
            len(row.cells) > 1 and all(written(cell).strip().isdigit() for cell in row.cells[:2]) for row in rows
        )
        if role == "edges" or (role is None and numeric and not seconds <= {"0", "1"}):
            related = width == 3 and not _is_number(rows[0].cells[2])
            return "edges", {"source": 0, "target": 1} | ({"relation": 2} if related else {})
    widest = max(sample[:10], key=filled).cells if sample else []
    shown = ", ".join(written(cell)[:30] for cell in widest[:20])
    wanted = {"edges": "source=COLUMN --map target", "posts": "author"}.get(role or "", "id")
    raise UnrecognisedError(
        f"{table.name} is in no format that botkit reads, or is a table with no header that names the accounts"
        f"{f' (it begins: {shown})' if shown else ''}. Add a header, or use --map {wanted}=COLUMN. "
        "A bare edge list is read with --edges"
    )


def _begins_with_names(rows: Sequence[Row]) -> bool:
    """Whether the first row is a header after all, in words that botkit does not know."""
    first, rest = rows[0].cells, [row.cells for row in rows[1:] if row.cells]
    if any(map(_is_number, first[:2])):
        return False
    if rest and all(_is_number(cells[0]) for cells in rest):
        return True
    later = {word(cell) for cells in rest for cell in cells}
    words = [word(cell) for cell in first[:2]]
    if _ENDS.intersection(words) - later:
        return True
    return not later.intersection(words) and all(
        _HEADER_WORD.search(name) and not re.search(r"\d\d", name) for name in words
    )
