"""The `meta` block: the 32 features of CB-MTE's Table 1, in its order. docs/cb-mte.md has their formulas."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from botkit.features.ages import RATED_COUNTS, ages_and_rates
from botkit.features.block import Block, Runtime
from botkit.features.posting import posting_features, ratio
from botkit.language.profile_fields import FIELDS
from botkit.streams.accounts import Account
from botkit.streams.features import BlockRecipe, Matrix

# Each feature, and what it is made from. A star marks the ten that the paper adds, and calls M*.
_TABLE = {
    "client_count": "posts",
    "client_entropy*": "posts",
    "verified": "profile.verified",
    "desc_length": "profile.description",
    "name_length": "profile.name",
    "screen_name_length": "profile.handle",
    "statuses_count": "profile.posts",
    "posts_per_follower": "profile.posts profile.followers",
    "favourites_count": "profile.likes",
    "posts_per_day*": "profile.posts profile.created_at",
    "likes_per_day*": "profile.likes profile.created_at",
    "replies_per_original*": "posts",
    "replies_per_post": "posts",
    "mean_post_length": "posts",
    "post_similarity": "posts",
    "same_day_similarity*": "posts",
    "media_per_post": "posts",
    "hour_entropy*": "posts",
    "posts_per_month": "posts",
    "days_since_last_post": "posts",
    "urls_per_post": "posts",
    "friends_count": "profile.following",
    "followers_count": "profile.followers",
    "attention_index": "profile.following profile.followers",
    "popularity_index": "profile.following profile.followers",
    "mutual_share*": "edges",
    "following_per_day*": "profile.following profile.created_at",
    "followers_per_day*": "profile.followers profile.created_at",
    "engagement": "posts",
    "reposts_per_like*": "posts",
    "reposts_per_post": "posts",
    "likes_per_post": "posts",
}
NAMES = [name.rstrip("*") for name in _TABLE]
STARRED = [name.rstrip("*") for name in _TABLE if name.endswith("*")]
_FIELDS = [field for field in FIELDS if field.name in NAMES]
_RATES = [f"{count}_per_day" for count in RATED_COUNTS]


def _mutual_share(account: Account) -> float:
    """Sources keep a sample of the lists, so the share is of those collected, and not of the profile's count."""
    edges = account.get("edges", {})
    if "followed_by" not in edges:
        return math.nan
    follows = set(edges.get("follows", ()))
    return ratio(len(follows.intersection(edges["followed_by"])), len(follows))


def _row(account: Account, rates: Sequence[float]) -> list[Any]:
    profile = account.get("profile", {})
    followers, following = profile.get("followers", math.nan), profile.get("following", math.nan)
    found = {
        **{field.name: field.value(profile) for field in _FIELDS},
        **dict(zip(_RATES, rates, strict=True)),
        "posts_per_follower": ratio(profile.get("posts", math.nan), followers),
        "attention_index": ratio(following, following + followers),
        "popularity_index": ratio(followers, following + followers),
        "mutual_share": _mutual_share(account),
        **posting_features(account),
    }
    return list(map(found.get, NAMES))


def _from_accounts(accounts: Sequence[Account]) -> Matrix:
    return np.array(list(map(_row, accounts, ages_and_rates(accounts)[:, 1:].tolist())), np.float32)


def build(options: Mapping[str, Any], runtime: Runtime) -> Block:
    return Block(BlockRecipe({}, NAMES, [sources.split() for sources in _TABLE.values()]), _from_accounts)
