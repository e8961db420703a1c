"""The pairs that are worth scoring. All pairs would be quadratic, and nearly all are far apart."""

import numpy as np
from numpy.random import Generator

from botkit.graphs.graph import Adjacency, degrees
from botkit.graphs.pairs import Pairs, paired, random_neighbours
from botkit.streams.rows import Indices


def near(undirected: Adjacency, starts: Indices, rng: Generator) -> Indices:
    """Where a walk from each start ends. Two in three take two steps, and the others three."""
    reached = random_neighbours(undirected, random_neighbours(undirected, starts, rng), rng)
    return np.where(rng.random(len(starts)) < 2 / 3, reached, random_neighbours(undirected, reached, rng))


def candidate_pairs(directed: Adjacency, undirected: Adjacency, draws: int, rng: Generator) -> Pairs:
    """About `draws` pairs, with repeats and known edges among them: walks, edges reversed, and popular strangers."""
    sources, targets = directed.nonzero()
    evenly = rng.choice(np.flatnonzero(degrees(undirected)), draws // 4)
    starts = np.sort(np.concatenate([evenly, rng.choice(sources, draws // 2)]))
    turned = rng.permutation(len(sources))[: draws // 2]
    return np.concatenate(
        [
            paired(starts, near(undirected, starts, rng)),
            paired(targets[turned], sources[turned]),
            paired(rng.choice(sources, draws // 8), rng.choice(targets, draws // 8)),
        ]
    )
