"""An account's age, and its counts per day of that age. Both are measured to `observed_at`, never to today."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from botkit.streams.accounts import Account
from botkit.streams.times import days_between

RATED_COUNTS = ("posts", "followers", "following", "likes", "listed")
# With fewer, an account shows no sign of having been used.
FEW_POSTS = 10
_DWARFS_DELAY_DAYS = 365


def _in_doubt(account: Account, days: float) -> bool:
    """The true age is greater by an unknown delay, which may be many times a short one."""
    return account.get("dated_by_creation", False) and days < _DWARFS_DELAY_DAYS


def age_days(account: Account) -> float:
    """At least one day, so that a new account's rates stay finite. NaN where the dates give no sound age."""
    created, observed = account.get("profile", {}).get("created_at"), account.get("observed_at")
    if not (created and observed):
        return math.nan
    days = days_between(created, observed)
    # An unused account may be as new as it seems. It keeps its age, so that it is not taken for a bought follower.
    if _in_doubt(account, days) and account["profile"].get("posts", FEW_POSTS) >= FEW_POSTS:
        return math.nan
    # A date without a time, or a clock in another zone, may be up to a day early.
    return max(days, 1.0) if days >= -1 else math.nan


def ages_and_rates(accounts: Sequence[Account]) -> NDArray[np.float64]:
    """[accounts, 1 + RATED_COUNTS]: the age, then each count per day."""
    ages = np.array([age_days(account) for account in accounts])[:, None]
    counts = np.array(
        [[account.get("profile", {}).get(count) for count in RATED_COUNTS] for account in accounts], float
    )
    counts[list(map(_in_doubt, accounts, ages[:, 0].tolist()))] = math.nan
    return np.hstack([ages, counts / ages])
