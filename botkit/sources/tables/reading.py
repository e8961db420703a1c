"""A table's rows as fields and values, with a word on stderr about how its columns were understood."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import repeat
from typing import Any, TypeVar

from botkit.errors import MalformedError
from botkit.sources.delimited import Row
from botkit.sources.reader import Source
from botkit.sources.tables.batches import read_batches
from botkit.sources.tables.cells import is_blank, written
from botkit.sources.tables.columns import Column, column
from botkit.sources.tables.table import Table

log = logging.getLogger(__name__)

T = TypeVar("T")
# A row's known values by group, then by name: "profile.followers" is ["profile"]["followers"], and "id" is [""]["id"].
Groups = dict[str, dict[str, Any]]
# Each field's kind of cell, and its column.
Kinds = Mapping[str, tuple[str, int]]

_NAMES_SHOWN = 40


def read_rows(
    table: Table, source: Source, role: str, kinds: Kinds, convert: Callable[[Groups], Iterable[T]]
) -> Iterator[T]:
    """What `convert` makes of each row. A faulty row is rejected."""
    columns = {field: column(kind, table, index, source.options) for field, (kind, index) in kinds.items()}
    _announce(table, role, columns)
    if clock := columns.pop("post.clock", None):
        table.rows = _with_clock(table, columns["post.created_at"].index, clock.index)
    places: dict[str, dict[str, int]] = {}
    for place, field in enumerate(columns):
        group, dot, name = field.partition(".")
        places.setdefault(group if dot else "", {})[name if dot else group] = place
    for number, (rows, values, faults) in enumerate(read_batches(table, list(columns.values()))):
        groups = [_known(list(fields), [values[place] for place in fields.values()]) for fields in places.values()]
        for at, found in enumerate(_dicts(list(places), groups)):
            try:
                if at in faults:
                    raise faults[at]
                yield from convert(found)
            except MalformedError as error:
                second_header = number == at == 0 and not any(map(str.isdigit, "".join(map(written, rows[0].cells))))
                cause = f"{error}. If this row holds units or more of the header, delete it" if second_header else error
                source.rejects.add(table.where(rows[at]), cause, table.as_written(rows[at]))
    for each in columns.values():
        if note := each.assumed():
            log.info("%s, column %s: %s", table.name, each.name, note)
        if each.had_errors:
            log.warning("%s, column %s: spreadsheet errors such as #NAME? were read as unknown", table.name, each.name)


def _dicts(keys: list[str], values: list[list[Any]]) -> list[dict[str, Any]]:
    return list(map(dict, map(zip, repeat(keys), zip(*values, strict=True))))


def _known(fields: list[str], values: list[list[Any]]) -> list[dict[str, Any]]:
    rows = _dicts(fields, values)
    for field, found in zip(fields, values, strict=True):
        if None in found:
            for row, value in zip(rows, found, strict=True):
                if value is None:
                    del row[field]
    return rows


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
