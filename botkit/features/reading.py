"""Reads what trainers and `score` take: accounts, or a feature file."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain

from botkit.errors import UsageError
from botkit.streams.accounts import Account, accounts_in
from botkit.streams.features import Features
from botkit.streams.inputs import Input, PathLike, open_inputs
from botkit.streams.npz import is_npz, read_features
from botkit.streams.rejects import Rejects

Examples = Features | Iterable[Account]


def read_examples(
    paths: Sequence[PathLike],
    rejects: Rejects | None = None,
    counted: Callable[[Iterable[Account], str], Iterable[Account]] | None = None,
) -> Examples:
    """JSONL or NPZ, as the content shows, from the files or else from stdin. `counted` may show progress."""
    inputs = open_inputs(paths)
    first = next(inputs)
    if is_npz(first) and len(paths) < 2:
        return read_features(first)
    accounts = accounts_in(map(_jsonl_only, chain([first], inputs)), rejects)
    return counted(accounts, "reading accounts") if counted else accounts


def _jsonl_only(opened: Input) -> Input:
    if is_npz(opened):
        raise UsageError(
            f"{opened.name} is a feature file or an archive. Give a feature file alone; `botkit unify` reads archives"
        )
    return opened
