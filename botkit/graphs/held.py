"""A whole stream, held for a command that must see its graph before it writes an account."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO

import numpy as np
from numpy.typing import NDArray

from botkit.errors import BotkitError
from botkit.graphs.edges import EdgeCollector
from botkit.graphs.graph import Graph
from botkit.streams import jsonl
from botkit.streams.accounts import Account
from botkit.streams.batches import batches
from botkit.streams.rows import Rows

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Held:
    rows: Rows
    graph: Graph
    # [2, rows]: each profile's following and followers, which are its out-degree and in-degree on the whole
    # platform. NaN where unknown.
    counts: Floats
    spool: IO[bytes]

    def accounts(self) -> Iterator[Account]:
        self.spool.seek(0)
        return map(jsonl.decode, self.spool)


@contextmanager
def hold(accounts: Iterable[Account]) -> Iterator[Held]:
    """The accounts themselves wait in a scratch file."""
    with tempfile.TemporaryFile() as spool:
        yield _read(accounts, spool)


def _read(accounts: Iterable[Account], spool: IO[bytes]) -> Held:
    parts, counts, collector = [], [], EdgeCollector()
    for batch in batches(accounts):
        parts.append(Rows.of(batch))
        profiles = [account.get("profile", {}) for account in batch]
        counts.append(np.array([[one.get(key) for one in profiles] for key in ("following", "followers")], float))
        collector.add(batch)
        jsonl.write_records(batch, spool)
    if not parts:
        raise BotkitError("there are no accounts in the input")
    rows = Rows.joined(parts)
    rows.check_distinct()
    return Held(rows, Graph(len(rows), collector.edges()), np.hstack(counts), spool)
