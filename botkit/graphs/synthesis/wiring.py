"""Joins nodes at random in proportion to their degrees: Eq. 2, in time linear in the edges."""

from itertools import product

import numpy as np
from numpy.random import Generator

from botkit.graphs.pairs import Pairs, among, ends_of, paired
from botkit.graphs.synthesis.targets import Targets
from botkit.streams.rows import Indices

_SHUFFLES = 6
_REDRAWS = 24


def wire(targets: Targets, rng: Generator, taken: Pairs | None = None) -> Pairs:
    """The pairs `taken`, and exactly the quotas of new ones. None is a self-loop, and none comes twice.

    Each node has a stub for every edge that it is owed, and stubs are matched at random. So i meets j in proportion to
    i's out-degree times j's in-degree, and no node is left isolated by chance.
    """
    degrees, groups, quotas = targets
    members = [np.flatnonzero(groups == group) for group in range(len(quotas))]
    stubs = [
        [
            np.split(rng.permutation(np.repeat(nodes, degrees[end, nodes])), np.cumsum(shares)[:-1])
            for nodes, shares in zip(members, quotas.T if end else quotas, strict=True)
        ]
        for end in (0, 1)
    ]
    taken = np.zeros(0, np.int64) if taken is None else np.sort(taken)
    for first, second in product(range(len(quotas)), repeat=2):
        taken, missing = _matched(stubs[0][first][second], stubs[1][second][first], taken, rng)
        if missing:
            taken = _filled(members[first], members[second], missing, taken, rng)
    return taken


def _matched(out_stubs: Indices, in_stubs: Indices, taken: Pairs, rng: Generator) -> tuple[Pairs, int]:
    """Stubs that clash are shuffled and tried again. A hub that has met everyone passes its stubs to others."""
    sources, targets = out_stubs, in_stubs
    for attempt in range(_SHUFFLES + _REDRAWS):
        pairs = np.sort(paired(sources, targets))
        sources, targets = ends_of(pairs)
        clash = (sources == targets) | (np.diff(pairs, prepend=-1) == 0) | among(pairs, taken)
        # A stable sort merges two sorted runs in linear time.
        taken = np.sort(np.concatenate([taken, pairs[~clash]]), kind="stable")
        sources, targets = sources[clash], targets[clash]
        if not len(sources):
            break
        if attempt < _SHUFFLES:
            targets = rng.permutation(targets)
        else:
            first = rng.random(len(sources)) < 0.5
            sources = np.where(first, rng.choice(out_stubs, len(sources)), sources)
            targets = np.where(first, targets, rng.choice(in_stubs, len(targets)))
    return taken, len(sources)


def _filled(sources: Indices, targets: Indices, missing: int, taken: Pairs, rng: Generator) -> Pairs:
    """Where no simple graph has the degrees, any free pairs make up the quota."""
    possible = len(sources) * len(targets)
    drawn = rng.choice(possible, min(missing + len(taken) + len(sources), possible), replace=False)
    first, second = sources[drawn // len(targets)], targets[drawn % len(targets)]
    pairs = paired(first, second)[first != second]
    return np.sort(np.concatenate([taken, pairs[~among(pairs, taken)][:missing]]))
