"""Each account's neighbours in each channel: all of them, or a sample. It needs no pyg-lib."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from botkit.graphs.graph import Graph
from botkit.streams.rows import Indices

_EDGES_AT_ONCE = 2**17


class Channel(NamedTuple):
    """One relation in one direction. Each has weights of its own."""

    relation: str
    # Whether the neighbours are those who point at the account, and not those that it points at.
    incoming: bool


class Hop(NamedTuple):
    """The messages of one layer, numbered by their place in `nodes`. The first `receivers` nodes receive them."""

    nodes: Indices
    receivers: int
    ends: Indices  # [2, messages]: senders, then receivers
    channel: Indices  # [messages], rising


class Neighbourhoods:
    def __init__(self, graph: Graph, channels: Sequence[Channel]) -> None:
        matrices = [
            graph.directed([relation]).T if incoming else graph.directed([relation]) for relation, incoming in channels
        ]
        stacked = sparse.vstack([matrix.tocsr() for matrix in matrices], "csr")
        self._neighbours = stacked.indices
        self._firsts = stacked.indptr[:-1].reshape(len(channels), graph.size)
        # [channels, nodes]
        self.counts = np.diff(stacked.indptr).reshape(len(channels), graph.size)
        self._places = np.full(graph.size, -1)

    def hop(self, nodes: Indices, limit: int | None = None, rng: np.random.Generator | None = None) -> Hop:
        """The messages to distinct `nodes`. A node's `limit` is shared equally by the channels that it has."""
        counts = self.counts[:, nodes].astype(np.intp)
        taken = counts if limit is None else np.minimum(counts, -(-limit // np.maximum((counts > 0).sum(axis=0), 1)))
        channel, receiver = np.nonzero(taken)
        counts, taken = counts[channel, receiver], taken[channel, receiver]
        cell = np.repeat(np.arange(len(taken)), taken)
        turn = np.arange(len(cell)) - (taken.cumsum() - taken)[cell]
        # Even steps from a random start: no neighbour comes twice, each is as likely, and a hub costs no more.
        start = rng.integers(counts)[cell] if rng else 0
        offset = (start + turn * counts[cell]) // taken[cell]
        senders = self._neighbours[self._firsts[channel, nodes[receiver]][cell] + offset]
        reached, places = self._numbered(nodes, senders)
        return Hop(reached, len(nodes), np.stack([places, receiver[cell]]), channel[cell])

    def _numbered(self, nodes: Indices, senders: Indices) -> tuple[Indices, Indices]:
        places = self._places
        places[nodes] = 0
        new = senders[places[senders] < 0]
        places[new] = np.arange(len(new))
        reached = np.r_[nodes, new[places[new] == np.arange(len(new))]]
        places[reached] = np.arange(len(reached))
        numbered = places[senders]
        places[reached] = -1
        return reached, numbered

    def sample(self, nodes: Indices, layers: int, limit: int | None, rng: np.random.Generator) -> list[Hop]:
        """The hops that lead to `nodes`, the outermost first."""
        hops = [self.hop(nodes, limit, rng)]
        while len(hops) < layers:
            hops.append(self.hop(hops[-1].nodes, limit, rng))
        return hops[::-1]

    def in_pieces(self, nodes: Indices, limit: int | None) -> Iterator[Hop]:
        """The hop to `nodes`, in pieces of a bounded number of messages. A hub's messages are never divided."""
        piece = np.cumsum(self.counts[:, nodes].sum(axis=0) + 4) // _EDGES_AT_ONCE
        return (self.hop(part, limit) for part in np.split(nodes, np.flatnonzero(np.diff(piece)) + 1))
