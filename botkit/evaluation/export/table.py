"""Records as flat rows. They wait in a file until every column and its type is known."""

from collections.abc import Iterator, Mapping
from typing import IO, Any

from botkit.streams import jsonl
from botkit.streams.accounts import Profile

Cell = str | int | float | bool
Row = dict[str, Cell]

_NOT_FLAT = {"posts", "edges", "inferred_edges", "prompt", "provenance"}
_FIRST = ("id", "platform", "handle", "label", "score", "prediction")
_PROFILE_ONLY = Profile.__annotations__.keys() - {"handle"}
_CELLS = (str, int, float, bool)


def flattened(record: Mapping[str, Any]) -> Row:
    """An account or a score. Profile fields keep their names, and others are dotted: `extra.team`, `run.seed`."""
    row: Row = {}
    for key, value in record.items():
        if key == "profile":
            for field, part in value.items():
                _put(row, field if field in Profile.__annotations__ else f"profile.{field}", part)
        elif key == "reasons" and isinstance(value, list):
            _put(row, key, [reason.get("text", reason) if isinstance(reason, dict) else reason for reason in value])
        elif key not in _NOT_FLAT:
            _put(row, f"own.{key}" if key in _PROFILE_ONLY else key, value)
    return row


def _put(row: Row, name: str, value: Any) -> None:
    if isinstance(value, _CELLS):
        row[name] = value
    elif isinstance(value, dict):
        for key, part in value.items():
            _put(row, f"{name}.{key}", part)
    elif value:
        row[name] = "; ".join(item if isinstance(item, str) else jsonl.encode(item).decode() for item in value)


class Table:
    """Without a file to wait in, it keeps nothing."""

    def __init__(self, spool: IO[bytes] | None) -> None:
        self._spool = spool
        self._types: dict[tuple[str, type], None] = {}

    def add(self, record: Mapping[str, Any], verdict: Row) -> None:
        if self._spool:
            row = flattened(record) | verdict
            self._types.update(dict.fromkeys(zip(row, map(type, row.values()), strict=True)))
            self._spool.write(jsonl.encode(row) + b"\n")

    def columns(self) -> dict[str, set[type]]:
        """The types of each column's values."""
        found: dict[str, set[type]] = {name: set() for name in _FIRST}
        for name, kind in self._types:
            found.setdefault(name, set()).add(kind)
        return {name: kinds for name, kinds in found.items() if kinds}

    def rows(self) -> Iterator[Row]:
        if self._spool:
            self._spool.seek(0)
            yield from map(jsonl.decode, self._spool)
