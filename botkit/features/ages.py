"""An account's age, and its counts per day of that age. Both are measured to `observed_at`, never to today."""

import math

from botkit.streams.accounts import Account
from botkit.streams.times import days_between

RATED_COUNTS = ("posts", "followers", "following", "likes", "listed")


def age_days(account: Account) -> float:
    """At least one day, so that a new account's rates stay finite. NaN if it was observed before it was made."""
    created, observed = account.get("profile", {}).get("created_at"), account.get("observed_at")
    if not (created and observed):
        return math.nan
    days = days_between(created, observed)
    # A date without a time, or a clock in another zone, may be up to a day early.
    return max(days, 1.0) if days >= -1 else math.nan
