"""A panel of experts, each of which knows one source's bots from its humans.

One model of all the sources learns how they were sampled. Within a source both classes were sampled alike, so what
its expert learns is more often about bots.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import logit
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier

from botkit.detectors.auto.gaps import NOT_IN_API_V2, made_from
from botkit.detectors.auto.lesson import FEWEST, Lesson, class_sizes, even_weights
from botkit.detectors.auto.signs import DIRECTIONS
from botkit.detectors.method import Floats
from botkit.detectors.sampling import ranks_within
from botkit.streams.features import Matrix
from botkit.streams.rows import Mask

_TREES = 30
_LEAF = 5
_BORROWED_PER_SOURCE = 400
_FOLLOWER_BANDS = np.log1p([30, 100, 300, 1000, 5000, 30_000])
_SUREST = 0.98


class Member(NamedTuple):
    """One way of being an expert. Each source has one of each."""

    # A forest that keeps to DIRECTIONS; else extra trees, which are free.
    directed: bool
    # Whether it does without what API v2 lacks.
    sparing: bool
    # Whether it compares bots with humans of about as many followers, so that being small is no sign.
    matched: bool = False


MEMBERS = (Member(True, False), Member(False, False, matched=True), Member(True, True), Member(False, True))


class _Seat(NamedTuple):
    rows: Mask
    say: float


class Opinions(NamedTuple):
    """Logits, [MEMBERS, accounts]."""

    # For every account asked about.
    of_all: Floats
    # For the training accounts, of only those experts that saw nothing of the account's source.
    of_outsiders: Floats


def _seats(lesson: Lesson) -> Iterator[_Seat]:
    """A source of one class borrows the other, twice, from different sources: one seat is then an outsider to each."""
    sizes = class_sizes(lesson.source, lesson.is_bot)
    lent = ranks_within(lesson.source * 2 + lesson.is_bot) < _BORROWED_PER_SOURCE
    for source, own_sizes in enumerate(sizes):
        own, lacking = lesson.source == source, own_sizes.argmin()
        if own_sizes[lacking] >= FEWEST:
            yield _Seat(own, 1)
        elif own_sizes.max() >= FEWEST:
            lenders = np.flatnonzero(sizes[:, lacking] >= FEWEST)
            for half in (lenders[::2], lenders[1::2]):
                yield _Seat(own | (lent & (lesson.is_bot == lacking) & np.isin(lesson.source, half)), 0.5)


def _matched(weights: Floats, bands: np.typing.NDArray[np.intp], is_bot: Mask) -> Floats:
    humans, bots = (np.bincount(bands, weights * chosen) + 2 for chosen in (~is_bot, is_bot))
    matched: Floats = weights * np.sqrt(humans * bots)[bands] / np.where(is_bot, bots[bands], humans[bands])
    return matched


def _votes(lesson: Lesson, asked: Matrix, member: Member, seat: _Seat) -> Floats:
    names = lesson.names
    columns = ~made_from(lesson.fields, NOT_IN_API_V2 if member.sparing else ())
    if not columns.any():
        return np.full(len(asked), 0.5)
    chosen, is_bot = np.flatnonzero(columns), lesson.is_bot[seat.rows]
    weights = even_weights(lesson.source[seat.rows], is_bot)
    if member.matched and "followers_count" in names:
        followers = lesson.numbers[seat.rows, names.index("followers_count")]
        weights = _matched(weights, np.digitize(followers, _FOLLOWER_BANDS), is_bot)
    shared = {"n_estimators": round(_TREES * seat.say), "min_samples_leaf": _LEAF, "random_state": lesson.seed}
    if member.directed:
        directions = np.array([DIRECTIONS.get(name, 0) for name in names])[columns]
        forest = RandomForestClassifier(**shared, max_samples=0.4, monotonic_cst=directions)
    else:
        forest = ExtraTreesClassifier(**shared, max_features=0.3)
    forest.fit(lesson.numbers[seat.rows][:, chosen], is_bot, weights)
    votes: Floats = forest.predict_proba(asked[:, chosen])[:, 1]
    return votes


def opinions(lesson: Lesson, asked: Matrix) -> Opinions:
    """`asked` begins with the training accounts."""
    seats = list(_seats(lesson))
    says = np.array([seat.say for seat in seats])[:, None]
    outside = np.array([~np.isin(lesson.source, lesson.source[seat.rows]) for seat in seats])
    with ThreadPoolExecutor(lesson.jobs) as pool:
        votes = np.array([list(pool.map(partial(_votes, lesson, asked, member), seats)) for member in MEMBERS])
    hearings = ((votes, says), (votes[:, :, : len(lesson.numbers)], says * outside))
    means = ((cast * heard).sum(axis=1) / heard.sum(axis=0) for cast, heard in hearings)
    return Opinions(*(logit(mean.clip(1 - _SUREST, _SUREST)) for mean in means))
