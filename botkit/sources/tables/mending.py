"""botkit's own accounts, after a person or a program has respelt their values: 12.0, "Bot", a time with no zone."""

from typing import Any

from botkit.errors import MalformedError
from botkit.sources.reader import ReadOptions
from botkit.sources.tables import names
from botkit.sources.tables.columns import column
from botkit.sources.tables.table import Table

_FIELDS = names.ACCOUNT | names.POST
_SPELT_MANY_WAYS = ("id", "count", "flag", "time", "label", "split", "kind")


def mend(record: dict[str, Any], options: ReadOptions) -> None:
    """Read each value as a table's cell would be read."""
    posts = record["posts"] if isinstance(record.get("posts"), list) else []
    holders: list[tuple[str, Any]] = [("", record), ("profile.", record.get("profile"))]
    for prefix, holder in holders + [("post.", post) for post in posts]:
        for key in holder if isinstance(holder, dict) else ():
            if (field := _FIELDS.get(prefix + key)) and field.kind in _SPELT_MANY_WAYS:
                reader = column(field.kind, Table("", "", iter(()), [key]), 0, options)
                if reader.convention:
                    reader.convention.settle([])
                try:
                    holder[key] = reader.read(holder[key])
                except MalformedError as error:
                    raise MalformedError(f"{prefix}{key}: {error}") from None
