"""What the network is given for each account. All that is fitted here is fitted on the training accounts."""

from enum import IntEnum
from pathlib import Path
from typing import Self

import msgspec
import numpy as np

from botkit.detectors.classifiers.scaling import fit_scale, scaled
from botkit.detectors.gnn.neighbourhoods import Channel
from botkit.errors import BotkitError
from botkit.graphs.graph import Graph
from botkit.streams.features import Features, Matrix
from botkit.streams.rows import Indices

_FILE = "inputs.json"
_MOST_RELATIONS = 32
_SCALED_ON = 20_000
_VALUES_AT_ONCE = 2**21


class View(IntEnum):
    """How much of the graph an account can be judged by. The network has an output for each."""

    # Its edges were not collected, which must not pass for having none.
    NO_EDGES = 0
    # All its edges are of relations that the network did not learn, so only the blocks made from edges can be used.
    STRUCTURE = 1
    NEIGHBOURS = 2


class Group(msgspec.Struct, frozen=True):
    """The columns of one block that vary in training."""

    block: str
    # The least view that includes it.
    view: View
    columns: list[int]
    medians: list[float]
    scale: dict[str, list[float]]


class Layout(msgspec.Struct, frozen=True):
    groups: list[Group]
    channels: list[Channel]

    @classmethod
    def fit(cls, features: Features, train: Indices) -> Self:
        channels = _channels(Graph.of(features), train)
        groups = [_group(features, block, train[:_SCALED_ON]) for block in features.blocks]
        return cls([group for group in groups if group.columns], channels)

    def save(self, weights: Path) -> None:
        (weights / _FILE).write_bytes(msgspec.json.encode(self))

    @classmethod
    def load(cls, weights: Path) -> Self:
        return msgspec.json.decode((weights / _FILE).read_bytes(), type=cls)

    def widths(self) -> list[int]:
        """Of each group, and last of the account's degree in each channel, which a mean of messages would lose."""
        return [*(len(group.columns) for group in self.groups), len(self.channels)]

    def matrix(self, features: Features, rows: Indices, counts: Indices) -> Matrix:
        """[rows, sum of widths]. `counts` is [channels, rows]. An unknown value becomes the training median."""
        matrix = np.empty((len(rows), sum(self.widths())), np.float32)
        step = max(_VALUES_AT_ONCE // matrix.shape[1], 1)
        for part in (slice(first, first + step) for first in range(0, len(rows), step)):
            columns = []
            for group in self.groups:
                values = features.blocks[group.block][rows[part]][:, group.columns]
                columns.append(scaled(np.where(np.isnan(values), group.medians, values), group.scale))
            matrix[part] = np.hstack([*columns, np.log1p(counts[:, part].T)])
        return matrix


def views(features: Features, heard: Indices) -> Indices:
    """The view of each account, given how many neighbours it has in the network's channels."""
    graph = Graph.of(features)
    sources, targets = graph.edges.ends
    linked = np.bincount(graph.edges.ends[:, sources != targets].ravel(), minlength=graph.size) > 0
    known = graph.known(features.rows)
    return np.select([~known, linked & (heard == 0)], [View.NO_EDGES, View.STRUCTURE], View.NEIGHBOURS)


def _group(features: Features, block: str, train: Indices) -> Group:
    values = features.blocks[block][train]
    columns = np.flatnonzero(np.fmin.reduce(values) < np.fmax.reduce(values))
    values = values[:, columns]
    medians = np.nanmedian(values, axis=0) if len(columns) else np.zeros(0)
    scale = fit_scale(np.where(np.isnan(values), medians, values))
    from_edges = any("edges" in sources for sources in features.recipe.blocks[block].sources)
    view = View.STRUCTURE if from_edges else View.NO_EDGES
    return Group(block, view, columns.tolist(), medians.tolist(), {key: part.tolist() for key, part in scale.items()})


def _channels(graph: Graph, train: Indices) -> list[Channel]:
    """Only those in which a training account has a neighbour: the weights of any other would stay random."""
    ends, types, relations = graph.edges
    used = np.isin(ends, train) & (ends[0] != ends[1])
    found = sorted(Channel(relations[kind], bool(end)) for end in (0, 1) for kind in np.unique(types[used[end]]))
    if not found:
        raise BotkitError(
            "no training account has an edge to another account of the input, so a GNN has no graph to learn from. "
            "Give `botkit unify` an edge list, infer edges with `botkit complete-edges`, or use `botkit train`"
        )
    if (count := len({channel.relation for channel in found})) > _MOST_RELATIONS:
        raise BotkitError(
            f"the graph has {count:,} relations, and a GNN takes up to {_MOST_RELATIONS}. Merge some under one name"
        )
    return found
