"""botkit datasets"""

import sys
from typing import Annotated, Literal

from typer import Argument, echo

from botkit.cli import console
from botkit.cli.options import Mirror
from botkit.cli.pipes import connect
from botkit.errors import UsageError
from botkit.sources.catalogue import DATASETS, HOST, Dataset, dataset_named
from botkit.streams.jsonl import write_records


def run(
    action: Annotated[Literal["list", "get"], Argument(metavar="list|get", help="Show the catalogue, or download.")],
    names: Annotated[list[str] | None, Argument(metavar="[NAME]...", help="Datasets.", show_default=False)] = None,
    mirror: Mirror = None,
) -> None:
    """List the published datasets, or download some and print their paths.

    \b
      botkit datasets list
      botkit unify $(botkit datasets get gilani-2017 botwiki-2019) > accounts.jsonl
    """
    if action == "list":
        _list([dataset_named(name) for name in names or DATASETS])
        return
    if not names:
        raise UsageError("name the datasets to get. `botkit datasets list` shows them")
    from botkit.sources.download import get_datasets

    # Nothing is printed until all are there, so that a failure cannot pass for a shorter list.
    paths = get_datasets(names, mirror, lambda name, size: console.progress(name, size, in_bytes=True))
    with connect([], None) as pipes:
        pipes.output.writelines(bytes(path) + b"\n" for path in paths)


def _address(dataset: Dataset) -> str:
    return dataset.apply_at or dataset.download_at or f"{HOST}/{dataset.name}/{dataset.archive}"


def _access(dataset: Dataset) -> str:
    return "apply" if dataset.apply_at else "by hand" if dataset.download_at else "get"


def _list(datasets: list[Dataset]) -> None:
    if sys.stdout.isatty():
        _show(datasets)
        return
    fields = ("name", "domain", "accounts", "bots", "bytes", "sha256", "credit", "terms")
    with connect([], None) as pipes:
        write_records(
            (
                {field: getattr(dataset, field) for field in fields}
                | {"access": _access(dataset), "url": _address(dataset)}
                for dataset in datasets
            ),
            pipes.output,
        )


def _show(datasets: list[Dataset]) -> None:
    from rich.console import Console
    from rich.table import Column, Table

    numbers = (Column(header, justify="right", no_wrap=True) for header in ("accounts", "bots", "MB"))
    table = Table(Column("dataset", no_wrap=True), *numbers, "terms", "credit", box=None)
    terms = list(dict.fromkeys(dataset.terms for dataset in datasets))
    for dataset in datasets:
        size = f"{dataset.bytes / 1e6:,.2f}" if dataset.bytes else "-"
        note = f"({terms.index(dataset.terms) + 1})"
        table.add_row(dataset.name, f"{dataset.accounts:,}", f"{dataset.bots:,}", size, note, dataset.credit)
    Console().print(table, "")
    for number, text in enumerate(terms, 1):
        echo(f"({number}) {text}")
    for dataset in datasets:
        if not dataset.archive:
            echo(f"{dataset.name}: {'apply' if dataset.apply_at else 'download it'} at {_address(dataset)}")
