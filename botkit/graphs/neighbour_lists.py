"""Turns matrices back into the lists of ids that accounts carry."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from botkit.graphs.graph import Adjacency
from botkit.streams.rows import Objects


def neighbour_lists(matrices: Mapping[str, Adjacency], ids: Sequence[str] | Objects) -> Iterator[dict[str, list[str]]]:
    """For each node: the name of each matrix in which it has edges, and the ids that it points at, sorted."""
    names = np.asarray(ids, object)
    lists = {key: (matrix.indptr.tolist(), names[matrix.indices].tolist()) for key, matrix in matrices.items()}
    for node in range(len(names)):
        yield {
            key: sorted(others[starts[node] : starts[node + 1]])
            for key, (starts, others) in lists.items()
            if starts[node] < starts[node + 1]
        }
