"""RCMH sampling, then the diffusion generator (§2.2)."""

import logging

import numpy as np
from numpy.random import Generator
from scipy import sparse

from botkit.errors import BotkitError
from botkit.graphs.graph import adjacency, degrees
from botkit.graphs.held import Floats
from botkit.graphs.pairs import Pairs, distinct, ends_of, paired, random_neighbours
from botkit.graphs.singular import products, singular_vectors, unit_rows
from botkit.graphs.synthesis.best_pairs import best_pairs
from botkit.graphs.synthesis.diffusion import Denoiser
from botkit.graphs.synthesis.labelled import Generated, Labelled
from botkit.graphs.synthesis.options import SynthOptions
from botkit.graphs.synthesis.sampling import rcmh_sample
from botkit.graphs.synthesis.targets import Targets, targets_for, templates_for
from botkit.graphs.synthesis.wiring import wire
from botkit.streams.amounts import sample_size
from botkit.streams.features import Matrix
from botkit.streams.rows import BOT, HUMAN, Indices

log = logging.getLogger(__name__)

RANK = 256
_WALKS_PER_EDGE = 3
_MOST_FITTED = 10_000
_NODES_AT_ONCE = 512


def rcmh(real: Labelled, size: int, options: SynthOptions, rng: Generator) -> Generated:
    # One account has no edges to learn from, so 1 is the whole share.
    wanted = sample_size(float(options.sample), len(real))
    nodes = rcmh_sample(real, wanted, rng, weighted=options.uses("importance"), balanced=options.uses("balance"))
    sample = real.take(nodes)
    if not sample.matrix.nnz:
        raise BotkitError(
            f"the {len(sample):,} sampled accounts have no edge among them. Raise --sample, add edges with "
            "`botkit complete-edges`, or use --method chung-lu"
        )
    templates = templates_for(sample.labels, size, rng)
    labels = sample.labels[templates]
    edges = _edges((sample if options.uses("density") else real).density(), size, len(real), options)
    mixing = sample.mixing() if options.uses("mixing") else None
    targets = targets_for(real.degrees()[:, nodes[templates]].astype(float), labels, edges, mixing, rng)

    as_source, as_target = _diffused_embeddings(sample, templates, options.noise, rng)
    candidates = _candidates(sample, templates, targets, rng)
    likeness = products(as_source, as_target, *ends_of(candidates))
    del as_source, as_target
    mutual = np.rint(targets.degrees.min(axis=0) * _mutual_shares(real)[nodes[templates]]).astype(np.intp)
    best, owed = best_pairs(candidates[np.argsort(-likeness, kind="stable")], targets, mutual)
    log.info(
        "sampled %s accounts; %s edges are the best of %s candidate pairs, and %s more make up the quotas at random",
        *map("{:,}".format, (len(sample), len(best), len(candidates), owed.quotas.sum())),
    )
    return Generated(Labelled(adjacency(size, *ends_of(wire(owed, rng, best))), labels), nodes[templates], sample)


def _edges(density: float, size: int, real_size: int, options: SynthOptions) -> float:
    """Eq. 7. It is quadratic, so above the real graph's size it is the mean degree that is kept."""
    if size <= real_size or options.keep_density:
        return density * size**2
    log.info("above %s accounts the mean degree is kept, and not the density (see --keep-density)", f"{real_size:,}")
    return density * real_size * size


def _mutual_shares(real: Labelled) -> Floats:
    """Of the most edges that a node could have both ways, the share that it has."""
    shares: Floats = degrees(real.matrix.multiply(real.matrix.T).tocsr()) / np.maximum(real.degrees().min(axis=0), 1)
    return shares


def _diffused_embeddings(sample: Labelled, templates: Indices, noise: float, rng: Generator) -> list[Matrix]:
    """Each synthetic node as a source and as a target. Only directions are kept: lengths would repeat the degrees."""
    real = np.hstack([unit_rows(vectors) for vectors in singular_vectors(sample.matrix, RANK, rng)])
    sigma = noise * (2 / real.shape[1]) ** 0.5
    made = np.empty((len(templates), real.shape[1]), np.float32)
    for label in (BOT, HUMAN):
        denoiser = Denoiser.fit(real[rng.permutation(np.flatnonzero(sample.labels == label))[:_MOST_FITTED]])
        members = np.flatnonzero(sample.labels[templates] == label)
        for part in np.array_split(members, len(members) // _NODES_AT_ONCE + 1):
            made[part] = denoiser.diffused(real[templates[part]], sigma, rng)
    return [unit_rows(half) for half in np.hsplit(made, 2)]


def _candidates(sample: Labelled, templates: Indices, targets: Targets, rng: Generator) -> Pairs:
    """The pairs worth scoring, in number proportional to the edges.

    A Aᵀ A has the singular vectors of A, so walks that go forward, back and forward again end where the similarity
    matrix is high. Random pairs are added, so that a node whose embedding has moved can find new neighbours.
    """
    size, matrix = len(templates), sample.matrix
    twins = sparse.csr_array((np.ones(size, np.int8), (templates, np.arange(size))), (len(sample), size))
    found = [wire(targets, rng)]
    for label in (BOT, HUMAN):
        sources = np.repeat(np.arange(size), _WALKS_PER_EDGE * targets.degrees[0] * (sample.labels[templates] == label))
        back_to_own_class = (sparse.diags_array(sample.labels == label, dtype=np.float32) @ matrix).T.tocsr()
        reached = templates[sources]
        for step in (matrix, back_to_own_class, matrix):
            reached = random_neighbours(step, reached, rng)
        kept = (degrees(twins)[reached] > 0) & (reached != templates[sources])
        found.append(paired(sources[kept], random_neighbours(twins, reached[kept], rng)))
    return distinct(np.concatenate(found))
