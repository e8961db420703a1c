"""Random walks: DeepWalk's uniform ones, and node2vec's second-order ones."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from botkit.graphs.graph import Adjacency

Nodes = NDArray[np.int32]


def random_walks(
    undirected: Adjacency, starts: Nodes, length: int, rng: np.random.Generator, p: float = 1, q: float = 1
) -> Nodes:
    """[starts, length]. A step back weighs 1/p, one to a neighbour of the last node 1, and one further out 1/q.

    Every start must have a neighbour.
    """
    walks = np.empty((len(starts), length), np.int32)
    walks[:, 0] = starts
    _walk(undirected.indptr, undirected.indices, walks, 1 / p, 1 / q, rng)
    return walks


@njit(cache=True, nogil=True)
def _walk(offsets: Nodes, neighbours: Nodes, walks: Nodes, back: float, out: float, rng: np.random.Generator) -> None:
    # Step by step across the walks, so that the processor can wait for many scattered reads at once.
    for step in range(1, walks.shape[1]):
        for walk in walks:
            first, end = offsets[walk[step - 1]], offsets[walk[step - 1] + 1]
            if step == 1 or end - first == 1 or back == out == 1:
                walk[step] = neighbours[first + int(rng.random() * (end - first))]
            else:
                last = walk[step - 2]
                near = neighbours[offsets[last] : offsets[last + 1]]
                walk[step] = _biased_step(neighbours[first:end], last, near, back, out, rng)


@njit(cache=True, nogil=True)
def _biased_step(choices: Nodes, last: int, near: Nodes, back: float, out: float, rng: np.random.Generator) -> int:
    """Rejection sampling, as tables of second-order weights are quadratic in a hub's degree."""
    ceiling = max(1.0, out)
    while True:
        # What the step back weighs beyond the ceiling has a share of its own, and costs no rejections.
        place = rng.random() * (len(choices) + max(back - ceiling, 0) / ceiling)
        if place >= len(choices):
            return last
        choice = choices[int(place)]
        is_near = near[min(np.searchsorted(near, choice), len(near) - 1)] == choice
        if rng.random() * ceiling < (back if choice == last else 1.0 if is_near else out):
            return int(choice)
