"""A table's rows as fields and values, with a word on stderr about how its columns were understood."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from typing import Any, TypeVar

from botkit.sources.delimited import Row
from botkit.sources.reader import Source
from botkit.sources.tables.batches import BatchReader, Convert, Kinds
from botkit.sources.tables.cells import is_blank, written
from botkit.sources.tables.columns import Column
from botkit.sources.tables.in_order import InOrder
from botkit.sources.tables.table import Table, batched

log = logging.getLogger(__name__)

T = TypeVar("T")

_NAMES_SHOWN = 40


def read_rows(
    table: Table,
    source: Source,
    role: str,
    kinds: Kinds,
    pack: Callable[[Iterable[Any]], Iterable[T]],
    convert: Convert,
    convert_in_turn: Convert | None = None,
) -> Iterator[T]:
    """What `convert`, and then `pack`, make of the rows. A faulty row is rejected."""
    reader = BatchReader(replace(table, rows=iter(())), kinds, source.options, pack)
    columns = reader.columns()
    _announce(table, role, columns)
    if clock := columns.pop("post.clock", None):
        table.rows = _with_clock(table, columns["post.created_at"].index, clock.index)
        reader.kinds = {field: kinds[field] for field in columns}
    assumed: dict[str, object] = {}
    with_errors: set[str] = set()
    with closing(InOrder(reader, convert, convert_in_turn or convert, source.jobs).read(batched(table.rows))) as reads:
        for number, (rows, read) in enumerate(reads):
            for at, error in sorted(read.faults.items()):
                second_header = number == at == 0 and not any(map(str.isdigit, "".join(map(written, rows[0].cells))))
                cause = f"{error}. If this row holds units or more of the header, delete it" if second_header else error
                source.rejects.add(table.where(rows[at]), cause, table.as_written(rows[at]))
            assumed |= read.assumed
            with_errors |= read.with_errors
            yield from read.packed
    for field, each in columns.items():
        if field in assumed:
            log.info("%s, column %s: %s", table.name, each.name, assumed[field])
        if field in with_errors:
            log.warning("%s, column %s: spreadsheet errors such as #NAME? were read as unknown", table.name, each.name)


def _with_clock(table: Table, day: int, clock: int) -> Iterator[Row]:
    """Some collectors write the date and the time of day in two columns."""

    def joined(row: Row) -> Row:
        cells = row.cells
        if len(cells) > max(day, clock) and not (is_blank(cells[day]) or is_blank(cells[clock])):
            cells[day] = f"{re.sub('[T ]00:00:00$', '', written(cells[day]))} {cells[clock]}"
        return row

    return map(joined, table.rows)


def _announce(table: Table, role: str, columns: dict[str, Column]) -> None:
    mapped, extra = [], []
    for field, each in columns.items():
        group, _, name = field.partition(".")
        if group not in ("extra", "post_extra"):
            mapped.append(f"{_shown(field, role)}={each.name}")
        elif table.header[each.index]:
            extra.append(name)
    used = {each.index for each in columns.values()}
    unused = [name for at, name in enumerate(table.header) if name and at not in used]
    parts = [f"read as {role}, with {', '.join(mapped)}"]
    for title, found in (("kept under extra", extra), ("not used", unused)):
        more = f" and {len(found) - _NAMES_SHOWN} more" if len(found) > _NAMES_SHOWN else ""
        parts += [f"{title}: {', '.join(found[:_NAMES_SHOWN])}{more}"] if found else []
    log.info("%s: %s", table.name, "; ".join(parts))


def _shown(field: str, role: str) -> str:
    """A field as --map spells it."""
    if role == "posts" and (field == "id" or field.startswith("profile.")):
        return "author" if field == "id" else field.replace("profile.", "author.")
    return "post_id" if field == "post.id" else re.sub(r"^(profile|post)\.", "", field).replace(".", "_")
