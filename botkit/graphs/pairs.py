"""Ordered pairs of nodes, each packed into one integer so that sets of them are sorted arrays."""

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from botkit.graphs.graph import Adjacency
from botkit.streams.rows import Indices, Mask

Pairs = NDArray[np.int64]

_BITS = 32


def paired(sources: ArrayLike, targets: ArrayLike) -> Pairs:
    pairs: Pairs = np.asarray(sources, np.int64) << _BITS | np.asarray(targets, np.int64)
    return pairs


def ends_of(pairs: Pairs) -> tuple[Indices, Indices]:
    return pairs >> _BITS, pairs & (1 << _BITS) - 1


def pairs_of(matrix: Adjacency) -> Pairs:
    """Its edges, sorted."""
    return paired(*matrix.nonzero())


def among(pairs: Pairs, known: Pairs) -> Mask:
    """Which of `pairs` are in `known`, which is sorted."""
    if not len(known):
        return np.zeros(len(pairs), bool)
    found: Mask = known[np.searchsorted(known, pairs) % len(known)] == pairs
    return found


def distinct(pairs: Pairs) -> Pairs:
    """Sorted, each once, and without self-loops."""
    pairs = np.sort(pairs)
    sources, targets = ends_of(pairs)
    kept: Pairs = pairs[(np.diff(pairs, prepend=-1) != 0) & (sources != targets)]
    return kept


def random_neighbours(matrix: Adjacency, nodes: Indices, rng: Generator) -> Indices:
    """One entry of each node's row. A node with none stays where it is."""
    first = matrix.indptr[nodes]
    count = matrix.indptr[nodes + 1] - first
    moves = count > 0
    reached = nodes.copy()
    reached[moves] = matrix.indices[first[moves] + rng.integers(count[moves])]
    return reached
