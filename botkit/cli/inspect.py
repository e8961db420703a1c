"""botkit inspect"""

from collections.abc import Iterator
from typing import Any

from botkit.cli.columns import aligned
from botkit.cli.options import Inputs, Jobs, Output, RejectsFile, Table
from botkit.cli.pipes import connect
from botkit.cli.runtime import use_one_blas_thread
from botkit.streams.jsonl import write_records
from botkit.streams.printable import printable

_SHARES = ("fields", "relies_on")


def run(
    inputs: Inputs = None, output: Output = None, table: Table = False, jobs: Jobs = None, rejects: RejectsFile = None
) -> None:
    """Describe a stream or a model folder, and flag what would mislead: text on a terminal, else JSON.

    \b
      botkit unify labelled/* | botkit inspect
      botkit inspect model | jq .training
    """
    with connect(inputs, output, rejects) as pipes:
        use_one_blas_thread()

        from botkit.evaluation.inspection.describe import inspect

        described = inspect(inputs or [], pipes.rejects, jobs=jobs)
        if table or pipes.output.isatty():
            pipes.output.write("".join(f"{printable(line)}\n" for line in _lines(described)).encode(errors="replace"))
        else:
            write_records([described], pipes.output)


def _spelt(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(
            f"{key} ({_spelt(inner)})" if isinstance(inner, dict) else f"{key} {_spelt(inner)}"
            for key, inner in value.items()
        )
    if isinstance(value, list):
        return ", ".join(map(_spelt, value))
    return f"{value:,}".removesuffix(".0") if type(value) in (int, float) else str(value)


def _lines(described: dict[str, Any]) -> Iterator[str]:
    for key, value in described.items():
        if not value or key == "flags":
            continue
        if key in _SHARES:
            yield from ("", *aligned([[key, "share"], *([name, f"{share:.1%}"] for name, share in value.items())]), "")
        elif key in ("datasets", "splits", "methods", "training"):
            header = [key, *next(iter(value.values()))]
            yield from ("", *aligned([header, *([name, *map(_spelt, row.values())] for name, row in value.items())]))
        else:
            yield f"{key}: {_spelt(value)}"
    yield from ("", *(f"! {flag}" for flag in described["flags"])) if described["flags"] else ()
