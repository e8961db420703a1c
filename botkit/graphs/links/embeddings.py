"""Three embeddings of a graph's nodes, and what each says of a pair."""

import random
from functools import cached_property

import numpy as np
from scipy import sparse

from botkit.graphs.centrality import as_igraph
from botkit.graphs.completion.clues import Clues
from botkit.graphs.deepwalk import WalkSettings, deepwalk
from botkit.graphs.links.topology import Topology
from botkit.graphs.pairs import Pairs, ends_of
from botkit.graphs.singular import products, singular_vectors, unit_rows
from botkit.streams.features import Matrix
from botkit.streams.rows import Indices

DIMENSIONS = 32
# Small graphs get more walks from each node than large ones.
_WALKS_IN_ALL = 2_000_000


class Embeddings:
    """Each is made when first asked for. Only likenesses become features, as the axes mean nothing."""

    def __init__(self, topology: Topology, clues: Clues) -> None:
        self._topology, self._clues = topology, clues

    def by_walks(self, pairs: Pairs) -> Matrix:
        """DeepWalk's cosine."""
        return products(self._walked, self._walked, *ends_of(pairs))[:, None]

    def by_factors(self, pairs: Pairs) -> Matrix:
        """The low-rank adjacency matrix's entry, that of the reverse pair, and the likeness as sources and targets."""
        left, right = self.factors
        sides = (left, right), (right, left), (left, left), (right, right)
        return np.column_stack([products(*side, *ends_of(pairs)) for side in sides])

    def by_community(self, pairs: Pairs) -> Matrix:
        """The cosine of community-aware vectors, whether the community is the same, and each end's community's size."""
        community, sizes, vectors = self._communal
        first, second = (community[ends] for ends in ends_of(pairs))
        columns = products(vectors, vectors, *ends_of(pairs)), first == second, sizes[first], sizes[second]
        return np.column_stack(columns).astype(np.float32)

    @cached_property
    def factors(self) -> tuple[Matrix, Matrix]:
        return singular_vectors(self._topology.directed, DIMENSIONS, self._clues.rng("factors"))

    @cached_property
    def _walked(self) -> Matrix:
        walks = int(np.clip(_WALKS_IN_ALL // len(self._clues), 2, 20))
        settings = WalkSettings(walks=walks, dimensions=DIMENSIONS, seed=self._clues.seed)
        return unit_rows(deepwalk(self._topology.undirected, settings))

    @cached_property
    def _communal(self) -> tuple[Indices, Indices, Matrix]:
        """Leiden communities, their sizes, and DeepWalk vectors moved halfway to their community's centre."""
        import igraph

        igraph.set_random_number_generator(random.Random(self._clues.seed))
        try:
            found = as_igraph(self._topology.undirected).community_leiden("modularity", n_iterations=1)
        finally:
            igraph.set_random_number_generator(random)
        community = np.array(found.membership)
        members = sparse.csr_array((np.ones(len(community), np.float32), (community, np.arange(len(community)))))
        return community, np.bincount(community), unit_rows(self._walked + unit_rows(members @ self._walked)[community])
