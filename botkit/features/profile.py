"""The `profile` block: the 39 fields of MGDIL's Table 6, with the account's age and rates."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from botkit.features.ages import RATED_COUNTS, ages_and_rates
from botkit.features.block import Block, Runtime
from botkit.language.profile_fields import BIO, MEASURES, Field
from botkit.language.profiles import Profiles
from botkit.streams.accounts import Account
from botkit.streams.characters import Numbers
from botkit.streams.features import BlockRecipe, Matrix


def _columns() -> dict[str, list[str]]:
    columns: dict[str, tuple[str, ...]] = {}
    for field in MEASURES:
        names = [f"{field.name}={category}" for category in field.categories] or [field.name]
        columns |= dict.fromkeys(names, field.sources)
    columns["age_days"] = ("created_at",)
    columns |= {f"{count}_per_day": (count, "created_at") for count in RATED_COUNTS}
    return {name: [f"profile.{key}" for key in keys] for name, keys in columns.items()}


def _values(field: Field, profiles: Profiles) -> Numbers:
    """[accounts], or [categories, accounts]."""
    values = field.values(profiles)
    if not field.categories:
        return values
    return np.where(np.isnan(values), np.nan, values == np.arange(len(field.categories))[:, None])


def _from_accounts(accounts: Sequence[Account]) -> Matrix:
    profiles = Profiles(accounts)
    columns = [*(_values(field, profiles) for field in MEASURES), ages_and_rates(profiles).T]
    return np.ascontiguousarray(np.vstack(columns, dtype=np.float32).T)


def _bios(accounts: Sequence[Account]) -> list[str | None]:
    return [account.get("profile", {}).get("description") for account in accounts]


def build(options: Mapping[str, Any], runtime: Runtime) -> Block:
    columns = _columns()
    recipe = BlockRecipe({}, list(columns), list(columns.values()), {BIO: f"profile.{BIO}"})
    return Block(recipe, _from_accounts, texts={BIO: _bios})
