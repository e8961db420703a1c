"""The tables that a lone JSON object may hold, as people and pandas write them."""

from collections.abc import Iterable
from itertools import chain
from typing import Any

from botkit.sources.reader import Source
from botkit.sources.tables import header, names

Objects = list[dict[str, Any]]


def tables_in(document: dict[str, Any], source: Source) -> dict[str, Objects]:
    """Each table under its name. There are none where the object is itself a row."""
    kinds = set(map(type, document.values()))
    if kinds == {dict}:
        return _nested(document, source)
    match document:
        case {"columns": [str(), *_] as columns, "data": [list(), *_] as data}:
            if all(isinstance(row, list) and len(row) == len(columns) for row in data):
                return {"data": [dict(zip(map(str, columns), row, strict=True)) for row in data]}
    listed = {
        key.lower(): value
        for key, value in document.items()
        if isinstance(value, list) and value and all(isinstance(item, dict) for item in value)
    }
    if kinds == {list} and not listed and _names_accounts(document, source):
        even = len(set(map(len, document.values()))) == 1
        rows = zip(*document.values(), strict=False)
        return {"columns": [dict(zip(document, row, strict=True)) for row in rows]} if even else {}
    return {} if is_row(document, source) else listed or _labels(document, kinds, source)


def is_row(document: dict[str, Any], source: Source) -> bool:
    return _names_accounts((key for key, value in document.items() if not isinstance(value, list)), source)


def _names_accounts(keys: Iterable[str], source: Source) -> bool:
    return bool(header.likeness([key for key in keys if names.key(key) != "source"], source.options.columns.values()))


def _labels(document: dict[str, Any], kinds: set[type], source: Source) -> dict[str, Objects]:
    """{"12": "bot"}, or {"bots": [12]}."""
    if not (source.role == "labels" or "label" in source.path[-1]):
        return {}
    if kinds == {list}:
        return {"labels": [{"id": name, "label": label} for label, listed in document.items() for name in listed]}
    return {} if kinds & {list, dict} else {"labels": [{"id": key, "label": cell} for key, cell in document.items()]}


def _nested(document: dict[str, dict[str, Any]], source: Source) -> dict[str, Objects]:
    """Rows under their keys, or, as pandas writes by default, columns that hold their cells under such keys."""
    inner = dict.fromkeys(chain.from_iterable(document.values()))
    outer_known, inner_known = header.known_share(document), header.known_share(inner)
    if all(map(str.isdigit, inner)) or (outer_known >= 0.5 > inner_known):
        rows = {key: {name: column.get(key) for name, column in document.items()} for key in inner}
        columns: Iterable[str] = document
    elif inner_known > outer_known and 2 * len(set(inner).intersection(*document.values())) >= len(inner):
        rows, columns = document, inner
    else:
        return {}
    # Row numbers are no ids, and those of a filtered table cannot be told from ids.
    are_numbers = rows.keys() == set(map(str, range(len(rows))))
    if are_numbers or _names_accounts(columns, source):
        return {"rows": [row if are_numbers else {"key": key, **row} for key, row in rows.items()]}
    return {"rows": [{"id": key, **row} for key, row in rows.items()]}
