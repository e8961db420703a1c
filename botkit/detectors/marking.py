"""Holds accounts on disk while `split` decides, then writes each one's part and fold into its line."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from itertools import compress, count
from typing import IO, Any

import numpy as np

from botkit.streams import jsonl
from botkit.streams.accounts import Account
from botkit.streams.rows import UNKNOWN, Mask, Rows, objects

# With the id and `also_in`, all that a split depends on.
_DECIDING = ("platform", "dataset", "label", "split", "fold", "context", "synthetic", "seen")


def spooled(accounts: Iterable[Account], spool: IO[bytes]) -> Rows:
    """Writes the accounts, and gives what decides their split. Few differ in more than the id, so that is held once."""
    numbers: defaultdict[tuple[Any, ...], int] = defaultdict(count().__next__)
    ids, kinds = [], []
    for account in accounts:
        ids.append(account["id"])
        kinds.append(numbers[*map(account.get, _DECIDING), *account.get("also_in", ())])
        spool.write(jsonl.encode(account) + b"\n")
    spool.seek(0)
    samples: list[Any] = [
        {key: value for key, value in zip(_DECIDING, kind, strict=False) if value is not None}
        | {"id": "", "also_in": kind[len(_DECIDING) :]}
        for kind in numbers
    ]
    return replace(Rows.of(samples).take(np.array(kinds, np.intp)), id=objects(ids))


def marked(lines: Iterable[bytes], before: Rows, after: Rows, kept: Mask) -> Iterator[bytes]:
    """The kept lines, which hold the parts and folds of `before`, with those of `after`."""
    unmarked = (before.split == "") & (before.fold == UNKNOWN)
    changed = (before.split != after.split) | (before.fold != after.fold)
    columns = (column.tolist() for column in (unmarked, changed, after.split, after.fold))
    for line, is_unmarked, is_changed, part, fold in compress(zip(lines, *columns, strict=True), kept.tolist()):
        if is_unmarked:
            yield line[:-2] + _ending(part, fold)
        else:
            yield _with_marks(jsonl.decode(line), part, fold) if is_changed else line


def _with_marks(account: dict[str, Any], part: str, fold: int) -> bytes:
    for key, value, unknown in (("split", part, ""), ("fold", fold, UNKNOWN)):
        if value == unknown:
            account.pop(key, None)
        else:
            account[key] = value
    return jsonl.encode(account) + b"\n"


@cache
def _ending(part: str, fold: int) -> bytes:
    """What follows the last field of a line that had neither."""
    return _with_marks({"id": ""}, part, fold).removeprefix(b'{"id":""')
