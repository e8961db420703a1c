"""Times in cells: ISO 8601, local spellings, spreadsheet serials and epochs."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, tzinfo
from unicodedata import normalize

from botkit.errors import MalformedError
from botkit.sources import values
from botkit.sources.tables.cells import Cell, is_blank, written
from botkit.sources.tables.conventions import Convention
from botkit.streams.times import spell

_ISO = re.compile(r"[12]\d{3}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d([.,]\d+)?)?(Z| ?[+-]\d\d(:?\d\d)?)?)?", re.ASCII)
_TWITTER = re.compile(r"\w{3} \w{3} \d\d \d\d:\d\d:\d\d [+-]\d{4} \d{4}")
_NUMBER = re.compile(r"\d+([.,]\d+)?", re.ASCII)
_THREE_NUMBERS = re.compile(
    r"(\d{1,4})[-/.年] ?(\d{1,2})[-/.月] ?(\d{1,4})[.日]?(?:(?:[,T ]|(?<=日))\s*(.*))?", re.ASCII
)
_ORDERS = ("dmy", "mdy", "ymd")
_SERIAL_ZERO = datetime(1899, 12, 30)
# Serials from 1979 to 2099, and epochs over the same years. Smaller numbers are years, ages or codes.
_SERIALS = (29_000, 73_050)
_EPOCH_SECONDS = (3e8, 4.1e9)


def _day(order: str, numbers: tuple[str, ...]) -> date | None:
    parts = dict(zip(order, numbers, strict=True))
    if len(parts["y"]) not in (2, 4) or len(parts["d"]) > 2 or len(parts["m"]) > 2:
        return None
    try:
        return date(full_year(int(parts["y"])), int(parts["m"]), int(parts["d"]))
    except ValueError:
        return None


def full_year(year: int) -> int:
    return year if year > 99 else year + (2000 if year < 70 else 1900)


class Dates:
    """Reads the times of one column."""

    def __init__(self, zone: tzinfo, given: str | None) -> None:
        self.convention = Convention("order of day and month", _ORDERS, "--date-order dmy, mdy or ymd", given)
        self.local_times = False
        self._zone = zone

    def time(self, cell: Cell) -> str | None:
        try:
            moment = datetime.fromisoformat(cell) if type(cell) is str and _ISO.fullmatch(cell) else self._other(cell)
            if moment is None:
                return None
            if moment.tzinfo:
                return spell(moment)
            self.local_times = True
            if self._zone is not UTC:
                moment -= self._zone.utcoffset(moment) or timedelta()
            return moment.isoformat("T", "seconds") + "Z"
        except (ValueError, OverflowError):
            raise MalformedError(
                f"{written(cell)[:60]!r} is not a whole date that botkit can read. Write it as 2024-01-31 14:30"
            ) from None

    def _other(self, cell: Cell) -> datetime | None:
        if cell == "" or cell is None:
            return None
        text = normalize("NFKC", written(cell)).strip()
        if len(text) > 80:
            raise ValueError
        if _TWITTER.fullmatch(text):
            return datetime.fromisoformat(values.platform_time(text, "the cell"))
        # Databases write an unknown time as zeros.
        if is_blank(text) or not text.strip("0-:. "):
            return None
        if _NUMBER.fullmatch(text):
            return _from_number(text)
        if match := _THREE_NUMBERS.fullmatch(text):
            days = {order: day for order in _ORDERS if (day := _day(order, match.groups()[:3]))}
            if not days:
                raise ValueError
            # A four-digit year in front is plain, and says nothing of the column's other cells.
            day = days["ymd"] if len(match[1]) == 4 else self.convention.choose(text, days)
            text = f"{day} {match[4] or '00:00'}"
            with suppress(ValueError):
                if _ISO.fullmatch(padded := re.sub(r" (?=\d:)", " 0", text)):
                    return datetime.fromisoformat(padded)
        from botkit.sources.tables.worded_dates import worded_time

        return worded_time(text, numeric=bool(match))


def _from_number(text: str) -> datetime:
    if text.isdigit() and len(text) in (8, 14) and text.startswith(("19", "20")):
        return datetime.strptime(text.ljust(14, "0"), "%Y%m%d%H%M%S")
    number = float(text.replace(",", "."))
    if _SERIALS[0] <= number <= _SERIALS[1]:
        return _SERIAL_ZERO + timedelta(seconds=round(number * 86400))
    for per_second in (1, 1e3, 1e6, 1e9):
        if _EPOCH_SECONDS[0] <= number / per_second <= _EPOCH_SECONDS[1]:
            return datetime.fromtimestamp(number // per_second, UTC)
    raise ValueError
