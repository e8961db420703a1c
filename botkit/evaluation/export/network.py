"""Reads what is to be exported: each account into the table, and its edges into a network."""

import logging
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from botkit.errors import BotkitError
from botkit.evaluation.export.attached import AttachedScores
from botkit.evaluation.export.table import Cell, Table
from botkit.features.reading import Examples
from botkit.graphs.edges import EdgeCollector
from botkit.streams.accounts import Identity, identity
from botkit.streams.features import Edges, Features
from botkit.streams.rows import LABEL_CODES, LISTS, STRINGS

log = logging.getLogger(__name__)

_EDGES_AT_ONCE = 2**16
_LABELS = {code: label for label, code in LABEL_CODES.items()}


class Network(NamedTuple):
    # For each row of the table.
    names: list[str]
    scores: list[Cell | None]
    edges: Edges

    def triples(self) -> Iterator[tuple[int, int, int]]:
        """The source's row, the target's row and the relation's number, for each edge."""
        for first in range(0, len(self.edges.type), _EDGES_AT_ONCE):
            part = slice(first, first + _EDGES_AT_ONCE)
            yield from zip(*self.edges.ends[:, part].tolist(), self.edges.type[part].tolist(), strict=True)


def network_of(
    examples: Examples, table: Table, attached: AttachedScores, *, with_edges: bool, outside: bool
) -> Network:
    collector = EdgeCollector()
    identities: list[Identity] = []
    scores: list[Cell | None] = []

    def add(record: Any) -> None:
        table.add(record, verdict := attached.of(record))
        if with_edges:
            collector.add([record])
            identities.append(identity(record))
            scores.append(verdict.get("score"))

    for record in _records(examples) if isinstance(examples, Features) else examples:
        add(record)
    outsiders = collector.outsiders()
    if outside:
        for platform, name in outsiders:
            add({"id": name, "outside": True} | ({"platform": platform} if platform else {}))
    elif outsiders:
        log.info("left out the edges with %s accounts outside the input (--outside keeps them)", f"{len(outsiders):,}")
    edges = examples.edges if isinstance(examples, Features) and examples.edges else collector.edges()
    return Network(_names(identities), scores, edges)


def _records(features: Features) -> Iterator[dict[str, Any]]:
    """The rows of a feature file, with a `block.name` column for each known feature."""
    rows = features.rows
    names = {block: [f"{block}.{name}" for name in recipe.names] for block, recipe in features.recipe.blocks.items()}
    for row in range(len(rows)):
        record = {key: value for key in (*STRINGS, *LISTS) if (value := getattr(rows, key)[row])}
        record |= {key: True for key in ("context", "synthetic", "seen") if getattr(rows, key)[row]}
        record |= {"label": _LABELS[rows.label[row]], "fold": int(rows.fold[row]) if rows.fold[row] >= 0 else None}
        for block, matrix in features.blocks.items():
            # Through text, so that a float32 0.1 does not become 0.10000000149.
            values = matrix[row].astype(str).astype(np.float64).tolist()
            record |= {name: value for name, value in zip(names[block], values, strict=True) if value == value}
        yield record


def _names(identities: list[Identity]) -> list[str]:
    ids = [name for _, name in identities]
    if len(set(ids)) == len(ids):
        return ids
    (_, repeated), copies = Counter(identities).most_common(1)[0]
    if copies > 1:
        raise BotkitError(f"the account {repeated} comes {copies} times. `botkit unify` merges repeated accounts")
    log.info("platforms share some ids, so each node is named PLATFORM:ID")
    return [f"{platform}:{name}" for platform, name in identities]
