"""The groups of verdicts that `eval` writes a line for."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from botkit.errors import UsageError
from botkit.evaluation.gathering import Verdict
from botkit.evaluation.metrics import Outcomes
from botkit.streams.accounts import value_at
from botkit.streams.scores import Score

ALL, MEAN = "all", "mean"


def _group(value: Any) -> str:
    return (
        "unknown" if value in (None, "", []) else "+".join(map(str, value)) if isinstance(value, list) else str(value)
    )


def regrouped(files: Mapping[str, Iterable[Score]], field: str) -> dict[str, list[Score]]:
    """The scores, with the value of `field` in place of their datasets. A file without it borrows from the others."""
    read = {name: [(record, value_at(record, field)) for record in scores] for name, scores in files.items()}
    having = {name for name, pairs in read.items() if any(value is not None for _, value in pairs)}
    if not having:
        raise UsageError(f"--by {field}: no score has that field. Try domain, platform, evidence or run.fold")
    return {
        name: [record | {"dataset": _group(value) if name in having else "", "also_in": []} for record, value in pairs]
        for name, pairs in read.items()
    }


def by_dataset(verdicts: Iterable[Verdict], by_field: bool = False) -> dict[str, list[Verdict]]:
    groups: defaultdict[str, list[Verdict]] = defaultdict(list)
    for verdict in pooled(list(verdicts)) if by_field else verdicts:
        for name in (verdict.left_out,) if verdict.left_out and not by_field else verdict.datasets:
            groups[name].append(verdict)
    groups.pop("", None)
    return {f"{name} (dataset)" if name in (ALL, MEAN) else name: members for name, members in groups.items()}


def pooled(verdicts: list[Verdict]) -> list[Verdict]:
    """An account in two left-out datasets has two scores. The first dataset by name gives the one that counts."""
    if not any(verdict.left_out for verdict in verdicts[:1]):
        return verdicts
    return list({one.account: one for one in sorted(verdicts, key=lambda one: one.left_out, reverse=True)}.values())


def scored(verdicts: Sequence[Verdict]) -> Outcomes:
    everyone = Outcomes(
        np.array([verdict.label == "bot" for verdict in verdicts], bool),
        np.array([verdict.score for verdict in verdicts], float),
        np.array([verdict.flagged for verdict in verdicts], bool),
    )
    return everyone.take(~np.isnan(everyone.score))


def outcomes_by_dataset(verdicts: list[Verdict]) -> dict[str, Outcomes]:
    """What one run's lines are worked out from: all accounts, then each dataset."""
    return {name: scored(members) for name, members in {ALL: pooled(verdicts), **by_dataset(verdicts)}.items()}
