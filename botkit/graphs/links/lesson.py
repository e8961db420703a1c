"""What the link predictors share: examples to learn from, and candidates to choose among."""

from collections.abc import Callable
from weakref import WeakKeyDictionary, proxy

import numpy as np

from botkit.graphs.completion.clues import Clues
from botkit.graphs.completion.options import UnsupportedError
from botkit.graphs.graph import adjacency
from botkit.graphs.links.candidates import candidate_pairs
from botkit.graphs.links.embeddings import Embeddings
from botkit.graphs.links.topology import Topology
from botkit.graphs.pairs import Pairs, among, ends_of, pairs_of
from botkit.streams.features import Matrix

_FEWEST_EDGES = 50
_FEWEST_EXAMPLES = 5
_HELD_OUT = 0.15
_MOST_HELD_OUT = 20_000
_NEGATIVES_EACH = 4
_DRAWS_PER_EDGE = 20
_MOST_DRAWS = 400_000
_DRAWS_PER_PAIR_ADDED = 4
_PAIRS_AT_ONCE = 100_000


class Lesson:
    """Some edges between training accounts are held out, and told from non-edges by what the rest of the graph shows.

    An edge that was left in would give itself away, through its ends' embeddings above all.
    """

    def __init__(self, clues: Clues) -> None:
        self._clues, rng = clues, clues.rng("lesson")
        edges = pairs_of(clues.known)
        trainable = self.in_training(edges)
        if len(trainable) < _FEWEST_EDGES:
            raise UnsupportedError(
                f"it needs {_FEWEST_EDGES} edges between training accounts to learn from, and has {len(trainable)}"
            )
        positives = np.sort(rng.permutation(trainable)[: min(round(_HELD_OUT * len(trainable)), _MOST_HELD_OUT)])
        self.whole = Topology(clues.known)
        self.rest = Topology(adjacency(len(clues), *ends_of(edges[~among(edges, positives)])))
        self.embeddings = Embeddings(self.rest, clues)
        near = candidate_pairs(self.rest.directed, self.rest.undirected, self._draws(), rng)
        negatives = rng.permutation(self.in_training(clues.new(near)))[: _NEGATIVES_EACH * len(positives)]
        if len(negatives) < _FEWEST_EXAMPLES:
            raise UnsupportedError("nearly all training accounts that are near each other are linked already")
        self.examples = np.concatenate([positives, negatives])
        self.is_edge = np.arange(len(self.examples)) < len(positives)

    def in_training(self, pairs: Pairs) -> Pairs:
        sources, targets = ends_of(pairs)
        return pairs[self._clues.learnt[sources] & self._clues.learnt[targets]]

    def best(self, score: Callable[[Pairs], Matrix], top: int | None) -> Pairs:
        """The `top` candidates by `score`, or all where there are fewer."""
        clues, top = self._clues, top or max(self._clues.known.nnz // 4, 1)
        draws = max(self._draws(), min(_DRAWS_PER_PAIR_ADDED * top, _DRAWS_PER_EDGE**2 * clues.known.nnz))
        pairs = clues.new(candidate_pairs(self.whole.directed, self.whole.undirected, draws, clues.rng("candidates")))
        if not len(pairs):
            return pairs
        scores = np.concatenate([score(part) for part in np.array_split(pairs, len(pairs) // _PAIRS_AT_ONCE + 1)])
        return pairs[np.argsort(-scores, kind="stable")[:top]]

    def _draws(self) -> int:
        return int(min(_DRAWS_PER_EDGE * self._clues.known.nnz, _MOST_DRAWS))


_LESSONS: WeakKeyDictionary[Clues, Lesson] = WeakKeyDictionary()


def lesson_for(clues: Clues) -> Lesson:
    """Predictors that run together share one, and with it their embeddings. It lasts as long as the clues."""
    if clues not in _LESSONS:
        _LESSONS[clues] = Lesson(proxy(clues))
    return _LESSONS[clues]
