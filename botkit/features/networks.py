"""Which accounts make up a graph, for the blocks that are computed from one."""

from collections.abc import Callable

import numpy as np

from botkit.graphs.graph import Graph, identity_order
from botkit.streams.features import Edges, Matrix
from botkit.streams.rows import Rows


def per_network(rows: Rows, edges: Edges, columns: int, measure: Callable[[Graph], Matrix]) -> Matrix:
    """`measure` of the real graph, and apart from it of the synthetic one, each numbered without regard to row order.

    An account with no edge is isolated if its edges were collected. Otherwise it is in neither graph, and gets NaN.
    """
    graph, order = Graph(len(rows), edges), identity_order(rows)
    known = graph.known(rows)
    networks = [order[(known & part)[order]] for part in (~rows.synthetic, rows.synthetic)]
    measured = [(members, measure(graph.subgraph(members))) for members in networks if len(members)]
    values = np.full((len(rows), columns), np.nan, np.float32)
    for members, part in measured:
        values[members] = part
    return values
