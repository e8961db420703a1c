"""What a graph's shape says of a pair of nodes."""

from functools import cached_property
from typing import Any

import numpy as np

from botkit.graphs.centrality import clustering, coreness, pagerank
from botkit.graphs.graph import Adjacency, degrees
from botkit.graphs.held import Floats
from botkit.graphs.pairs import Pairs, among, ends_of, paired, pairs_of
from botkit.streams.features import Matrix
from botkit.streams.rows import Indices

# Between two hubs, common neighbours are estimated from this many.
MOST_NEIGHBOURS = 64


class Topology:
    def __init__(self, directed: Adjacency) -> None:
        self.directed = directed
        self.undirected = (directed + directed.T).sign().sorted_indices()
        self._edges, self._links = pairs_of(directed), pairs_of(self.undirected)
        self._degree = degrees(self.undirected)
        self.degrees = np.column_stack([degrees(directed), degrees(directed.T.tocsr())])

    def features(self, pairs: Pairs, *, rich: bool) -> Matrix:
        """Columns: each end's out- and in-degree, whether the reverse edge exists, preferential attachment, common
        neighbours, Jaccard and Adamic–Adar. `rich` adds resource allocation, Salton's cosine, the common neighbours
        on each of the four directed paths, and each end's PageRank, clustering and core number.
        """
        sources, targets = ends_of(pairs)
        pair, shared, weight = self._common_neighbours(sources, targets)

        def total(values: object) -> Any:
            return np.bincount(pair, weight * np.asarray(values), len(pairs))

        one, other, common = self._degree[sources], self._degree[targets], total(1)
        columns = [
            self.degrees[sources],
            self.degrees[targets],
            among(paired(targets, sources), self._edges),
            self.degrees[sources, 0] * self.degrees[targets, 1],
            common,
            common / np.maximum(one + other - common, 1),
            total(1 / np.log(self._degree[shared])),
        ]
        if rich:
            first, second = (
                [among(paired(*way), self._edges) for way in ((end[pair], shared), (shared, end[pair]))]
                for end in (sources, targets)
            )
            columns += [total(1 / self._degree[shared]), common / np.sqrt(np.maximum(one * other, 1))]
            columns += [total(leg & other_leg) for leg in first for other_leg in second]
            columns += [self._standing[sources], self._standing[targets]]
        return np.column_stack(columns).astype(np.float32)

    @cached_property
    def _standing(self) -> Matrix:
        return np.column_stack([pagerank(self.directed), clustering(self.undirected), coreness(self.undirected)])

    def _common_neighbours(self, sources: Indices, targets: Indices) -> tuple[Indices, Indices, Floats]:
        """For each one found: its pair, the node, and how many it stands for. It looks from the end with fewer."""
        swap = self._degree[sources] > self._degree[targets]
        few, many = np.where(swap, targets, sources), np.where(swap, sources, targets)
        degree = self._degree[few]
        looked = np.minimum(degree, MOST_NEIGHBOURS)
        pair = np.repeat(np.arange(len(few)), looked)
        place = (np.arange(len(pair)) - (looked.cumsum() - looked)[pair]) * degree[pair] // looked[pair]
        nodes = self.undirected.indices[self.undirected.indptr[few][pair] + place]
        found = among(paired(many[pair], nodes), self._links)
        return pair[found], nodes[found], degree[pair[found]] / looked[pair[found]]
