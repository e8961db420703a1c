"""Times with words in them (months, PM, zones), read by dateutil without its guesses."""

import re
from datetime import datetime

from dateutil import parser

from botkit.errors import MalformedError
from botkit.sources.tables.dates import full_year

# Hours from UTC. CST, IST and BST each name several zones.
_ZONES = {"EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "CET": 1, "CEST": 2, "JST": 9, "KST": 9}
# dateutil reads GMT+8 as POSIX does, eight hours west. JavaScript adds the zone's name in brackets.
_ZONE_DRESSING = re.compile(r"(GMT|UTC)(?=[+-])|\(.*\)|·")
_MONTH = re.compile(r"jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", re.IGNORECASE)
_COMPACT = re.compile(r"\d{8}T\d{6}.*")


class _FixedCentury(parser.parserinfo):
    """dateutil takes the century from today's date."""

    def convertyear(self, year: int, century_specified: bool = False) -> int:
        return full_year(year)


def _offset(name: str | None, seconds: int | None) -> int | None:
    if seconds is not None or name is None:
        return seconds
    if name not in _ZONES:
        raise MalformedError(f"the time zone {name} is ambiguous or unknown. Write an offset, or use --timezone")
    return _ZONES[name] * 3600


def worded_time(text: str, numeric: bool) -> datetime:
    """`numeric` says that the text begins with an ISO date. Raises ValueError unless it gives year, month and day."""
    if not (numeric or _MONTH.search(text) or _COMPACT.fullmatch(text)):
        raise ValueError
    text = _ZONE_DRESSING.sub(" ", text)
    try:
        # A part that is missing would come from the default, and so differ between the two.
        first, second = (
            parser.parse(text, _FixedCentury(), default=default, tzinfos=_offset)
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 9))
        )
    except (ArithmeticError, TypeError):
        raise ValueError from None
    if first != second:
        raise ValueError
    return first
