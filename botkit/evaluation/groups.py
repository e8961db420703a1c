"""The groups of verdicts that `eval` writes a line for."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from typing import Any

import numpy as np

from botkit.errors import UsageError
from botkit.evaluation.metrics import Outcomes
from botkit.evaluation.verdicts import Verdicts, firsts, numbered
from botkit.streams.accounts import value_at
from botkit.streams.rows import BOT, Indices
from botkit.streams.scores import Score

ALL, MEAN = "all", "mean"


def _group(value: Any) -> str:
    return (
        "unknown" if value in (None, "", []) else "+".join(map(str, value)) if isinstance(value, list) else str(value)
    )


def regrouped(files: Mapping[str, Iterable[Score]], field: str) -> dict[str, Iterator[Score]]:
    """The scores, with the value of `field` in place of their datasets. A file without it borrows from the others."""
    peeked = {name: _having(iter(scores), field) for name, scores in files.items()}
    if not any(has for _, has in peeked.values()):
        raise UsageError(f"--by {field}: no score has that field. Try domain, platform, evidence or run.fold")

    def grouped(scores: Iterable[Score], has: bool) -> Iterator[Score]:
        for record in scores:
            yield record | {"dataset": _group(value_at(record, field)) if has else "", "also_in": []}

    return {name: grouped(*found) for name, found in peeked.items()}


def _having(scores: Iterator[Score], field: str) -> tuple[Iterable[Score], bool]:
    """The scores again, and whether any has the field. They are read no further than the first that has."""
    read = []
    for record in scores:
        read.append(record)
        if value_at(record, field) is not None:
            return chain(read, scores), True
    return read, False


def by_dataset(verdicts: Verdicts, by_field: bool = False) -> dict[str, Verdicts]:
    verdicts = pooled(verdicts) if by_field else verdicts
    names = verdicts.datasets.tolist()
    if not by_field and any(left_out := verdicts.left_out.tolist()):
        names = [(target,) if target else own for target, own in zip(left_out, names, strict=True)]
    kinds = numbered(names)
    rows_of_kinds = np.split(np.argsort(kinds, kind="stable"), np.bincount(kinds).cumsum()[:-1])
    groups: defaultdict[str, list[Indices]] = defaultdict(list)
    for first, rows in zip(firsts(kinds), rows_of_kinds, strict=False):
        for name in filter(None, dict.fromkeys(names[first])):
            groups[f"{name} (dataset)" if name in (ALL, MEAN) else name].append(rows)
    return {name: verdicts.take(np.sort(np.concatenate(rows))) for name, rows in groups.items()}


def pooled(verdicts: Verdicts) -> Verdicts:
    """An account in two left-out datasets has two scores. The first dataset by name gives the one that counts."""
    if not any(verdicts.left_out[:1]):
        return verdicts
    rows = sorted(range(len(verdicts)), key=verdicts.left_out.tolist().__getitem__, reverse=True)
    return verdicts.take(np.array(list(dict(zip(verdicts.account[rows].tolist(), rows, strict=True)).values())))


def scored(verdicts: Verdicts) -> Outcomes:
    return Outcomes(verdicts.label == BOT, verdicts.score, verdicts.flagged).take(~np.isnan(verdicts.score))


def outcomes_by_dataset(verdicts: Verdicts) -> dict[str, Outcomes]:
    """What one run's lines are worked out from: all accounts, then each dataset."""
    return {name: scored(members) for name, members in {ALL: pooled(verdicts), **by_dataset(verdicts)}.items()}
