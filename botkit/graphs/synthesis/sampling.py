"""Rejection-controlled Metropolis–Hastings sampling (§2.2.1 and §2.2.3)."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from botkit.graphs.held import Floats
from botkit.graphs.synthesis.labelled import Labelled
from botkit.streams.rows import BOT, Indices

ALPHA = 0.95
MOST_IDLE_STEPS = 20
# The paper's five degree intervals. It gives only the direction of the weights, so their values are botkit's.
_INTERVAL_ENDS = (10, 100, 1_000, 10_000)
_BOT_WEIGHTS = np.array([1.0, 0.75, 0.5, 0.375, 0.25])


def importance(degrees: Indices, labels: Indices) -> Floats:
    """ω(v), at most 1. Bots of low degree and humans of high degree weigh most."""
    interval = np.digitize(degrees, _INTERVAL_ENDS)
    weights: Floats = np.where(labels == BOT, _BOT_WEIGHTS[interval], _BOT_WEIGHTS[::-1][interval])
    return weights


def acceptance(degree_here: int, degree_there: int, weight_there: float) -> float:
    """Eq. 6, which with a weight of 1 is Eq. 4."""
    return weight_there * (1.0 if degree_there >= degree_here else float((degree_there / degree_here) ** ALPHA))


def rcmh_sample(real: Labelled, size: int, rng: Generator, *, weighted: bool, balanced: bool) -> Indices:
    """`size` distinct nodes of both classes. A balanced sample is smaller where one class runs out.

    The walk follows edges either way. It passes through a class that is full, without sampling it.
    """
    available = np.bincount(real.labels)
    size = min(max(size, 2), len(real))
    room = [min(size // 2, int(available.min()))] * 2 if balanced else [size - 1] * 2
    size = min(size, sum(room))
    links, degree = real.matrix + real.matrix.T, real.degrees().sum(axis=0)
    weights = (importance(degree, real.labels) if weighted else np.ones(len(real))).tolist()
    # The walk is sequential, and Python reads lists several times faster than arrays.
    starts, neighbours = links.indptr.tolist(), links.indices.tolist()
    degrees, labels = degree.tolist(), real.labels.tolist()
    unsampled = [True] * len(real)
    restarts = (node for node in rng.permutation(len(real)).tolist() if unsampled[node] and room[labels[node]])
    chances = _chances(rng)
    sample: list[int] = []
    here, idle = 0, MOST_IDLE_STEPS
    while len(sample) < size:
        if idle >= MOST_IDLE_STEPS or not degrees[here]:
            # Eq. 5.
            here = next(restarts)
        else:
            there = neighbours[starts[here] + int(next(chances) * (starts[here + 1] - starts[here]))]
            if next(chances) < acceptance(degrees[here], degrees[there], weights[there]):
                here = there
        idle += 1
        if unsampled[here] and room[labels[here]]:
            unsampled[here], idle = False, 0
            room[labels[here]] -= 1
            sample.append(here)
    return np.sort(sample)


def _chances(rng: Generator) -> Iterator[float]:
    while True:
        yield from rng.random(4096).tolist()
