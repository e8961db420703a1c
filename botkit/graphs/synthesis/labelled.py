"""A graph whose every node is a bot or a human: the real training graph, a sample of it, or a synthetic one."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from botkit.graphs.graph import Adjacency, degrees
from botkit.graphs.held import Floats
from botkit.streams.rows import Indices


@dataclass(frozen=True)
class Labelled:
    matrix: Adjacency
    # BOT or HUMAN.
    labels: Indices

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, nodes: Indices) -> Self:
        return type(self)(self.matrix[nodes][:, nodes].sorted_indices(), self.labels[nodes])

    def degrees(self) -> Indices:
        """[2, nodes]: out-degrees, then in-degrees. Their sum is Eq. 3."""
        return np.stack([degrees(self.matrix), np.bincount(self.matrix.indices, minlength=len(self))])

    def density(self) -> float:
        """Edges over nodes squared, as Eq. 7 has it."""
        return float(self.matrix.nnz / len(self) ** 2)

    def mixing(self) -> Floats:
        """Eq. 1 and 8: [source's label, target's label] is that kind's share of the edges."""
        sources, targets = self.matrix.nonzero()
        counts = np.bincount(2 * self.labels[sources] + self.labels[targets], minlength=4).reshape(2, 2)
        shares: Floats = counts / max(counts.sum(), 1)
        return shares


class Generated(NamedTuple):
    graph: Labelled
    # For each synthetic node, the real node whose label it has and whose degrees it aims at.
    templates: Indices
    # What it was drawn from, where that is not the whole real graph: RCMH's sample, or Chung-Lu's [2, nodes] degrees.
    source: Labelled | Floats
