"""The steps of mgdil.sh that no botkit command does."""

import json
import sys
from hashlib import sha256
from pathlib import Path

from botkit.streams.accounts import read_accounts
from botkit.streams.jsonl import write_records

METRICS = {"accuracy": "accuracy", "macro_f1": "macro-F1", "auc": "AUC"}


def thin(most=None):
    """The labelled accounts, with at most so many to test on."""
    accounts = [account for account in read_accounts([]) if "label" in account]
    tested = [account["id"] for account in accounts if account["split"] == "test"]
    kept = set(sorted(tested, key=lambda name: sha256(name.encode()).digest())[: most and int(most)])
    write_records((one for one in accounts if one["split"] != "test" or one["id"] in kept), sys.stdout.buffer)


def having(key):
    """The accounts that have posts, or edges. None, unless there are both classes to learn from and to test on."""
    accounts = [account for account in read_accounts([]) if key in account]
    if len({(account["split"] == "test", account["label"]) for account in accounts}) == 4:
        write_records(accounts, sys.stdout.buffer)


def table(tested, *rows):
    """Each row is a name, then a file from `botkit eval`. Cells are percentages: mean ± deviation over seeds."""
    datasets = tested.split(",")
    columns = [(dataset, metric) for dataset in ["all"] * (len(datasets) > 1) + datasets for metric in METRICS]

    def cell(line, metric):
        if not line or line[metric] is None:
            return "none"
        return f"{100 * line[metric]:.1f}" + (f" ± {100 * line['std'][metric]:.1f}" if "std" in line else "")

    cells = [["", *(f"{dataset} {METRICS[metric]}" for dataset, metric in columns)], ["---", *["--:"] * len(columns)]]
    baselines = {}
    for name, path in zip(rows[::2], rows[1::2], strict=True):
        lines = {line["dataset"]: line for line in map(json.loads, Path(path).read_text().splitlines())}
        baselines = {dataset: line["baseline"] for dataset, line in lines.items()} | baselines
        cells.append([name, *(cell(lines.get(dataset), metric) for dataset, metric in columns)])
    cells.append(["Always the commoner class", *(cell(baselines.get(dataset), metric) for dataset, metric in columns)])
    sys.stdout.writelines(f"| {' | '.join(row)} |\n" for row in cells if rows)


if __name__ == "__main__":
    {"thin": thin, "having": having, "table": table}[sys.argv[1]](*sys.argv[2:])
