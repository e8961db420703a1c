"""Reads what trainers and `score` take: accounts, or a feature file."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain

from botkit.errors import BotkitError, UsageError
from botkit.streams.accounts import Account, accounts_in
from botkit.streams.features import Features
from botkit.streams.inputs import Input, PathLike, open_inputs
from botkit.streams.npz import is_npz, read_features
from botkit.streams.rejects import Rejects
from botkit.streams.scores import is_scores

Examples = Features | Iterable[Account]


def read_examples(
    paths: Sequence[PathLike],
    rejects: Rejects | None = None,
    counted: Callable[[Iterable[Account], str], Iterable[Account]] | None = None,
) -> Examples:
    """JSONL or NPZ, as the content shows, from the files or else from stdin. `counted` may show progress."""
    examples = examples_in(open_inputs(paths), len(paths), rejects)
    return counted(examples, "reading accounts") if counted and not isinstance(examples, Features) else examples


def examples_in(inputs: Iterator[Input], files: int, rejects: Rejects | None) -> Examples:
    first = next(inputs)
    if is_npz(first) and files < 2:
        return read_features(first)
    if is_scores(first):
        raise BotkitError(f"{first.name} holds scores, not accounts. Give the stream that they were made from")
    return accounts_in(map(_jsonl_only, chain([first], inputs)), rejects)


def _jsonl_only(opened: Input) -> Input:
    if is_npz(opened):
        raise UsageError(
            f"{opened.name} is a feature file or an archive. Give a feature file alone; `botkit unify` reads archives"
        )
    return opened
