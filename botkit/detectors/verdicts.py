"""Puts scores together as records. Most of a record is the same for many accounts, and is made once for them all."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any

from botkit.streams.rows import BOT, LISTS, UNKNOWN, Rows

_PASSED_ON = ("id", "platform", "handle", "dataset", "also_in", "domain", "split", "observed_at", "platform_labels")
# Of these, only whether they are known is shared.
_OWN = ("id", "handle", "observed_at")


def records_of(rows: Rows, ending: Callable[..., dict[str, Any]], *states: Iterable[Any]) -> Iterator[Any]:
    """A record for each row: the fields passed on from its account, then `ending(platform, *its states)`."""

    @cache
    def pattern(label: int, *shared: Any) -> tuple[dict[str, Any], list[str]]:
        known = dict(zip(_PASSED_ON, shared, strict=False))
        record = {key: list(value) if key in LISTS else value for key, value in known.items() if value}
        if label != UNKNOWN:
            record["label"] = "bot" if label == BOT else "human"
        record |= ending(known["platform"], *shared[len(known) :])
        return record, [key for key, value in record.items() if isinstance(value, list | dict)]

    columns = {key: getattr(rows, key).tolist() for key in _PASSED_ON}
    shared = (map(bool, column) if key in _OWN else column for key, column in columns.items())
    patterns = map(pattern, rows.label.tolist(), *shared, *states)
    for (record, containers), name, handle, observed_at in zip(patterns, *map(columns.get, _OWN), strict=True):
        record = record.copy()
        for key in containers:
            record[key] = record[key].copy()
        record["id"] = name
        if handle:
            record["handle"] = handle
        if observed_at:
            record["observed_at"] = observed_at
        yield record
