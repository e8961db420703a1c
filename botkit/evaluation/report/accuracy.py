"""Scores against labels. Which accounts count, and every figure, are `eval`'s."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from botkit.evaluation.gathering import Gathered
from botkit.evaluation.groups import ALL, MEAN, outcomes_by_dataset
from botkit.evaluation.metrics import Outcomes
from botkit.evaluation.report import charts
from botkit.evaluation.report.curves import curve_charts

_TOTALS = {ALL: "All accounts", MEAN: "Mean of datasets"}


class Confusion(NamedTuple):
    """Accounts, as a mean over seeds."""

    caught: float
    missed: float
    accused: float
    cleared: float


class Part(NamedTuple):
    """One dataset, or all accounts."""

    name: str
    curves: dict[str, charts.Figure]
    confusions: dict[str, Confusion]


class Row(NamedTuple):
    dataset: str
    is_total: bool
    method: str
    line: charts.Line


class Accuracy(NamedTuple):
    rows: list[Row]
    by_dataset: dict[str, charts.Figure]
    parts: list[Part]
    methods: int
    seeds: int


def accuracy(gathered: Gathered, lines: Sequence[charts.Line]) -> Accuracy:
    """`gathered` has each method once, and `lines` is `eval`'s output for it."""
    colour = charts.colours(contender.method for contender in gathered)
    runs: defaultdict[str, defaultdict[str, list[Outcomes]]] = defaultdict(lambda: defaultdict(list))
    for contender, seeds in gathered.items():
        for verdicts in filter(None, seeds.values()):
            for dataset, outcomes in outcomes_by_dataset(verdicts).items():
                runs[dataset][contender.method].append(outcomes)
    found = {(line["dataset"], line["method"]): line for line in lines}
    datasets = sorted(runs.keys() - {ALL})
    if len(datasets) > 1:
        shown = [*datasets, ALL, MEAN]
    elif datasets and all(found[ALL, name]["n"] == found.get((datasets[0], name), {}).get("n") for name in colour):
        shown = datasets
    else:
        shown = [*datasets, ALL]
    rows = [
        Row(_TOTALS.get(dataset, dataset), dataset in _TOTALS, name, found[dataset, name])
        for dataset in shown
        for name in colour
        if (dataset, name) in found
    ]
    by_method = {name: {row.dataset: row.line for row in rows if row.method == name} for name in colour}
    return Accuracy(
        rows,
        {metric: charts.dot_plot(by_method, metric, colour) for metric in ("auc", "macro_f1") if len(rows) > 1},
        [
            Part(
                _TOTALS.get(dataset, dataset),
                curve_charts(runs[dataset], colour),
                {name: _confusion(seeds) for name, seeds in runs[dataset].items()},
            )
            for dataset in (ALL, *datasets)
            if dataset in shown
        ],
        len(colour),
        max(row.line["seeds"] for row in rows),
    )


def _confusion(seeds: Sequence[Outcomes]) -> Confusion:
    counts = [np.bincount(2 * ~one.is_bot + ~one.flagged, minlength=4) for one in seeds]
    return Confusion(*np.mean(counts, axis=0).tolist())
