"""Keeps a model from judging an account that has had no time to do anything, unless it learnt from such humans.

Everyone starts with no posts, no followers and the follows that the platform suggests, just as a bought follower stays.
"""

from botkit.features.ages import FEW_POSTS
from botkit.streams.features import Features
from botkit.streams.rows import HUMAN, Indices, Mask

_DAYS = 30
_ENOUGH_HUMANS = 20


def newcomers(features: Features) -> Mask:
    new: Mask = (features.column("age_days") < _DAYS) & (features.column("statuses_count") < FEW_POSTS)
    return new


def knows_newcomers(features: Features, learnt: Indices) -> bool:
    humans = features.take(learnt[features.rows.label[learnt] == HUMAN])
    return bool(newcomers(humans).sum() >= min(_ENOUGH_HUMANS, len(humans) / 10))
