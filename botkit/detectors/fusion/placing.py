"""Places accounts in the training graph's DeepWalk space: each at the mean of its neighbours that were in that graph.

An account's own vector is never used. A new account has none, so a test that used it would flatter the model.
"""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from botkit.graphs.graph import Graph, adjacency, degrees
from botkit.streams.features import DEEPWALK, Features, neighbour_hashes
from botkit.streams.rows import Indices

log = logging.getLogger(__name__)

_FILE = "places.npz"


def save_places(features: Features, weights: Path) -> None:
    """The graph block of each linked account, under a hash of who it is. Synthetic ones are in another space."""
    linked = np.flatnonzero((degrees(Graph.of(features).undirected()) > 0) & ~features.rows.synthetic)
    hashes = neighbour_hashes(features.rows.take(linked).identities())
    order = np.argsort(hashes)
    np.savez(weights / _FILE, hashes=hashes[order], values=features.blocks["graph"][linked[order]].astype(np.float16))


class Places:
    def __init__(self, weights: Path) -> None:
        with np.load(weights / _FILE) as arrays:
            self._hashes, self._values = arrays["hashes"], arrays["values"].astype(np.float32)

    def __call__(self, features: Features) -> Features:
        """The table with no trace of its own DeepWalk vectors."""
        size, undirected = len(features), Graph.of(features).undirected()
        rows, others = undirected.nonzero()
        inside = self._known(rows, neighbour_hashes(features.rows.identities())[others])
        outside = self._known(features.outside[0].astype(np.intp), features.outside[1])
        rows, places = np.hstack([inside, outside])
        neighbours = adjacency(size + len(self._hashes), rows, size + places)[:size, size:]
        counts = degrees(neighbours)
        means = neighbours @ self._values / np.where(counts, counts, np.nan).astype(np.float32)[:, None]

        present = degrees(undirected)
        # These are in another graph, whose centralities are on another scale too.
        strangers = (present > 0) & (counts == 0) & ~features.rows.synthetic
        if count := strangers.sum():
            log.info(
                "%s linked accounts have no neighbour that the model knows, so their graph is not used", f"{count:,}"
            )
        # Scored without most of its neighbours, an account would pass for isolated. They lend it their centralities.
        cut_off = np.bincount(outside[0], minlength=size) > present
        is_deepwalk = np.array([name.startswith(DEEPWALK) for name in features.recipe.blocks["graph"].names])
        values = np.where(is_deepwalk | (cut_off | strangers)[:, None], means, features.blocks["graph"])
        return replace(features, blocks={**features.blocks, "graph": values})

    def _known(self, rows: Indices, hashes: NDArray[np.uint64]) -> Indices:
        """[2, pairs]: a row, and the place of a neighbour of it."""
        known = np.isin(hashes, self._hashes)
        return np.stack([rows[known], np.searchsorted(self._hashes, hashes[known])])
