"""Numbers in cells, with either decimal mark and any grouping of thousands."""

import math
import re
from collections.abc import Sequence
from unicodedata import normalize

from botkit.errors import MalformedError
from botkit.sources import values
from botkit.sources.tables import columnwise
from botkit.sources.tables.cells import NULLS, SPREADSHEET_ERRORS, Cell, is_blank
from botkit.sources.tables.conventions import AmbiguousError, Convention


def _spelling(mark: str, grouping: str) -> re.Pattern[str]:
    # In India the groups before the last have two digits.
    grouped = rf"[1-9]\d{{0,2}}(?:[{grouping} '’]\d{{3}})+|[1-9]\d?(?:[{grouping}]\d\d)+[{grouping}]\d{{3}}"
    return re.compile(rf"([+-]?)(?=[{mark}]?\d)({grouped}|\d*)(?:[{mark}](\d+))?([eE][+-]?\d{{1,3}})?", re.ASCII)


_SPELLINGS = {"point": _spelling(".", ","), "comma": _spelling(",", ".")}
_POINT = {"point"}
_WHOLE = r"-?(?:0|[1-9]\d{0,14})"
_PLAIN = re.compile(rf"{_WHOLE}(\.\d+)?", re.ASCII)
_MULTIPLES = {"k": 10**3, "m": 10**6, "万": 10**4, "亿": 10**8}
# Codes, not amounts: 007, a telephone number, an id too long for a float, and 12e345 as base 36 has it.
_CODE = re.compile(r"0\d.*|\+.*|\d{16,}|\d+[eE]\d+")
_NO_NUMBER = SPREADSHEET_ERRORS | NULLS | {"", "N/A", "n/a", "inf", "-inf"}
_BOOLEANS = {"true": True, "false": False}


def _plain(text: str) -> str:
    return normalize("NFKC", text).strip().replace("−", "-")


def _tidy(number: float) -> float:
    return int(number) if number.is_integer() and abs(number) < 1e15 else number


def _readings(text: str) -> dict[str, float]:
    found = {}
    for mark, spelling in _SPELLINGS.items():
        if len(text) < 40 and (match := spelling.fullmatch(text)):
            sign, whole, fraction, exponent = match.groups("")
            number = float(f"{sign}{re.sub('[^0-9]', '', whole)}.{fraction}0{exponent}")
            if math.isfinite(number):
                found[mark] = _tidy(number)
    return found


class Numbers:
    """Reads the numbers of one column."""

    def __init__(self, given: str | None, usual: str | None = None) -> None:
        self.convention = Convention("decimal mark", set(_SPELLINGS), "--decimal-mark point or comma", given, usual)

    def number(self, cell: Cell) -> float | None:
        if type(cell) in (int, float) and abs(cell) < 1e300:
            return float(cell)
        if isinstance(cell, str) and (readings := _readings(_plain(cell))):
            return float(self.convention.choose(cell, readings))
        if is_blank(cell):
            return None
        raise values.unreadable("the cell", cell, "a number")

    def count(self, cell: Cell) -> int | None:
        if type(cell) is str and cell.isdigit() and cell.isascii() and len(cell) < 16:
            return int(cell)
        number = self._spelt_count(cell) if isinstance(cell, str) else cell
        if type(number) is int or (type(number) is float and number.is_integer()):
            return values.count(int(number), "the cell")
        if is_blank(cell):
            return None
        raise values.unreadable("the cell", cell, "a count")

    def _spelt_count(self, cell: str) -> float | None:
        text = _plain(cell)
        multiple = _MULTIPLES.get(text[-1:].lower(), 1)
        readings = _readings(text[:-1].rstrip() if multiple > 1 else text)
        readings = {mark: _tidy(round(float(number) * multiple, 6)) for mark, number in readings.items()}
        # 1,234 is no count unless it is over a thousand. 1.234 may be a count that someone has scaled.
        if len(readings) > 1 and isinstance(readings["comma"], float) and isinstance(readings["point"], int):
            del readings["comma"]
        return self.convention.choose(cell, readings) if readings else None

    def plain_numbers(self, found: Sequence[str]) -> list[float | None] | None:
        """As `anything`, for a column that holds only such as 12, or 0.5 once the mark is known to be a point."""
        fraction = r"(?:\.\d+)?" if self.convention.possible == _POINT else ""
        if not columnwise.all_match(rf"(?:{_WHOLE}{fraction})?", found):
            return None
        return [_tidy(float(cell)) if cell else None for cell in found]

    def anything(self, cell: Cell) -> Cell:
        """A cell of the user's own column: a number or a boolean if that is plainly all it holds, else as it is."""
        if type(cell) is not str:
            return (_tidy(cell) if math.isfinite(cell) else None) if type(cell) is float else cell
        if _PLAIN.fullmatch(cell) and "." not in cell:
            return int(cell)
        if self.convention.possible == _POINT and _PLAIN.fullmatch(cell):
            return _tidy(float(cell))
        text = cell.strip()
        if text in _NO_NUMBER:
            return None
        if text[-1].isdigit() and not _CODE.fullmatch(text) and (readings := _readings(_plain(text))):
            try:
                return self.convention.choose(cell, readings)
            except AmbiguousError:
                raise
            except MalformedError:
                return text
        return _BOOLEANS.get(text.lower(), normalize("NFC", text))
