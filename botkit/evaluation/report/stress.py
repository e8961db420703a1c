"""The curves of `botkit stress`: how each figure falls as features are disturbed."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from botkit.evaluation.groups import ALL
from botkit.evaluation.report import charts
from botkit.evaluation.report.methods import CLEAN

_GRADED = re.compile(r"(?P<kind>noise|camouflage) (?P<level>\d+(?:\.\d+)?(?:e-\d+)?)(?P<percent>%?)")
_DRAWN = ("auc", "macro_f1", "recall")
_KINDS = {
    "noise": ("Noise added to the features", "Noise, as a share of a feature’s range"),
    "camouflage": ("Bots disguised as humans", "Share of bots disguised"),
}


class Stress(NamedTuple):
    # By title, a chart for each metric.
    studies: dict[str, dict[str, charts.Figure]]
    lines: list[charts.Line]


def stress(lines: Sequence[charts.Line]) -> Stress:
    """From `eval`'s lines for all accounts. A condition that has no strength gets a row of a dot plot."""
    pooled = [line for line in lines if line["dataset"] == ALL]
    colour = charts.colours(line["method"] for line in pooled)
    clean = {line["method"]: line for line in pooled if line["condition"] == CLEAN}
    graded: defaultdict[str, dict[str, dict[float, charts.Line]]] = defaultdict(dict)
    others: dict[str, dict[str, charts.Line]] = {}
    for line in pooled:
        method, condition = line["method"], line["condition"]
        if match := _GRADED.fullmatch(condition):
            level = float(match["level"]) / (100 if match["percent"] else 1)
            graded[match["kind"]].setdefault(method, {0: clean[method]} if method in clean else {})[level] = line
        elif condition != CLEAN:
            others.setdefault(method, {CLEAN: clean[method]} if method in clean else {})[condition] = line
    studies = {}
    for kind, by_method in graded.items():
        title, strength = _KINDS[kind]
        studies[title] = {metric: _curves(by_method, metric, strength, colour) for metric in _DRAWN}
    if others:
        studies["Evidence taken away"] = {metric: charts.dot_plot(others, metric, colour) for metric in _DRAWN}
    return Stress(studies, pooled)


def _curves(
    lines: Mapping[str, Mapping[float, charts.Line]], metric: str, strength: str, colour: Mapping[str, str]
) -> charts.Figure:
    traces = []
    for method, by_level in lines.items():
        levels = sorted(by_level)
        own = [by_level[level] for level in levels]
        traces.append(
            {
                "type": "scatter",
                "mode": "lines+markers",
                "name": charts.text(method),
                "x": levels,
                "y": [line[metric] for line in own],
                "error_y": charts.interval_bars(own, metric),
                "line": {"color": colour[method]},
                "hovertemplate": "%{y:.3f} at %{x}",
            }
        )
    return charts.figure(traces, charts.axis(strength, tickformat="~%"), charts.axis(charts.METRIC_NAMES[metric]), 270)
