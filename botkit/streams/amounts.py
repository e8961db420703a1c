"""`--sample`, which is a number of accounts or a share of them."""

import math

from botkit.errors import UsageError


def check_sample(sample: float) -> None:
    if not 0 < sample < math.inf or (sample > 1 and sample % 1):
        raise UsageError(f"--sample takes a whole number of accounts, or a share between 0 and 1, not {sample:g}")


def sample_size(sample: float, accounts: int) -> int:
    """1 is one account, and 1.0 is all of them."""
    return round(sample * accounts if isinstance(sample, float) and sample <= 1 else sample)
