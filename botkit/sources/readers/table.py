"""The user's own tables, which are whatever no other reader recognises. `botkit.sources.tables` does the work."""

import logging
import re
from collections.abc import Iterable, Iterator
from typing import TypeVar

from botkit.sources.json_records import Numbered
from botkit.sources.reader import Pack, Source, UnrecognisedError
from botkit.sources.tables.containers import file_tables
from botkit.sources.tables.json_objects import json_tables
from botkit.sources.tables.layout import layout_of
from botkit.sources.tables.matching import check_fields
from botkit.sources.tables.records import pieces
from botkit.sources.tables.table import Table

log = logging.getLogger(__name__)

T = TypeVar("T")

# What lies beside the data may well describe its columns, and so look like a table.
_DOCUMENT = re.compile(r"(readme|licen[cs]e|changelog|notes|codebook)|.*\.(md|rst|html?|py|r|sh|sql|ipynb|ya?ml|log)")


def read_file(source: Source, pack: Pack[T]) -> Iterator[T]:
    _refuse_documents(source)
    return _read(file_tables(source), source, pack)


def read_json(records: Iterator[Numbered], source: Source, pack: Pack[T]) -> Iterator[T]:
    _refuse_documents(source)
    return _read(json_tables(records, source), source, pack)


def _refuse_documents(source: Source) -> None:
    table_by_name = source.name.lower().endswith((".csv", ".tsv", ".xlsx"))
    if _DOCUMENT.fullmatch(source.path[-1]) and not (source.role or source.options.format or table_by_name):
        raise UnrecognisedError(
            f"{source.name} is in no format that botkit reads. If it is a table, use --format table"
        )


def _read(tables: Iterable[Table], source: Source, pack: Pack[T]) -> Iterator[T]:
    check_fields(source.options.columns)
    passed_over: list[UnrecognisedError] = []
    any_read = False
    for table in tables:
        try:
            layout = layout_of(table, source)
        except UnrecognisedError as error:
            if not table.optional:
                raise
            passed_over.append(error)
            continue
        if source.role in (None, layout.role) or (source.role == "labels" and "label" in layout.columns):
            any_read = True
            yield from pieces(table, layout, source, pack)
    if not any_read:
        raise UnrecognisedError(
            "; ".join(map(str, passed_over[:3])) or f"{source.name} holds no table of {source.role or 'accounts'}"
        )
    for reason in passed_over:
        log.warning("skipped a part of the file: %s", reason)
