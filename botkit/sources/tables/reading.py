"""A table's rows as fields and values, with a word on stderr about how its columns were understood."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeVar
from unicodedata import normalize

from botkit.errors import MalformedError
from botkit.sources.delimited import Row
from botkit.sources.reader import Source
from botkit.sources.tables import names
from botkit.sources.tables.cells import is_blank, written
from botkit.sources.tables.columns import Column, column, read_batches
from botkit.sources.tables.table import Table
from botkit.streams import jsonl

log = logging.getLogger(__name__)

T = TypeVar("T")
# A row's known values by group, then by name: "profile.followers" is ["profile"]["followers"], and "id" is [""]["id"].
Groups = dict[str, dict[str, Any]]

_NAMES_SHOWN = 40


def extra_name(name: str) -> str:
    """`Risk Score` is kept as `risk_score`, so that retyping a header does not change what a model sees."""
    return re.sub(r"\s+", "_", normalize("NFC", name).lower()).removeprefix("extra.")


def read_rows(
    table: Table,
    source: Source,
    role: str,
    kinds: Mapping[str, tuple[str, int]],
    convert: Callable[[Groups], Iterable[T]],
) -> Iterator[T]:
    """What `convert` makes of each row. `kinds` has each field's kind and column. A faulty row is rejected."""
    columns = {field: column(kind, table, index, source.options) for field, (kind, index) in kinds.items()}
    if "post.created_at" in columns:
        _add_clock(table, columns)
    _announce(table, role, columns)
    places: dict[str, dict[str, int]] = {}
    for place, field in enumerate(columns):
        group, dot, name = field.partition(".")
        places.setdefault(group if dot else "", {})[name or group] = place
    for batch in read_batches(table, list(columns.values())):
        groups = [
            _known(list(fields), [batch.values[place] for place in fields.values()]) for fields in places.values()
        ]
        for at, found in enumerate(zip(*groups, strict=True)):
            try:
                if at in batch.faults:
                    raise batch.faults[at]
                yield from convert(dict(zip(places, found, strict=True)))
            except MalformedError as error:
                row = batch.rows[at]
                record = row.written.encode() or jsonl.encode(dict(zip(table.header, row.cells, strict=False)))
                source.rejects.add(table.where(row), error, record)
    for each in columns.values():
        if note := each.assumed():
            log.info("%s, column %s: %s", table.name, each.name, note)


def _known(fields: list[str], values: list[list[Any]]) -> list[dict[str, Any]]:
    rows = [dict(zip(fields, row, strict=True)) for row in zip(*values, strict=True)]
    for field, found in zip(fields, values, strict=True):
        if None in found:
            for row, value in zip(rows, found, strict=True):
                if value is None:
                    del row[field]
    return rows


def _add_clock(table: Table, columns: dict[str, Column]) -> None:
    """Some collectors write the date and the time of day in two columns."""
    day = columns["post.created_at"]
    clock = next((field for field, each in columns.items() if names.key(each.name) == "time"), None)
    if names.key(day.name) != "date" or clock is None:
        return
    at = columns.pop(clock).index
    day.name += f" + {table.header[at]}"

    def joined(row: Row) -> Row:
        if len(row.cells) == len(table.header) and not (is_blank(row.cells[at]) or is_blank(row.cells[day.index])):
            row.cells[day.index] = f"{written(row.cells[day.index]).removesuffix('T00:00:00')} {row.cells[at]}"
        return row

    table.rows = map(joined, table.rows)


def _announce(table: Table, role: str, columns: dict[str, Column]) -> None:
    mapped, extra = [], []
    for field, each in columns.items():
        group, _, name = field.partition(".")
        if group in ("extra", "post_extra"):
            extra += [name] if table.header[each.index] else []
        else:
            mapped.append(f"{_shown(field, role)}={each.name}")
    used = {each.index for each in columns.values()}
    joined = any(" + " in each.name for each in columns.values())
    unused = [
        name
        for at, name in enumerate(table.header)
        if name and at not in used and not (joined and names.key(name) == "time")
    ]
    parts = [f"read as {role}, with {', '.join(mapped)}"]
    for title, found in (("kept under extra", extra), ("not used", unused)):
        more = f" and {len(found) - _NAMES_SHOWN} more" if len(found) > _NAMES_SHOWN else ""
        parts += [f"{title}: {', '.join(found[:_NAMES_SHOWN])}{more}"] if found else []
    log.info("%s: %s", table.name, "; ".join(parts))


def _shown(field: str, role: str) -> str:
    """A field as --map spells it."""
    if role == "posts" and (field == "id" or field.startswith("profile.")):
        return field.replace("profile.", "author.") if field != "id" else "author"
    return "post_id" if field == "post.id" else re.sub(r"^(profile|post)\.", "", field)
