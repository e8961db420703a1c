"""What `auto` looks at."""

import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from botkit.detectors.ranges import signed_log
from botkit.streams.features import Features, Matrix
from botkit.streams.rows import Indices, Objects, objects

# These tell when an account was made or collected, or what language it speaks, and not whether it is automated.
_IGNORED = re.compile(
    r"age_days|posts_collected|days_since_last_post|emoji_count|default_profile|protected|profile_\w+|time_zone_present"
    r"|utc_offset_present|lang_\w+(=\w+)?|url_category_\w+=\w+|location_generic_flag|has_(email|phone)_in_desc"
)
_COUNTS = {
    "followers": "followers_count",
    "following": "friends_count",
    "posts": "statuses_count",
    "likes": "favourites_count",
    "listed": "listed_count",
}
_RATIOS = (
    ("followers", "following"),
    ("posts", "followers"),
    ("posts", "following"),
    ("likes", "posts"),
    ("likes", "followers"),
    ("likes", "following"),
    ("listed", "followers"),
)
_LETTER, _OF_A_SCRIPT = r"[^\W\x00-\u024f]", r"[\u0300-\u1dff\u3000-\u303f\uff00-\uffef]"
# A run of either. Starting with a plain range lets `re` skip quickly over Latin text.
_OTHER_SCRIPTS = re.compile(rf"[^\x00-\u024f](?:(?<=\w){_LETTER}*|(?<={_OF_A_SCRIPT}){_OF_A_SCRIPT}*)")


class Column(NamedTuple):
    values: Matrix
    sources: frozenset[str]

    @property
    def owner(self) -> str:
        """The field that it mainly tells of. A rate goes with its count."""
        return min(self.sources - {"profile.created_at"} or self.sources)


def numbers(features: Features) -> dict[str, Column]:
    """Each on a log scale, where the random cuts of extra trees fall usefully. A feature in two blocks comes once."""
    found = {}
    for name, block in features.recipe.blocks.items():
        values = np.ascontiguousarray(features.blocks[name].T)
        for column, row, sources in zip(block.names, values, block.sources, strict=True):
            if name.startswith("extra.") or not (_IGNORED.fullmatch(column) or column == "ff_ratio"):
                unit = np.float32(0.001 if column.endswith("_per_day") else 1)
                found[column] = Column(signed_log(row / unit), frozenset(sources))
    return with_ratios(found)


def with_ratios(columns: dict[str, Column]) -> dict[str, Column]:
    found = dict(columns)
    for above, below in _RATIOS:
        if (first := found.get(_COUNTS[above])) and (second := found.get(_COUNTS[below])):
            found[f"{above}/{below}"] = Column(first.values - second.values, first.sources | second.sources)
    if balance := found.get("followers/following"):
        found["lopsided"] = balance._replace(values=np.abs(balance.values))
    return found


def borrowed(columns: dict[str, Column], donors: Mapping[str, Indices]) -> dict[str, Column]:
    """Each account with each field as its donor has it. What is made from one field stays consistent, as do ratios."""
    mixed = with_ratios({name: one._replace(values=one.values[donors[one.owner]]) for name, one in columns.items()})
    return {name: mixed[name] for name in columns}


def texts(features: Features, name: str) -> Objects:
    """In a bio, any word of another script reads as one common English word, so that no script can count as a sign."""
    if name != "description":
        return features.texts[name]
    return objects(
        [bio if not bio or bio.isascii() else _OTHER_SCRIPTS.sub(" and ", bio) for bio in features.texts[name]]
    )
