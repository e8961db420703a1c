"""Workbooks (xlsx, xls, ods): each visible sheet is a table."""

import re
import zipfile
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from functools import reduce
from typing import IO

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from botkit.errors import BotkitError
from botkit.sources.delimited import Row
from botkit.sources.reader import Source
from botkit.sources.tables.cells import Cell
from botkit.sources.tables.table import Table
from botkit.streams.inputs import DAMAGE, seekable

_MOST_XML = 400 * 10**6
_MOST_CELLS = 40 * 10**6
_LAST_CELL = re.compile(rb'<(?:\w+:)?dimension ref="\w+:([A-Z]{1,3})(\d{1,7})"')


def workbook_tables(source: Source) -> Iterator[Table]:
    with seekable(source.input) as file:
        try:
            _check_size(file, source.name)
            book = CalamineWorkbook.from_filelike(file)
            sheets = [
                sheet.name
                for sheet in book.sheets_metadata
                if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
            ]
            for name in sheets:
                rows = _rows(book.get_sheet_by_name(name, load_merged_cells=False))
                if len(sheets) == 1:
                    yield Table(source.name, f"{source.path[-1]} {name.lower()}", rows, row_word="row")
                else:
                    yield Table(f"{source.name}, sheet {name}", name.lower(), rows, row_word="row", optional=True)
        except (CalamineError, *DAMAGE, OSError, RuntimeError, ValueError) as error:
            raise BotkitError(
                f"{source.name} cannot be read as a workbook ({error}). Save it again as xlsx or CSV, with no password"
            ) from None


def _check_size(file: IO[bytes], name: str) -> None:
    """A sheet is loaded whole, with room for every cell between its corners."""
    if zipfile.is_zipfile(file):
        with zipfile.ZipFile(file) as book:
            too_large = (
                sum(member.file_size for member in book.infolist() if member.filename.endswith(".xml")) > _MOST_XML
            )
            for member in book.namelist():
                with book.open(member) as xml:
                    if corner := _LAST_CELL.search(xml.read(4096)):
                        width = reduce(lambda number, letter: number * 26 + letter - ord("@"), corner[1], 0)
                        too_large |= width * int(corner[2]) > _MOST_CELLS
        if too_large:
            raise BotkitError(
                f"{name} is past the limits for a workbook ({_MOST_XML // 10**6} MB of XML, {_MOST_CELLS:,} cells "
                "between a sheet's corners). Delete any stray cells far from the table, or save it as CSV"
            )
    file.seek(0)


def _rows(sheet: CalamineSheet) -> Iterator[Row]:
    if not sheet.height:
        return
    rows: Iterator[list[Cell]] = sheet.iter_rows(preserve_errors=True)
    for number, cells in enumerate(rows, 1):
        if cells.count("") < len(cells):
            yield Row(number, [cell if type(cell) in (str, float, bool) else _plain(cell) for cell in cells], "")


def _plain(cell: Cell) -> Cell:
    if isinstance(cell, datetime):
        # A sheet holds a time as a fraction of a day, which may fall just short of its second.
        return (min(cell, datetime(9999, 1, 1)) + timedelta(seconds=0.5)).isoformat(timespec="seconds")
    if isinstance(cell, date | time | timedelta):
        return str(cell)
    # Every number in a sheet is a float, whatever it is stored as.
    return float(cell) if isinstance(cell, int) else cell.value
