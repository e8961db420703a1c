"""Keeps a detector from learning which fields a collector saved.

Bots and humans are often gathered by different means. If one class lacks a field more often, no way of filling the
gaps hides that from a tree, and a new account is then judged by how it was collected.
"""

import logging

import numpy as np

from botkit.streams.features import Features
from botkit.streams.rows import BOT, Indices

log = logging.getLogger(__name__)

# Between the shares of the two classes that have a field.
_TOLERATED = 0.05


def evened(features: Features, *parts: Indices) -> Features:
    """The table with each field blanked in the class that has it more often, until both have it equally.

    The rows of each part come in a random order.
    """
    learnt = np.concatenate(parts)
    for source in features.recipe.sources():
        known, is_bot = features.known(source), features.rows.label == BOT
        of_bots, of_humans = (known[learnt[is_bot[learnt] == label]].mean() for label in (True, False))
        if abs(of_bots - of_humans) <= _TOLERATED:
            continue
        blanked = np.zeros(len(features), bool)
        for part in parts:
            having = part[known[part] & (is_bot[part] == (of_bots > of_humans))]
            # Each field starts from another place, so that no account loses them all.
            having = np.roll(having, sum(source.encode()) * len(having) // 97)
            blanked[having[round(len(having) * min(of_bots, of_humans) / max(of_bots, of_humans)) :]] = True
        features = features.without(source, blanked)
        log.info(
            "%s is known for %.0f%% of bots and %.0f%% of humans, so it is learnt from equal shares of them",
            source,
            100 * of_bots,
            100 * of_humans,
        )
    return features
