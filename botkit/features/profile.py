"""The `profile` block: the 39 fields of MGDIL's Table 6, with the account's age and rates."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from botkit.features.ages import RATED_COUNTS, ages_and_rates
from botkit.features.block import Block, Runtime
from botkit.language.profile_fields import FIELDS, Field
from botkit.streams.accounts import Account, Profile
from botkit.streams.features import BlockRecipe, Matrix

_BIO = "description"
_NUMERIC = [field for field in FIELDS if field.name != _BIO]


def _columns() -> dict[str, list[str]]:
    columns: dict[str, tuple[str, ...]] = {}
    for field in _NUMERIC:
        names = [f"{field.name}={category}" for category in field.categories] or [field.name]
        columns |= dict.fromkeys(names, field.sources)
    columns["age_days"] = ("created_at",)
    columns |= {f"{count}_per_day": (count, "created_at") for count in RATED_COUNTS}
    return {name: [f"profile.{key}" for key in keys] for name, keys in columns.items()}


def _values(field: Field, profiles: Sequence[Profile]) -> Matrix:
    found = list(map(field.value, profiles))
    if not field.categories:
        return np.array(found, np.float32)[:, None]
    position: dict[object, int] = {category: index for index, category in enumerate(field.categories)}
    one_hot = np.vstack([np.eye(len(position), dtype=np.float32), np.full(len(position), np.nan, np.float32)])
    return one_hot[[position.get(category, -1) for category in found]]


def _from_accounts(accounts: Sequence[Account]) -> Matrix:
    profiles = [account.get("profile", {}) for account in accounts]
    return np.hstack([*(_values(field, profiles) for field in _NUMERIC), ages_and_rates(accounts)], dtype=np.float32)


def _bio(account: Account) -> str | None:
    return account.get("profile", {}).get("description")


def build(options: Mapping[str, Any], runtime: Runtime) -> Block:
    columns = _columns()
    recipe = BlockRecipe({}, list(columns), list(columns.values()), {_BIO: f"profile.{_BIO}"})
    return Block(recipe, _from_accounts, texts={_BIO: _bio})
