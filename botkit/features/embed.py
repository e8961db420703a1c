"""`embed`: accounts in, a feature table out."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from botkit.errors import BotkitError
from botkit.features.block import Block
from botkit.graphs.edges import EdgeCollector
from botkit.streams.accounts import Account
from botkit.streams.batches import POSTS, batches
from botkit.streams.features import Features, Recipe
from botkit.streams.rows import Rows, objects


def embed(accounts: Iterable[Account], blocks: Mapping[str, Block], *, with_edges: bool = True) -> Features:
    """The whole table. Accounts are dropped batch by batch, so only their features are held."""
    needs_graph = any(block.from_graph for block in blocks.values())
    collector = EdgeCollector() if with_edges or needs_graph else None
    provenance: dict[str, Any] = {}
    parts = []
    for batch in _prepared(accounts, blocks):
        _note_provenance(batch, provenance)
        parts.append(_table(batch, blocks))
        if collector:
            collector.add(batch)
    if not parts:
        raise BotkitError("there are no accounts in the input")
    rows = Rows.joined([part.rows for part in parts])
    edges = collector.edges() if collector else None
    if collector:
        rows.check_distinct()
    values = {
        name: block.from_graph(rows, edges)
        if block.from_graph and edges
        else np.concatenate([part.blocks[name] for part in parts])
        for name, block in blocks.items()
    }
    texts = {name: np.concatenate([part.texts[name] for part in parts]) for name in parts[0].texts}
    features = Features(rows, Recipe(parts[0].recipe.blocks, provenance), values, texts, edges)
    if collector:
        features = replace(features, edges_inside=collector.share_inside())
    return replace(features, outside=collector.outside()) if collector and "graph" in blocks else features


def embed_in_batches(accounts: Iterable[Account], blocks: Mapping[str, Block]) -> Iterator[Features]:
    """A table for each batch, in constant memory. For blocks that do not need the graph."""
    return (_table(batch, blocks) for batch in _prepared(accounts, blocks))


def _prepared(accounts: Iterable[Account], blocks: Mapping[str, Block]) -> Iterator[list[Account]]:
    for block in blocks.values():
        accounts = block.prepare(accounts) if block.prepare else accounts
    return batches(accounts, min((block.batch_posts for block in blocks.values()), default=POSTS))


def _table(batch: Sequence[Account], blocks: Mapping[str, Block]) -> Features:
    return Features(
        Rows.of(batch),
        Recipe({name: block.recipe for name, block in blocks.items()}),
        {name: block.from_accounts(batch) for name, block in blocks.items() if block.from_accounts},
        {name: objects(list(map(text, batch))) for block in blocks.values() for name, text in block.texts.items()},
    )


def _note_provenance(batch: Sequence[Account], provenance: dict[str, Any]) -> None:
    for account in batch:
        for command, noted in account.get("provenance", {}).items():
            if provenance.setdefault(command, noted) != noted:
                raise BotkitError(
                    f"the stream mixes recipes: account {account['id']} went through `{command}` with other options "
                    f"than those before it. Run `botkit {command}` again on the whole stream"
                )
