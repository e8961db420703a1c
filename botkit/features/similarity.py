"""How alike an account's posts are: the mean cosine over pairs of their sets of words, in linear time."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence, Set


def mean_cosine(groups: Iterable[Sequence[Set[str]]]) -> float:
    """Over every pair of sets that share a group. No set may be empty. NaN if there is no pair."""
    total, pairs = 0.0, 0
    for group in groups:
        if len(group) > 1:
            total += _sum_of_cosines(group)
            pairs += len(group) * (len(group) - 1)
    # Rounding error would otherwise leave posts with nothing in common a hair from zero.
    return round(total / pairs, 12) + 0.0 if pairs else math.nan


def _sum_of_cosines(group: Sequence[Set[str]]) -> float:
    """For n unit vectors, |sum|² is n plus the cosine of every ordered pair."""
    summed: defaultdict[str, float] = defaultdict(float)
    for words in group:
        weight = len(words) ** -0.5
        for word in words:
            summed[word] += weight
    return math.fsum(value * value for value in summed.values()) - len(group)
