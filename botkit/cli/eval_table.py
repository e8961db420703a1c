"""`eval`'s lines as a table for people to read."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

from botkit.cli.columns import aligned
from botkit.streams.printable import printable

_SHOWN = {"accuracy": "accuracy", "precision": "precision", "recall": "recall", "macro_f1": "macro-F1", "auc": "AUC"}


def _figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}".replace("0.", ".", 1)


def _cells(line: dict[str, Any]) -> list[str]:
    cells = [line["dataset"], f"{line['n']:,}", f"{line['bots']:,}"]
    for metric in _SHOWN:
        spread = line.get("std", {}).get(metric)
        cells.append(_figure(line[metric]) + ("" if spread is None else f" ±{_figure(spread)}"))
    interval = "–".join(map(_figure, line["ci"]["auc"] or [None]))
    return [*cells, interval, _figure(line["baseline"]["accuracy"])]


def as_table(lines: Sequence[dict[str, Any]]) -> str:
    text = []
    for (method, condition), group in groupby(lines, lambda line: (line["method"], line.get("condition"))):
        own = list(group)
        rows = [["dataset", "n", "bots", *_SHOWN.values(), "AUC 95%", "guessing"], *map(_cells, own)]
        pooled = own[-2]
        notes = [condition, pooled["seeds"] > 1 and f"mean ± deviation over {pooled['seeds']} seeds"]
        notes.append(pooled["unscored"] and f"{pooled['unscored']:,} accounts unscored")
        text.append(printable(", ".join(filter(None, [method, *notes]))))
        text += [*aligned(rows), ""]
    return "\n".join([*text, "guessing: the accuracy of always naming the commoner class\n"])
