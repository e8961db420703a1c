"""Parquet files, read a few rows at a time."""

from collections.abc import Iterator
from decimal import Decimal
from itertools import count
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from botkit.sources.delimited import Row
from botkit.sources.reader import Source
from botkit.sources.tables.cells import Cell
from botkit.sources.tables.json_objects import json_tables
from botkit.sources.tables.table import Table
from botkit.streams.inputs import damaged, seekable

_BATCH_ROWS = 1000
_FLOAT32_EXACT = 2**24


def parquet_tables(source: Source) -> Iterator[Table]:
    rows = _rows(source)
    header, nested = next(rows)
    numbered = zip(count(1), rows)
    if nested:
        yield from json_tables(
            ((number, dict(zip(header, row, strict=True))) for number, row in numbered), source, "row"
        )
    else:
        yield Table(
            source.name, source.path[-1], (Row(number, list(row), "") for number, row in numbered), header, "row"
        )


def _rows(source: Source) -> Iterator[Any]:
    """The column names and whether any column holds objects; then each row's cells."""
    with seekable(source.input) as copy:
        try:
            file = pq.ParquetFile(copy, buffer_size=1 << 20, pre_buffer=False)
            yield file.schema_arrow.names, any("struct<" in str(kind) for kind in file.schema_arrow.types)
            for batch in file.iter_batches(_BATCH_ROWS, use_threads=False):
                batch.validate(full=True)
                yield from zip(*map(_cells, batch.columns), strict=True)
        except (pa.ArrowException, OSError, ValueError, OverflowError, TypeError) as error:
            raise damaged(source.name, str(error).strip()) from None


def _cells(column: Any) -> list[Cell]:
    kind = column.type
    if pa.types.is_timestamp(kind):
        # As text, without the cost of an object for each. Arrow holds a zoned time in UTC.
        times = column.cast(pa.timestamp(kind.unit)).cast(pa.string()).to_pylist()
        return [(time + "Z" if kind.tz else time) if time else "" for time in times]
    if pa.types.is_binary(kind) or pa.types.is_large_binary(kind):
        return [(value or b"").decode(errors="replace") for value in column.to_pylist()]
    found = column.to_pylist()
    if pa.types.is_float32(kind):
        # Spelt with an exponent, a number that float32 may have rounded is still a count but no longer an id.
        found = [
            value and (f"{value:.6e}" if abs(value) >= _FLOAT32_EXACT else float(f"{value:.8g}")) for value in found
        ]
    elif pa.types.is_decimal(kind):
        found = [value if value is None else _number(value) for value in found]
    elif not (pa.types.is_string(kind) or pa.types.is_integer(kind) or pa.types.is_floating(kind)):
        found = msgspec.to_builtins(found)
    return ["" if value is None or value != value else value for value in found]


def _number(value: Decimal) -> float:
    return int(value) if value == int(value) else float(value)
