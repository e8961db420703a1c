"""The parts that charts share. A chart is a Plotly figure as plain data, which the page draws and styles."""

import html
from collections.abc import Iterable, Mapping, Sequence
from itertools import cycle
from typing import Any

from botkit.streams.printable import printable

Figure = dict[str, Any]
Trace = dict[str, Any]
# One of `eval`'s.
Line = Mapping[str, Any]

METRIC_NAMES = {
    "auc": "AUC",
    "macro_f1": "Macro-F1",
    "accuracy": "Accuracy",
    "precision": "Precision",
    "recall": "Recall",
    "false_positive_rate": "Humans flagged",
    "average_precision": "Average precision",
    "ece": "Calibration error",
}

# Each stands out on white and on near-black, so a chart needs no second theme.
ORANGE, BLUE, GREY = "#dd6b2f", "#3a86c8", "#9099a6"
_SERIES = (BLUE, ORANGE, "#1fa07a", "#b565b0", "#c9a015", "#45b8cf", "#d9536f", "#7f78dc", "#86a332", "#a2795a")
_NAME_LENGTH = 48


def text(name: str) -> str:
    """Plotly reads a few HTML tags in any text, links among them."""
    name = printable(name)
    if len(name) > _NAME_LENGTH:
        name = f"{name[: _NAME_LENGTH // 2]}…{name[-_NAME_LENGTH // 2 :]}"
    return html.escape(name, quote=False)


def colours(names: Iterable[str]) -> dict[str, str]:
    return dict(zip(dict.fromkeys(names), cycle(_SERIES)))


def axis(title: str = "", **settings: Any) -> dict[str, Any]:
    return {"title": {"text": title, "standoff": 8}, "automargin": True, "zeroline": False, **settings}


def unit_axis(title: str, **settings: Any) -> dict[str, Any]:
    return axis(title, range=[-0.02, 1.02], **settings)


def rows_axis(names: Sequence[str], **settings: Any) -> dict[str, Any]:
    """Names from the top down, at 0, 1, 2..., so that neither "2019" nor two long names alike are misread."""
    ticks: dict[str, Any] = {"tickvals": list(range(len(names))), "ticktext": [f"{text(name)} " for name in names]}
    return axis(range=[len(names) - 0.5, -0.5], showgrid=False, **ticks, **settings)


def guide(x0: float, y0: float, x1: float, y1: float, **settings: Any) -> dict[str, Any]:
    line = {"color": GREY, "width": 1.5, "dash": "dot"}
    return {"type": "line", "x0": x0, "y0": y0, "x1": x1, "y1": y1, "line": line, **settings}


def figure(traces: Sequence[Trace], x: dict[str, Any], y: dict[str, Any], height: int = 320, **layout: Any) -> Figure:
    shared = {
        "height": height,
        "margin": {"l": 8, "r": 12, "t": 12, "b": 8},
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
        "font": {"family": "system-ui, sans-serif", "size": 12},
        "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom", "traceorder": "normal"},
        "hovermode": "closest",
        "dragmode": False,
    }
    return {"data": list(traces), "layout": shared | {"xaxis": x, "yaxis": y} | layout}


def interval_bars(lines: Sequence[Line], metric: str) -> dict[str, Any]:
    """Error bars for the 95% intervals."""
    spans = [(line[metric] or 0, *(line["ci"][metric] or [line[metric] or 0] * 2)) for line in lines]
    return {
        "array": [high - value for value, _, high in spans],
        "arrayminus": [value - low for value, low, _ in spans],
        "thickness": 1.2,
        "width": 0,
    }


def dot_plot(lines: Mapping[str, Mapping[str, Line]], metric: str, colour: Mapping[str, str]) -> Figure:
    """`lines` is by method, then by row. Each row has a dot and an interval for each method."""
    rows = list(dict.fromkeys(row for own in lines.values() for row in own))
    traces = [
        {
            "type": "scatter",
            "mode": "markers",
            "name": text(method),
            "x": [line[metric] for line in own.values()],
            "y": [rows.index(row) + 0.7 * ((place + 0.5) / len(lines) - 0.5) for row in own],
            "text": list(map(text, own)),
            "error_x": interval_bars(list(own.values()), metric),
            "marker": {"color": colour[method], "size": 8},
            "hovertemplate": "%{text}: %{x:.3f}",
        }
        for place, (method, own) in enumerate(lines.items())
    ]
    return figure(traces, axis(METRIC_NAMES[metric]), rows_axis(rows), 100 + len(rows) * (20 + 8 * len(lines)))
