"""Directed node embeddings from the adjacency matrix's singular vectors, and the likeness of pairs of nodes."""

import numpy as np
from numpy.random import Generator

from botkit.graphs.graph import Adjacency
from botkit.streams.features import Matrix
from botkit.streams.rows import Indices

_PAIRS_AT_ONCE = 2048


def singular_vectors(matrix: Adjacency, rank: int, rng: Generator) -> tuple[Matrix, Matrix]:
    """Each node as a source and as a target, both [nodes, rank or less]. Their product approximates the matrix."""
    from sklearn.utils.extmath import randomized_svd

    left, values, right = randomized_svd(
        matrix, min(rank, matrix.shape[0]), n_iter=2, flip_sign=False, random_state=int(rng.integers(2**31))
    )
    left *= np.sqrt(values)
    right *= np.sqrt(values)[:, None]
    return left, np.ascontiguousarray(right.T)


def unit_rows(vectors: Matrix) -> Matrix:
    """Scaled in place. A row that is zero but for rounding stays near zero."""
    vectors /= np.maximum(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)), 1e-4)[:, None]
    return vectors


def products(left: Matrix, right: Matrix, sources: Indices, targets: Indices) -> Matrix:
    """The entries of `left @ right.T` at the given places, without making the rest."""
    found = np.empty(len(sources), np.float32)
    for start in range(0, len(sources), _PAIRS_AT_ONCE):
        part = slice(start, start + _PAIRS_AT_ONCE)
        found[part] = np.einsum("ij,ij->i", left[sources[part]], right[targets[part]])
    return found
