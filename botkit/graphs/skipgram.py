"""Skip-gram with negative sampling (CB-MTE Eq. 8), over walks of one length."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from botkit.graphs.walks import Nodes
from botkit.streams.features import Matrix

# word2vec's settings.
NEGATIVES = 5
_NOISE_POWER = 0.75
# The logistic function is looked up: in steps of 1/64, up to a logit of 8 either way.
_STEPS, _LIMIT = 64, 8
_SIGMOID = (1 / (1 + np.exp(_LIMIT - (np.arange(2 * _LIMIT * _STEPS + 1) + 0.5) / _STEPS))).astype(np.float32)


class SkipGram:
    """`counts` says how often each node comes in the walks. Several threads may call `learn` at once."""

    def __init__(self, counts: NDArray[np.intp], dimensions: int, window: int, rng: np.random.Generator) -> None:
        self.vectors: Matrix = rng.random((len(counts), dimensions), np.float32)
        self.vectors -= 0.5
        self.vectors *= 2 / dimensions
        self._contexts = np.zeros_like(self.vectors)
        self._window = window
        self._noise = np.repeat(np.arange(len(counts), dtype=np.int32), np.rint(4 * counts**_NOISE_POWER).astype(int))

    def learn(self, walks: Nodes, rate: float, rng: np.random.Generator) -> None:
        """One step for each node of each walk."""
        negatives = self._noise[rng.integers(len(self._noise), size=(len(walks), NEGATIVES))]
        reaches = rng.integers(1, self._window + 1, walks.shape, np.int32)
        _learn(self.vectors, self._contexts, walks, reaches, negatives, np.float32(rate))


@njit(cache=True, nogil=True, fastmath=True)
def _learn(vectors: Matrix, contexts: Matrix, walks: Nodes, reaches: Nodes, negatives: Nodes, rate: np.float32) -> None:
    """A walk's pairs share its negatives, each weighted by the pairs that it stands for.

    The expected gradient is that of fresh negatives for every pair, at a third of the arithmetic, all of it in cache.
    """
    length, dimensions = walks.shape[1], vectors.shape[1]
    change = np.zeros(dimensions, np.float32)
    for walk in range(len(walks)):
        for centre in range(length):
            node = walks[walk, centre]
            first, end = max(centre - reaches[walk, centre], 0), min(centre + reaches[walk, centre] + 1, length)
            for place in range(first, end + NEGATIVES):
                if place == centre:
                    continue
                other = walks[walk, place] if place < end else negatives[walk, place - end]
                logit = np.float32(0)
                for column in range(dimensions):
                    logit += vectors[node, column] * contexts[other, column]
                chance = _SIGMOID[int((min(max(float(logit), -_LIMIT), _LIMIT) + _LIMIT) * _STEPS)]
                step = rate * (np.float32(1) - chance if place < end else -chance * np.float32(end - first - 1))
                for column in range(dimensions):
                    context = contexts[other, column]
                    change[column] += step * context
                    contexts[other, column] = context + step * vectors[node, column]
            for column in range(dimensions):
                vectors[node, column] += change[column]
                change[column] = 0
