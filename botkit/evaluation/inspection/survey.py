"""Boils a stream down to one number per account and field."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np

from botkit.detectors.method import Floats
from botkit.graphs.edges import EdgeCollector
from botkit.streams.accounts import Account
from botkit.streams.batches import batches
from botkit.streams.features import Edges, Features
from botkit.streams.rows import STRINGS, Indices, Rows

_GROUPS = ("profile", "extra")
_NOT_FIELDS = {*STRINGS, "also_in", "label", "fold", "context", "synthetic", "seen", "provenance"} - {"observed_at"}
_TIMES = ("observed_at", "profile.created_at")


class Column(NamedTuple):
    """The accounts that have a field, and a number for each: its value, or the length of a text or list."""

    rows: Indices
    values: Floats
    is_length: bool


class Survey(NamedTuple):
    rows: Rows
    fields: Mapping[str, Column]
    edges: Edges | None


def _fields(account: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for key, value in account.items():
        if key in _GROUPS:
            yield from ((f"{key}.{name}", inner) for name, inner in value.items())
        elif key in ("edges", "inferred_edges"):
            yield key, [other for others in value.values() for other in others]
        elif key not in _NOT_FIELDS:
            yield key, value


def survey_accounts(accounts: Iterable[Account]) -> Survey:
    found: defaultdict[str, tuple[array[int], array[float]]] = defaultdict(lambda: (array("q"), array("d")))
    lengths, parts, collector, row = set(), [], EdgeCollector(), 0
    for batch in batches(accounts):
        parts.append(Rows.of(batch))
        collector.add(batch)
        for account in batch:
            for name, value in _fields(account):
                if name in _TIMES:
                    value = datetime.fromisoformat(value.upper()).timestamp()
                elif isinstance(value, str | list | dict):
                    lengths.add(name)
                    value = len(value)
                if value is not None:
                    found[name][0].append(row)
                    found[name][1].append(max(min(value, 1e300), -1e300))
            row += 1
    fields = {name: Column(np.array(rows), np.array(values), name in lengths) for name, (rows, values) in found.items()}
    return Survey(Rows.joined(parts), dict(sorted(fields.items())), collector.edges())


def survey_features(features: Features) -> Survey:
    """A feature file's fields are what its blocks were made from. Only their presence is known."""
    present = {source: np.flatnonzero(features.known(source)) for source in features.recipe.sources()}
    fields = {source: Column(rows, np.ones(len(rows)), False) for source, rows in present.items() if len(rows)}
    return Survey(features.rows, fields, features.edges)
