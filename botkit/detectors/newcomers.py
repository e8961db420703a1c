"""Keeps a model from judging an account that has had no time to do anything, unless it learnt from such humans.

Everyone starts with no posts, no followers and the follows that the platform suggests, just as a bought follower stays.
"""

from botkit.streams.features import Features
from botkit.streams.rows import HUMAN, Indices, Mask

_DAYS, _POSTS = 30, 10
_ENOUGH_HUMANS = 20


def newcomers(features: Features) -> Mask:
    new: Mask = (features.column("age_days") < _DAYS) & (features.column("statuses_count") < _POSTS)
    return new


def knows_newcomers(features: Features, learnt: Indices) -> bool:
    humans = features.take(learnt[features.rows.label[learnt] == HUMAN])
    return bool(newcomers(humans).sum() >= min(_ENOUGH_HUMANS, len(humans) / 10))
