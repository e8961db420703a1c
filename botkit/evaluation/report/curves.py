"""ROC, precision-recall and calibration curves."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from botkit.detectors.method import Floats
from botkit.evaluation.metrics import Outcomes, calibration_bin
from botkit.evaluation.report import charts

# Points are dropped where a curve moves less than this, which is under a pixel.
RESOLUTION = 1 / 400

# For each method, the outcomes of each seed.
Runs = Mapping[str, Sequence[Outcomes]]


class Curve(NamedTuple):
    x: Floats
    y: Floats
    # What a point says when it is pointed at: its threshold, or its number of accounts.
    note: Floats


def _flagged_from_each_score(outcomes: Outcomes) -> tuple[Floats, Floats, Floats]:
    """Bots and humans at or above each distinct score, and those scores, the highest first."""
    scores, level = np.unique(-outcomes.score, return_inverse=True)
    return np.bincount(level, outcomes.is_bot).cumsum(), np.bincount(level, ~outcomes.is_bot).cumsum(), -scores


def _thinned(curve: Curve) -> Curve:
    travelled = (np.abs(np.diff(curve.x, prepend=0)) + np.abs(np.diff(curve.y, prepend=0))).cumsum() // RESOLUTION
    # Both ends of each stretch stay, so that a corner before a long step is not cut.
    kept = (np.diff(travelled, prepend=-1) > 0) | (np.diff(travelled, append=np.inf) > 1)
    return Curve(*(part[kept] for part in curve))


def roc(outcomes: Outcomes) -> Curve:
    bots, humans, scores = _flagged_from_each_score(outcomes)
    return _thinned(Curve(np.r_[0, humans / humans[-1]], np.r_[0, bots / bots[-1]], np.r_[1, scores]))


def precision_recall(outcomes: Outcomes) -> Curve:
    bots, humans, scores = _flagged_from_each_score(outcomes)
    precision = bots / (bots + humans)
    return _thinned(Curve(np.r_[0, bots / bots[-1]], np.r_[precision[0], precision], np.r_[scores[0], scores]))


def calibration(outcomes: Outcomes) -> Curve:
    """In the bins of `eval`'s calibration error."""
    _, level, accounts = np.unique(calibration_bin(outcomes.score), return_inverse=True, return_counts=True)
    means = (np.bincount(level, values) / accounts for values in (outcomes.score, outcomes.is_bot))
    return Curve(next(means), next(means), accounts.astype(float))


def _traces(
    runs: Runs, colour: Mapping[str, str], curve: Callable[[Outcomes], Curve], hover: str, mode: str, shape: str
) -> list[charts.Trace]:
    return [
        {
            "type": "scatter",
            "mode": mode,
            "name": charts.text(method),
            "legendgroup": str(place),
            "showlegend": not seed,
            **dict(zip(("x", "y", "customdata"), (part.round(4).tolist() for part in curve(outcomes)), strict=True)),
            "line": {"color": colour[method], "width": 2 if len(seeds) == 1 else 1, "shape": shape},
            "hovertemplate": hover,
        }
        for place, (method, seeds) in enumerate(runs.items())
        for seed, outcomes in enumerate(seeds)
    ]


def _at_thresholds(runs: Runs, colour: Mapping[str, str]) -> list[charts.Trace]:
    return [
        {
            "type": "scatter",
            "mode": "markers",
            "name": charts.text(method),
            "legendgroup": str(place),
            "showlegend": False,
            "x": [float(one.flagged[~one.is_bot].mean()) for one in seeds],
            "y": [float(one.flagged[one.is_bot].mean()) for one in seeds],
            "marker": {"color": colour[method], "size": 10},
            "hovertemplate": "flagged %{y:.1%} of bots<br>and %{x:.1%} of humans",
        }
        for place, (method, seeds) in enumerate(runs.items())
    ]


def curve_charts(runs: Runs, colour: Mapping[str, str]) -> dict[str, charts.Figure]:
    """None, unless some run has both bots and humans."""
    runs = {method: [one for one in seeds if 0 < one.is_bot.sum() < len(one.is_bot)] for method, seeds in runs.items()}
    if not (every := [one for seeds in runs.values() for one in seeds]):
        return {}
    share = float(every[0].is_bot.mean())

    def chart(traces: list[charts.Trace], x: str, y: str, *guide: float) -> charts.Figure:
        axes = charts.unit_axis(x), charts.unit_axis(y)
        return charts.figure(traces, *axes, 340, shapes=[charts.guide(*guide)], showlegend=True, dragmode="zoom")

    rates = "from %{customdata:.3f}: %{y:.1%} of bots<br>and %{x:.1%} of humans"
    precision = "from %{customdata:.3f}: precision %{y:.1%},<br>recall %{x:.1%}"
    shares = "%{customdata:,} accounts near %{x:.2f},<br>%{y:.1%} of them bots"
    return {
        "roc": chart(
            _traces(runs, colour, roc, rates, "lines", "linear") + _at_thresholds(runs, colour),
            *("Share of humans flagged", "Share of bots flagged", 0, 0, 1, 1),
        ),
        "precision_recall": chart(
            _traces(runs, colour, precision_recall, precision, "lines", "vh"), "Recall", "Precision", 0, share, 1, share
        ),
        "calibration": chart(
            _traces(runs, colour, calibration, shares, "lines+markers", "linear"),
            *("Mean score", "Share that are bots", 0, 0, 1, 1),
        ),
    }
