"""Signs of automation that are known in advance, each measured by how few humans go as far.

Only the humans are learnt from. So this holds for kinds of bot that no expert has met, where the panel is weakest.
"""

from typing import NamedTuple

import numpy as np

from botkit.detectors.auto.lesson import Lesson
from botkit.detectors.method import Floats
from botkit.streams.features import Matrix
from botkit.streams.rows import Mask


class Sign(NamedTuple):
    say: float
    # 1 where more is more like a bot, and -1 where less is.
    directions: dict[str, int]


_LIKES = ("favourites_count", "likes_per_day", "likes/posts", "likes/followers", "likes/following")
_REPETITION = ("repeated_text_share", "post_similarity", "top_gap_share", "top_opening_share")
_CARELESSNESS = ("default_profile_image", "screen_name_digit_ratio", "has_promo_keyword_in_desc")
SIGNS = {
    "reads little": Sign(0.3, dict.fromkeys(_LIKES, -1)),
    "posts much": Sign(0.25, {"posts_per_day": 1, "posts/followers": 1}),
    "follows in bulk": Sign(0.15, {"following_per_day": 1, "posts/following": -1}),
    "repeats itself": Sign(0.25, dict.fromkeys(_REPETITION, 1)),
    "careless profile": Sign(0.25, {"geo_enabled": -1, "location_present": -1, **dict.fromkeys(_CARELESSNESS, 1)}),
    "says little of itself": Sign(0.15, {"desc_length": -1}),
}
# What the panel's directed forests keep to, whatever one dataset happens to show.
DIRECTIONS = {name: way for sign in SIGNS.values() for name, way in sign.directions.items()} | {
    # It may clear an account, but the lack of it is no sign.
    "verified": -1,
    "lopsided": 1,
    # A feed posts much and follows few, so both ends are like a bot.
    "posts/following": 0,
}
_SIZE_BANDS = 4
_HUMANS_PER_BAND = 100
_RAREST = 0.005
# Famous people are extreme in every way, and the platform has checked who they are.
_SAY_IF_VERIFIED = 0.5


def _rarity(values: Matrix, of_humans: Matrix, weights: Floats) -> Floats:
    """Minus the log of the share of humans who go further, ties counting half. It is zero for the average human."""
    levels, level_of = np.unique(of_humans, return_inverse=True)
    beyond = 1 - np.r_[0, np.bincount(level_of, weights).cumsum()] / weights.sum()

    def surprise(found: Matrix) -> Floats:
        share = (beyond[levels.searchsorted(found)] + beyond[levels.searchsorted(found, "right")]) / 2
        surprising: Floats = -np.log(np.maximum(share, _RAREST))
        return surprising

    rarity: Floats = surprise(values) - np.average(surprise(of_humans), weights=weights)
    return rarity


def strength_of_signs(lesson: Lesson, humans: Mask, asked: Matrix) -> Floats:
    """In logits. So that being small is no sign, an account is compared with the `humans` of about its size."""
    names, known = lesson.names, lesson.numbers[humans]
    weights = 1 / np.bincount(lesson.source[humans])[lesson.source[humans]]
    band_of_known, band_of_asked = np.zeros(len(known), np.intp), np.zeros(len(asked), np.intp)
    if "followers_count" in names:
        size = names.index("followers_count")
        shares = np.linspace(0, 1, min(_SIZE_BANDS, len(known) // _HUMANS_PER_BAND) + 1)[1:-1]
        cuts = np.quantile(known[:, size], shares, weights=weights, method="inverted_cdf")
        # A cut at the least size would leave the band below it without humans.
        cuts = cuts[cuts > known[:, size].min()]
        band_of_known, band_of_asked = (np.digitize(rows[:, size], cuts) for rows in (known, asked))
    verified = asked[:, names.index("verified")] > 0 if "verified" in names else np.zeros(len(asked), bool)
    strength = np.zeros(len(asked))
    for sign in SIGNS.values():
        for name in sorted(sign.directions.keys() & names):
            column, way = names.index(name), sign.directions[name]
            for band in np.unique(band_of_asked):
                rows, peers = band_of_asked == band, band_of_known == band
                rarity = _rarity(way * asked[rows, column], way * known[peers, column], weights[peers])
                rarity[verified[rows] & (rarity > 0)] *= _SAY_IF_VERIFIED
                strength[rows] += sign.say / len(sign.directions) * rarity
    return strength
