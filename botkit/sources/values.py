"""Values as platforms and publishers write them. Each function raises MalformedError for one it cannot read."""

import html
import re
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

from botkit.errors import MalformedError
from botkit.streams.accounts import Label
from botkit.streams.times import spell

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MONTHS = {"JanFebMarAprMayJunJulAugSepOctNovDec"[3 * month : 3 * month + 3]: month + 1 for month in range(12)}
_TWITTER_TIME = re.compile(r"\w{3} (\w{3}) (\d\d) (\d\d:\d\d:\d\d) ([+-]\d{4}) (\d{4})")
_FLAGS: dict[object, bool] = {True: True, False: False, "1": True, "0": False, "true": True, "false": False}
_TAG = re.compile(r"<[^<>]*>")
_LARGEST_COUNT = 10**15


def unreadable(field: str, value: object, expected: str) -> MalformedError:
    return MalformedError(f"{field} is {repr(value)[:60]}, which is not {expected}")


def account_id(value: object, field: str = "id") -> str:
    """An id is a string or a whole number. A float has lost digits, and may now be another account's id."""
    if type(value) is int or (isinstance(value, str) and value.strip()):
        return str(value).strip()
    raise unreadable(field, value, "an id")


def count(value: object, field: str) -> int | None:
    """None for a negative count, which is how platforms report one that they have lost track of."""
    if isinstance(value, str) and len(value) < 18 and re.fullmatch(r"-?[0-9]+", value):
        value = int(value)
    if type(value) is not int or value > _LARGEST_COUNT:
        raise unreadable(field, value, "a count")
    return value if value >= 0 else None


def counts(record: Mapping[str, Any], names: Mapping[str, str]) -> dict[str, Any]:
    """The counts that `record` has, under botkit's names. `names` maps those to the record's own."""
    found = {}
    for ours, theirs in names.items():
        if (value := record.get(theirs)) is not None and (number := count(value, theirs)) is not None:
            found[ours] = number
    return found


def flag(value: object, field: str) -> bool:
    key = value.lower() if isinstance(value, str) else value
    if isinstance(key, str | int) and key in _FLAGS:
        return _FLAGS[key]
    raise unreadable(field, value, "true or false")


def text(value: object, field: str) -> str:
    """A text that the platform gives as null when it is empty."""
    if value is None or isinstance(value, str):
        return value or ""
    raise unreadable(field, value, "text")


def mapping(value: object, field: str) -> dict[str, Any]:
    if isinstance(value, dict):
        return value
    raise unreadable(field, value, "an object")


def sequence(value: object, field: str) -> list[Any]:
    if isinstance(value, list):
        return value
    raise unreadable(field, value, "a list")


def without_markup(markup: str) -> str:
    return html.unescape(_TAG.sub("", markup))


def platform_time(value: object, field: str) -> str:
    """Twitter's spelling of a time, or ISO 8601. One with no zone is UTC, as platforms keep them."""
    try:
        spelt = value if isinstance(value, str) else ""
        if twitter := _TWITTER_TIME.fullmatch(spelt):
            month, day, clock, zone, year = twitter.groups()
            spelt = f"{year}-{_MONTHS[month]:02}-{day}T{clock}{zone}"
        moment = datetime.fromisoformat(spelt)
        return spell(moment if moment.tzinfo else moment.replace(tzinfo=UTC))
    except (ValueError, KeyError, OverflowError):
        raise unreadable(field, value, "a time") from None


def epoch_time(seconds: float, field: str) -> str:
    try:
        return spell(_EPOCH + timedelta(seconds=seconds))
    except (ValueError, OverflowError, TypeError):
        raise unreadable(field, seconds, "a time") from None


def published_label(value: str) -> Label:
    """Publishers name kinds of bot, such as `political_Bot`."""
    word = value.strip().lower()
    if word == "human":
        return "human"
    if word == "bot" or word.endswith("_bot"):
        return "bot"
    raise unreadable("the label", value, "bot or human")
