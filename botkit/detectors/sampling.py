"""Seeded, stratified choices among rows. Each depends on who the accounts are, never on their order."""

from collections.abc import Sequence

import numpy as np

from botkit.streams.rows import BOT, HUMAN, Indices, Rows, identity_hashes


def lined_up(rows: Rows, chosen: Indices, salt: str) -> Indices:
    """The rows by label, then dataset, then at random. Taking from this line at even steps is stratified."""
    _, datasets = np.unique(rows.dataset[chosen].astype(np.dtypes.StringDType()), return_inverse=True)
    ranks = identity_hashes(zip(rows.platform[chosen], rows.id[chosen], strict=True), salt)
    return chosen[np.lexsort((ranks, datasets, rows.label[chosen]))]


def shuffled(rows: Rows, chosen: Indices, salt: str) -> Indices:
    return chosen[np.argsort(identity_hashes(zip(rows.platform[chosen], rows.id[chosen], strict=True), salt))]


def ranks_within(groups: Indices) -> Indices:
    """For each row, how many earlier rows are in its group."""
    order = np.argsort(groups, kind="stable")
    ranks = np.empty(len(groups), np.intp)
    ranks[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return ranks


def evenly(line: Indices, size: int) -> Indices:
    if size >= len(line):
        return line
    return line[(2 * np.arange(size) + 1) * len(line) // (2 * max(size, 1))]


def _shares(total: int, weights: Sequence[float]) -> Indices:
    """Whole numbers in proportion to the weights. Every part with a weight gets one, while there are enough."""
    exact = total * np.array(weights) / sum(weights)
    sizes: Indices = exact.astype(np.intp)
    sizes[np.argsort(sizes - exact, kind="stable")[: total - sizes.sum()]] += 1
    for part in np.flatnonzero((exact > 0) & (sizes == 0)):
        if sizes.max() > 1:
            sizes[sizes.argmax()] -= 1
            sizes[part] = 1
    return sizes


def divided(rows: Rows, chosen: Indices, weights: Sequence[float], salt: str) -> list[Indices]:
    """Parts in the given proportions: exactly so within each label, and nearly so within each dataset."""
    line = lined_up(rows, chosen, salt)
    parts = []
    for _, total in zip(*np.unique(rows.label[line], return_counts=True), strict=True):
        sizes = _shares(total, weights)
        places = np.concatenate([(np.arange(size) + 0.5) / max(size, 1) for size in sizes])
        parts += np.repeat(np.arange(len(weights)), sizes)[np.argsort(places, kind="stable")].tolist()
    part_of = np.array(parts)
    return [line[part_of == part] for part in range(len(weights))]


def balanced(rows: Rows, chosen: Indices, salt: str) -> Indices:
    """All the rows of the rarer class, and as many of the commoner."""
    line = lined_up(rows, chosen, salt)
    classes = [line[rows.label[line] == label] for label in (HUMAN, BOT)]
    return np.concatenate([evenly(members, min(map(len, classes))) for members in classes])
