"""As much of an account as `EdgeCollector` reads, which is all that a worker sends back for the graph."""

from collections.abc import Mapping, Sequence
from typing import Any, cast

from botkit.graphs.edges import EdgeCollector
from botkit.streams.accounts import Account
from botkit.streams.rows import Rows

_KEYS = ("id", "platform", "edges", "inferred_edges")


def as_node(account: Mapping[str, Any]) -> Account:
    return cast(Account, {key: account[key] for key in _KEYS if key in account})


def nodes_if_linked(batch: Sequence[Account]) -> list[Account]:
    """None of them, unless one lists edges."""
    return list(map(as_node, batch)) if any("edges" in one or "inferred_edges" in one for one in batch) else []


class BatchCollector:
    """Most streams have no edges, so accounts are numbered only once some batch has them."""

    def __init__(self) -> None:
        self._collector = EdgeCollector()
        self._waiting: list[Rows] = []
        self._linked = False

    def add(self, rows: Rows, nodes: list[Account]) -> None:
        """A batch, and what `nodes_if_linked` made of it."""
        if nodes:
            self._linked = True
            self.collected().add(nodes)
        else:
            self._waiting.append(rows)

    def collected(self) -> EdgeCollector:
        if self._linked:
            for rows in self._waiting:
                self._collector.add({"id": name, "platform": platform} for platform, name in rows.identities())
            self._waiting.clear()
        return self._collector
