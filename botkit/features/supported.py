"""Embeds with those of some blocks that the input supports: what a command does when --with is not given."""

import logging
import tempfile
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import IO

import numpy as np

from botkit.errors import BotkitError
from botkit.features.block import Runtime
from botkit.features.blocks import Wanted, build_blocks
from botkit.features.embed import embed
from botkit.features.text import own_texts
from botkit.streams import jsonl
from botkit.streams.accounts import Account
from botkit.streams.features import Features

log = logging.getLogger(__name__)

# For the blocks that are costly even to start: whether an account has what they are made from.
_FEEDS: dict[str, Callable[[Account], bool]] = {
    "text": lambda account: any(own_texts(account)),
    "graph": lambda account: any(chain(account.get("edges", {}).values(), account.get("inferred_edges", {}).values())),
}


def embed_supported(
    accounts: Iterable[Account], candidates: Wanted, runtime: Runtime, *, with_edges: bool = True
) -> Features:
    """Without the blocks of which no account has a value. The one account that has may be the last in the stream."""
    rest, unfed, read = iter(accounts), _FEEDS.keys() & candidates, 0
    with tempfile.TemporaryFile() as spool:
        while unfed and (account := next(rest, None)):
            jsonl.write_records([account], spool)
            unfed, read = {name for name in unfed if not _FEEDS[name](account)}, read + 1
        spool.seek(0)
        blocks = build_blocks({name: options for name, options in candidates.items() if name not in unfed}, runtime)
        whole = _counted(spool, read, runtime) if unfed else chain(map(jsonl.decode, spool), rest)
        features = embed(whole, blocks, with_edges=with_edges)
    kept = [name for name, values in features.blocks.items() if not np.isnan(values).all()]
    if not kept:
        raise BotkitError(
            f"no account has what {' or '.join(candidates)} is made from. `botkit inspect` shows what the accounts have"
        )
    if len(candidates) > 1:
        lacking = ", ".join(name for name in candidates if name not in kept)
        log.info("embedded %s%s", ", ".join(kept), lacking and f"; the input has nothing for {lacking}")
    return features.only(kept)


def _counted(spool: IO[bytes], total: int, runtime: Runtime) -> Iterator[Account]:
    """The input's own bar ended with the input."""
    with runtime.progress("embedding", total) as advance:
        for line in spool:
            yield jsonl.decode(line)
            advance(1)
