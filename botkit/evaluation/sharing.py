"""Keeps the accounts that all methods have, so that they are compared like for like."""

import logging
from typing import TYPE_CHECKING

from botkit.errors import BotkitError

if TYPE_CHECKING:
    from botkit.evaluation.gathering import Gathered

log = logging.getLogger(__name__)


def keep_shared(gathered: "Gathered") -> None:
    accounts = {
        contender: {seed: frozenset(verdict.account for verdict in run) for seed, run in runs.items()}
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
            gathered[contender] = {seed: list(runs.get(seed, next(iter(runs.values())))) for seed in seeds}
        groups = [[runs[seed] for runs in gathered.values()] for seed in seeds]
    else:
        groups = [[run for runs in gathered.values() for run in runs.values()]]
    kept = set()
    for group in groups:
        kept |= (shared := set.intersection(*({verdict.account for verdict in run} for run in group)))
        for run in group:
            run[:] = [verdict for verdict in run if verdict.account in shared]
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
    runs = [run for contender, seeds in gathered.items() if not contender.condition for run in seeds.values()]
    if unscored := {verdict.account for run in runs for verdict in run if verdict.score is None}:
        for run in runs:
            run[:] = [verdict._replace(score=None) if verdict.account in unscored else verdict for verdict in run]
