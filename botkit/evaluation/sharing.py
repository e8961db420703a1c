"""Keeps the accounts that all methods have, so that they are compared like for like."""

import logging
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from botkit.errors import BotkitError

if TYPE_CHECKING:
    from botkit.evaluation.gathering import Gathered

log = logging.getLogger(__name__)


def keep_shared(gathered: "Gathered") -> None:
    accounts = {
        contender: {seed: frozenset(run.account.tolist()) for seed, run in runs.items()}
        for contender, runs in gathered.items()
    }
    everyone = frozenset().union(*(tested for runs in accounts.values() for tested in runs.values()))
    # A method that splits anew for each seed has other test accounts in each, so it is matched seed by seed.
    splitting = [runs for runs in accounts.values() if len(set(runs.values())) > 1]
    if splitting:
        seeds = [
            seed
            for seed, tested in splitting[0].items()
            if all(
                seed in runs or (runs not in splitting and tested <= next(iter(runs.values())))
                for runs in accounts.values()
            )
        ]
        if dropped := sorted(map(str, {seed for runs in splitting for seed in runs}.difference(seeds))):
            log.info("left out seed %s, whose test accounts not every method has", ", ".join(dropped))
        for contender, runs in gathered.items():
            gathered[contender] = {seed: runs.get(seed, next(iter(runs.values()))) for seed in seeds}
        groups = [[(runs, seed) for runs in gathered.values()] for seed in seeds]
    else:
        groups = [[(runs, seed) for runs in gathered.values() for seed in runs]]
    kept: set[int] = set()
    for group in groups:
        shared = list(set.intersection(*(set(runs[seed].account.tolist()) for runs, seed in group)))
        kept.update(shared)
        for runs, seed in group:
            runs[seed] = runs[seed].take(np.isin(runs[seed].account, shared))
    if not kept:
        raise BotkitError("the methods have no judged account in common. Run them on one split, or evaluate each alone")
    if others := len(everyone) - len(kept):
        log.info(
            "compared on the %s accounts that all methods share; %s others are left out",
            f"{len(kept):,}",
            f"{others:,}",
        )
    _abstain_together(gathered)


def _abstain_together(gathered: "Gathered") -> None:
    """A method that passed over the hard accounts would look better. Those of a stress test are its whole point."""
    plain = [runs for contender, runs in gathered.items() if not contender.condition]
    unscored = [account for runs in plain for run in runs.values() for account in run.account[np.isnan(run.score)]]
    for runs in plain:
        for seed, run in runs.items():
            runs[seed] = replace(run, score=np.where(np.isin(run.account, unscored), np.nan, run.score))
