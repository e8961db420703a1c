"""Takes the most similar pairs that the quotas and degrees allow (§2.2.4)."""

from collections.abc import Iterator

import numpy as np

from botkit.graphs.pairs import Pairs, among, ends_of, paired
from botkit.graphs.synthesis.targets import Targets
from botkit.streams.rows import Indices

_PAIRS_AT_ONCE = 1 << 16


def best_pairs(ranked: Pairs, targets: Targets, mutual: Indices) -> tuple[Pairs, Targets]:
    """Goes down `ranked`, best first. Returns the pairs taken, sorted, and what is still owed.

    Without limits on degrees, the top pairs of a low-rank matrix join a few hubs and leave the rest isolated.
    `mutual` says how many of a node's pairs go both ways, which is no more than either of its degrees. They come first.
    """
    groups = targets.groups.tolist()
    outgoing, incoming = targets.degrees.tolist()
    quotas = targets.quotas.tolist()

    def take(source: int, target: int) -> None:
        outgoing[source] -= 1
        incoming[target] -= 1
        quotas[groups[source]][groups[target]] -= 1

    owed, met = mutual.tolist(), set()
    for one, other in _one_by_one(ranked):
        if owed[one] and owed[other] and (other, one) not in met:
            first, second = groups[one], groups[other]
            if min(quotas[first][second], quotas[second][first]) > (first == second):
                met.add((one, other))
                for source, target in ((one, other), (other, one)):
                    owed[source] -= 1
                    take(source, target)
    ends = np.array(list(met), np.int64).reshape(-1, 2).T
    both_ways = np.sort(paired(ends, ends[::-1]).ravel())

    left = ranked[~among(ranked, both_ways)]
    taken = np.zeros(len(left), bool)
    for place, (source, target) in enumerate(_one_by_one(left)):
        if outgoing[source] and incoming[target] and quotas[groups[source]][groups[target]]:
            take(source, target)
            taken[place] = True
    rest = Targets(np.array([outgoing, incoming]), targets.groups, np.array(quotas))
    return np.sort(np.concatenate([both_ways, left[taken]])), rest


def _one_by_one(pairs: Pairs) -> Iterator[tuple[int, int]]:
    for start in range(0, len(pairs), _PAIRS_AT_ONCE):
        sources, targets = ends_of(pairs[start : start + _PAIRS_AT_ONCE])
        yield from zip(sources.tolist(), targets.tolist(), strict=True)
