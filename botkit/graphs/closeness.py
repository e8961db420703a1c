"""Closeness centrality (CB-MTE Eq. 5), by breadth-first searches from 64 sources at a time."""

import numpy as np
from numba import njit
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components

from botkit.graphs.graph import Adjacency

EXACT_UP_TO = 10_000
PIVOTS = 512
_AT_ONCE = 64

Numbers = NDArray[np.integer]


def closeness(undirected: Adjacency, seed: int = 0, exact_up_to: int = EXACT_UP_TO) -> NDArray[np.float64]:
    """One over the mean distance within a node's component, times the share of other nodes that are in it.

    This is Wasserman and Faust's form, as in networkx. In a component of more than `exact_up_to` nodes, the mean is
    taken to PIVOTS random nodes.
    """
    size = undirected.shape[0]
    _, component = connected_components(undirected, directed=False)
    members = np.bincount(component)
    reach = members[component]
    lined_up = np.lexsort((np.random.default_rng(seed).random(size), component))
    rank = np.empty(size, np.intp)
    rank[lined_up] = np.arange(size) - (members.cumsum() - members)[component[lined_up]]
    sources = np.where(reach <= exact_up_to, reach, np.minimum(reach, PIVOTS))
    is_source = rank < sources
    total = np.zeros(size, np.int64)
    # Searches in different components never meet, so they share the same bits.
    for turn in range(-(-sources.max(initial=0) // _AT_ONCE)):
        starts = np.flatnonzero(is_source & (rank // _AT_ONCE == turn))
        bits = np.uint64(1) << (rank[starts] % _AT_ONCE).astype(np.uint64)
        _add_distances(undirected.indptr, undirected.indices, starts, bits, total)
    return np.asarray((sources - is_source) / np.maximum(total, 1) * (reach - 1) / max(size - 1, 1))


@njit(cache=True, nogil=True)
def _add_distances(offsets: Numbers, neighbours: Numbers, starts: Numbers, bits: Numbers, total: Numbers) -> None:
    """Each bit is one search. `reached` holds those that have come to a node, and `passed` those that have left it."""
    reached, passed = np.zeros(len(total), np.uint64), np.zeros(len(total), np.uint64)
    frontier, carried = np.empty(len(total), np.int64), np.empty(len(total), np.uint64)
    queued, count, distance = np.empty(len(total), np.int64), len(starts), 0
    for place in range(count):
        queued[place], reached[starts[place]] = starts[place], bits[place]
    while count:
        frontier, queued, width, count = queued, frontier, count, 0
        for place in range(width):
            node = frontier[place]
            carried[place] = left = reached[node] & ~passed[node]
            passed[node] = reached[node]
            while left:
                total[node] += distance
                left &= left - np.uint64(1)
        for place in range(width):
            for edge in range(offsets[frontier[place]], offsets[frontier[place] + 1]):
                other = neighbours[edge]
                if carried[place] & ~reached[other]:
                    if reached[other] == passed[other]:
                        queued[count] = other
                        count += 1
                    reached[other] |= carried[place]
        distance += 1
