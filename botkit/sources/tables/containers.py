"""Opens a file as tables, by its content."""

from collections.abc import Iterator

from botkit.sources.reader import Source
from botkit.sources.tables.table import Table
from botkit.sources.tables.text_file import text_table
from botkit.streams.inputs import ZIP_MAGIC

# A zip that is no workbook has been unpacked by now.
_WORKBOOKS = (ZIP_MAGIC, b"\xd0\xcf\x11\xe0")


def file_tables(source: Source) -> Iterator[Table]:
    """The tables of a file that is not JSON."""
    if source.input.head.startswith(_WORKBOOKS):
        from botkit.sources.tables.workbook import workbook_tables

        yield from workbook_tables(source)
    elif source.input.head.startswith(b"PAR1\x15"):
        from botkit.sources.tables.parquet import parquet_tables

        yield from parquet_tables(source)
    else:
        yield text_table(source)
