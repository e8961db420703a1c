"""Workbooks (xlsx, xls, ods): each visible sheet is a table."""

from collections.abc import Iterator
from datetime import date, datetime, time, timedelta

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from botkit.errors import BotkitError
from botkit.sources.delimited import Row
from botkit.sources.reader import Source
from botkit.sources.tables.cells import Cell
from botkit.sources.tables.table import Table
from botkit.streams.inputs import seekable


def workbook_tables(source: Source) -> Iterator[Table]:
    with seekable(source.input) as file:
        try:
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
        except CalamineError as error:
            raise BotkitError(
                f"{source.name} cannot be read as a workbook ({error}). Save it again, without a password"
            ) from None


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
