"""The Chung-Lu model (§2.1): a random graph with given degrees."""

import logging

import numpy as np
from numpy.random import Generator

from botkit.errors import BotkitError
from botkit.graphs.graph import adjacency
from botkit.graphs.held import Floats
from botkit.graphs.pairs import ends_of
from botkit.graphs.synthesis.labelled import Generated, Labelled
from botkit.graphs.synthesis.options import Degrees, SynthOptions
from botkit.graphs.synthesis.targets import targets_for, templates_for
from botkit.graphs.synthesis.wiring import wire
from botkit.streams.rows import BOT, HUMAN

log = logging.getLogger(__name__)

_LACKING = {"attribute": "both a follower and a following count", "non-isolated": "an edge to another training account"}


def chung_lu(real: Labelled, counts: Floats, size: int, options: SynthOptions, rng: Generator) -> Generated:
    """`counts` is [2, real nodes]: the profiles' following and followers, NaN where unknown."""
    variant = options.degrees or _default_degrees(counts, options)
    degrees = counts if variant == "attribute" else real.degrees().astype(float)
    pool = np.flatnonzero(degrees.any(axis=0) if variant == "non-isolated" else ~np.isnan(degrees).any(axis=0))
    for label, name in ((BOT, "bot"), (HUMAN, "human")):
        if label not in real.labels[pool]:
            raise BotkitError(f"no training {name} has {_LACKING[variant]}. Use --degrees network")
    templates = pool[templates_for(real.labels[pool], size, rng, 0.5 if variant == "non-isolated" else None)]
    weights, labels = degrees[:, templates], real.labels[templates]
    if options.uses("scaling"):
        edges = real.matrix.nnz / len(real) * size
    else:
        weights = np.minimum(weights, size - 1)
        edges = weights.sum() / 2
    targets = targets_for(weights, labels, edges, real.mixing() if options.uses("mixing") else None, rng)
    return Generated(Labelled(adjacency(size, *ends_of(wire(targets, rng))), labels), templates, degrees[:, pool])


def _default_degrees(counts: Floats, options: SynthOptions) -> Degrees:
    if not options.uses("scaling"):
        return "network"
    if np.isnan(counts).any(axis=0).mean() < 0.5:
        log.info("scaling the profiles' follower and following counts to the training graph's mean degree")
        return "attribute"
    log.info("most profiles lack follower counts, so degrees come from the training graph")
    return "network"
