"""Copies of the training accounts with fields hidden, as other collectors and platforms leave them out."""

from collections.abc import Collection, Sequence

import numpy as np

from botkit.streams.features import Matrix
from botkit.streams.rows import Mask

NOT_IN_API_V2 = frozenset({"profile.likes", "profile.geo_enabled", "profile.default_image"})
# Bluesky and Mastodon.
_NOT_ELSEWHERE = NOT_IN_API_V2 | {"profile.listed", "profile.verified", "profile.location", "profile.url"}
_FIELD_HIDDEN = 0.15
_KIND_HIDDEN = 0.3
_COLUMN_HIDDEN = 0.05


def made_from(fields: Sequence[frozenset[str]], lacking: Collection[str]) -> Mask:
    """The columns that cannot be had without the fields `lacking`."""
    return np.array([not needed.isdisjoint(lacking) for needed in fields])


def with_gaps(matrix: Matrix, fields: Sequence[frozenset[str]], seed: int) -> Matrix:
    """What is hidden never depends on the account, so a gap comes to mean only "unknown"."""
    random, size = np.random.default_rng([seed, 1]), len(matrix)
    every = sorted(frozenset().union(*fields))
    kinds = sorted({field.partition(".")[0] for field in every})
    hidden = random.random(matrix.shape) < _COLUMN_HIDDEN
    for field in every:
        if "." in field:
            hidden[random.random(size) < _FIELD_HIDDEN] |= made_from(fields, [field])
    platform = random.choice(3, size, p=[0.4, 0.35, 0.25])
    for number, lacking in enumerate((NOT_IN_API_V2, _NOT_ELSEWHERE), 1):
        if (columns := made_from(fields, lacking)).any():
            hidden[platform == number] = columns
    for kind in kinds if len(kinds) > 1 else ():
        of_kind = [field for field in every if field.partition(".")[0] == kind]
        hidden[random.random(size) < _KIND_HIDDEN] |= made_from(fields, of_kind)
    return np.where(hidden, np.float32("nan"), matrix)
