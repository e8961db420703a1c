"""What strategies work from. It holds no label, and its nodes are numbered without regard to row order or ids."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import count
from zlib import crc32

import numpy as np
from scipy import sparse

from botkit.graphs.graph import Adjacency
from botkit.graphs.held import Floats
from botkit.graphs.pairs import Pairs, among, distinct, ends_of, pairs_of
from botkit.streams.accounts import Account, Identity
from botkit.streams.rows import Indices, Mask, identity_hashes

MENTIONS = "mentions"
NO_TOPIC = -1


@dataclass(frozen=True, eq=False)
class Clues:
    # The graph to complete.
    known: Adjacency
    # The nodes that statistics and predictors are learnt from.
    learnt: Mask
    # A number for each platform. No edge joins two.
    platform: Indices
    # [2, nodes]: the profiles' following and followers, NaN where unknown.
    counts: Floats
    # A number for each node's main topic.
    topic: Indices
    # [nodes, nodes and then accounts outside the stream]: whom each node has mentioned.
    mentioned: Adjacency
    seed: int
    jobs: int

    def __len__(self) -> int:
        return len(self.learnt)

    def rng(self, purpose: str) -> np.random.Generator:
        """Each purpose has its own, so that no strategy's edges depend on which others run."""
        return np.random.default_rng([self.seed, crc32(purpose.encode())])

    def new(self, pairs: Pairs) -> Pairs:
        """Those that could be a missing edge, sorted."""
        pairs = distinct(pairs)
        sources, targets = ends_of(pairs)
        kept: Pairs = pairs[(self.platform[sources] == self.platform[targets]) & ~among(pairs, pairs_of(self.known))]
        return kept


class MentionCollector:
    """Unlike a graph's edges, mentions count even when they lead outside the stream."""

    def __init__(self) -> None:
        self._numbers: defaultdict[Identity, int] = defaultdict(count().__next__)
        self._named, self._ends = array("i"), array("q", [0])
        self.has_text = False

    def tap(self, accounts: Iterable[Account]) -> Iterator[Account]:
        for account in accounts:
            posts, platform = account.get("posts", ()), account.get("platform", "")
            names = {name for post in posts for name in post.get("mentions", ())}
            names.update(account.get("edges", {}).get(MENTIONS, ()))
            names.discard(account["id"])
            self._named.extend([self._numbers[platform, name] for name in names])
            self._ends.append(len(self._named))
            self.has_text = self.has_text or any(post.get("text", "").strip() for post in posts)
            yield account

    def mentioned(self, rows: Indices, identities: Iterable[Identity]) -> Adjacency:
        """For the nodes that are these `rows` of the stream, and have these `identities`."""
        columns = len(rows) + np.argsort(np.argsort(identity_hashes(self._numbers, "mentions")))
        for node, key in enumerate(identities):
            if key in self._numbers:
                columns[self._numbers[key]] = node
        parts = np.ones(len(self._named), np.float32), columns[np.asarray(self._named)], np.asarray(self._ends)
        shape = len(self._ends) - 1, len(rows) + len(columns)
        return sparse.csr_array(parts, shape)[rows].sorted_indices()
