"""The results as Markdown."""

from collections.abc import Iterable, Iterator, Sequence

from suite.cases import CASES, ONCE
from suite.goals import Result, time_ratio, verdicts

_GOAL_COLUMNS = "Case", "Accounts:", "Figure", "At most:", "Input", "Measured:", "Goal"
_COLUMNS = (
    "Case", "Input", "Accounts:", "Seconds:", "CPU seconds:", "MB:", "Growth of time, memory", "API seconds:",
    "API MB:", "Peer", "Time / peer's:",
)  # fmt: skip


def _table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> list[str]:
    """A colon after a column's name puts it to the right."""
    rules = ["--:" if column.endswith(":") else "---" for column in columns]
    return [f"| {' | '.join(row)} |" for row in ([column.rstrip(":") for column in columns], rules, *rows)]


def _seconds(value: float) -> str:
    return f"{value:.2f}" if value < 10 else f"{value:.0f}"


def _cells(result: Result, *keys: str) -> list[str]:
    spelt = {key: f"{result[key]:,.0f}" if key == "peak_mb" else _seconds(result[key]) for key in keys if key in result}
    return [spelt.get(key, "") for key in keys]


def _growth(result: Result, smaller: Result) -> str:
    if not (result and smaller):
        return ""
    time, memory, size = (result[key] / smaller[key] for key in ("wall_seconds", "peak_mb", "size"))
    return f"×{time:.1f}, ×{memory:.1f} for ×{size:g}"


def _rows(results: Sequence[Result]) -> Iterator[list[str]]:
    timed = {(one["case"], one["input"], one["size"], one["through"]): one for one in results if "wall_seconds" in one}
    for name, case in CASES.items():
        for whose in ("generated", "real"):
            smaller: Result = {}
            for size in sorted({key[2] for key in timed if key[:2] == (name, whose)}):
                cli, api = (timed.get((name, whose, size, through), {}) for through in ("cli", "api"))
                peer = cli.get("peer")
                yield [
                    name,
                    *(["", ""] if case.sizes == ONCE else [whose, f"{size:,}"]),
                    *_cells(cli, "wall_seconds", "cpu_seconds", "peak_mb"),
                    _growth(cli, smaller),
                    *_cells(api, "wall_seconds", "peak_mb"),
                    "{}: {} s, {} MB".format(case.peer_name, *_cells(peer, "wall_seconds", "peak_mb")) if peer else "",
                    f"{time_ratio(cli):.2f}" if peer else "",
                ]
                smaller = cli


def markdown(results: Sequence[Result]) -> str:
    lines = [*_table(_GOAL_COLUMNS, verdicts(results)), "", *_table(_COLUMNS, _rows(results)), ""]
    for one in results:
        if "printed" in one:
            lines += [f"Beside {one['case']}:", "", "```", one["printed"], "```", ""]
    for one in results:
        for outcome in {"failed", "skipped"} & one.keys():
            where = "{case}, {input}, {size:,}, {through}".format_map(one)
            lines.append(f"- {outcome.title()}: {where}: {one[outcome]}")
    return "\n".join(lines)
