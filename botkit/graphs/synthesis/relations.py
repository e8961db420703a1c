"""Gives synthetic edges their relations. The generators know only whether one account points at another."""

import numpy as np
from numpy.random import Generator
from scipy import sparse

from botkit.graphs.graph import Graph
from botkit.graphs.pairs import among, paired, pairs_of, random_neighbours
from botkit.graphs.synthesis.labelled import Generated, Labelled
from botkit.streams.features import Edges
from botkit.streams.rows import Indices


def with_relations(generated: Generated, real: Labelled, typed: Graph, rng: Generator) -> Graph:
    """Each edge takes all the relations of one real edge, inferred ones included. `typed` is the real graph.

    That edge is one from the source's template to the target's class, else one between the same classes, else any.
    """
    made = generated.graph
    sources, targets = made.matrix.nonzero()
    real_sources, real_targets = real.matrix.nonzero()
    model = rng.integers(len(real_sources), size=len(sources))
    for origins, real_origins in (
        (made.labels[sources], real.labels[real_sources]),
        (generated.templates[sources], real_sources),
    ):
        kinds, real_kinds = 2 * origins + made.labels[targets], 2 * real_origins + real.labels[real_targets]
        _choose_alike(model, kinds, real_kinds, 2 * len(real), rng)
    models = paired(real_sources, real_targets)[model]
    chosen = [np.flatnonzero(among(models, pairs_of(typed.directed([name])))) for name in typed.edges.relations]
    ends = np.array([sources, targets], np.int64)[:, np.concatenate(chosen)]
    types = np.repeat(np.arange(len(chosen)), list(map(len, chosen)))
    return Graph(len(made), Edges(ends, types, typed.edges.relations))


def _choose_alike(model: Indices, kinds: Indices, real_kinds: Indices, possible: int, rng: Generator) -> None:
    count = len(real_kinds)
    edges_of_kind = sparse.csr_array((np.ones(count, np.int8), (real_kinds, np.arange(count))), (possible, count))
    found = np.diff(edges_of_kind.indptr)[kinds] > 0
    model[found] = random_neighbours(edges_of_kind, kinds[found], rng)
