"""The one graph type: typed, directed edges between numbered accounts, seen as sparse matrices."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from botkit.graphs.edges import INFERRED
from botkit.streams.features import NO_EDGES, Edges, Features
from botkit.streams.rows import Indices, Mask, Rows, identity_hashes

# A scipy.sparse.csr_array of float32 ones, [nodes, nodes], with sorted indices and an empty diagonal.
Adjacency: TypeAlias = Any


def adjacency(size: int, sources: ArrayLike, targets: ArrayLike) -> Adjacency:
    """Repeated pairs count once, and self-loops are left out."""
    source, target = np.asarray(sources, np.int32), np.asarray(targets, np.int32)
    apart = source != target
    matrix = sparse.csr_array((np.ones(apart.sum(), np.float32), (source[apart], target[apart])), (size, size))
    matrix.data[:] = 1
    return matrix


def degrees(matrix: Adjacency) -> Indices:
    """The number of neighbours in each row."""
    return np.asarray(np.diff(matrix.indptr), np.intp)


def identity_order(rows: Rows, salt: str = "graph") -> Indices:
    """The rows in an order that tells nothing of the file's order or of the ids' order.

    Seeded work on `graph.subgraph(identity_order(rows))` gives an account the same result however the file is sorted.
    """
    return np.argsort(identity_hashes(rows.identities(), salt), kind="stable")


@dataclass(frozen=True)
class Graph:
    """Node i is row i of the table that `edges` came with. `edges` keeps self-loops, and the matrices do not."""

    size: int
    edges: Edges

    @classmethod
    def of(cls, features: Features) -> Self:
        return cls(len(features), features.edges or NO_EDGES)

    def directed(self, relations: Collection[str] | None = None) -> Adjacency:
        """Row i holds those that i points at, in any of the relations: by default all, the inferred ones too."""
        sources, targets = self._ends(relations)
        return adjacency(self.size, sources, targets)

    def undirected(self, relations: Collection[str] | None = None) -> Adjacency:
        sources, targets = self._ends(relations)
        return adjacency(self.size, np.r_[sources, targets], np.r_[targets, sources])

    def observed(self) -> Self:
        """The graph without its inferred edges."""
        names = [name for name in self.edges.relations if not name.startswith(INFERRED)]
        kept = self._in(names)
        renumbered = np.cumsum([name in names for name in self.edges.relations], dtype=np.int64) - 1
        return type(self)(self.size, Edges(self.edges.ends[:, kept], renumbered[self.edges.type[kept]], names))

    def subgraph(self, nodes: Indices) -> Self:
        """The edges among distinct `nodes`, where `nodes[i]` becomes node i."""
        number = np.full(self.size, -1)
        number[nodes] = np.arange(len(nodes))
        ends = number[self.edges.ends]
        inside = (ends >= 0).all(axis=0)
        return type(self)(len(nodes), Edges(ends[:, inside], self.edges.type[inside], self.edges.relations))

    def touched(self) -> Mask:
        """The nodes that are an end of some edge."""
        return np.bincount(self.edges.ends.ravel(), minlength=self.size) > 0

    def known(self, rows: Rows) -> Mask:
        """The nodes that have an edge, or are isolated because their edges were collected and there were none."""
        return rows.has_edges | self.touched()

    def _in(self, relations: Collection[str]) -> Mask:
        return np.array([name in relations for name in self.edges.relations], bool)[self.edges.type]

    def _ends(self, relations: Collection[str] | None) -> Indices:
        return self.edges.ends if relations is None else self.edges.ends[:, self._in(relations)]
