"""Keeps a network from learning whose edges were collected."""

from dataclasses import replace

import numpy as np

from botkit.detectors.presence import evened_beside
from botkit.errors import BotkitError
from botkit.graphs.graph import Graph
from botkit.streams.features import Features
from botkit.streams.rows import Indices


def evened_graph(features: Features, train: Indices, val: Indices) -> Features:
    """`evened`, and an account that loses its edges there leaves the graph too."""
    graph, rows = Graph.of(features), features.rows
    in_graph = graph.known(rows)
    table, lost = evened_beside(features, in_graph[:, None], [["edges"]], train, val)
    gone = lost[:, 0]
    if not gone.any():
        return table
    if not (in_graph & ~gone)[train].any():
        raise BotkitError(
            "edges were collected for the training accounts of one class only, so a GNN would learn that having "
            "edges gives the label. Collect them for both classes, or use `botkit train`"
        )
    kept = np.flatnonzero(~gone[graph.edges.ends].any(axis=0))
    edges = graph.edges._replace(ends=graph.edges.ends[:, kept], type=graph.edges.type[kept])
    return replace(table, rows=replace(rows, has_edges=in_graph & ~gone), edges=edges)
