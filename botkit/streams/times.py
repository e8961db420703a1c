"""Times as the streams spell them: UTC, ISO 8601, whole seconds. Spelt so, they sort as text."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

import msgspec

# A time stays a string in memory, but is validated as a real one.
if TYPE_CHECKING:
    Time = str
else:
    Time = Annotated[datetime, msgspec.Meta(tz=True)]


def spell(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="seconds")[:-6] + "Z"


def timestamp(time: str) -> float:
    """Seconds since 1970."""
    return datetime.fromisoformat(time.upper()).timestamp()


def timestamps(times: Iterable[str]) -> Iterator[float]:
    """`timestamp` of each, without the cost of calling it."""
    return map(datetime.timestamp, map(datetime.fromisoformat, map(str.upper, times)))


def days_between(earlier: str, later: str) -> float:
    return (timestamp(later) - timestamp(earlier)) / 86400
