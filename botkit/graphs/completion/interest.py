"""Edges within a topic's community (§2.3.1), for accounts whose own are hidden."""

import numpy as np
from numpy.random import Generator

from botkit.graphs.completion.clues import NO_TOPIC, Clues
from botkit.graphs.completion.options import UnsupportedError
from botkit.graphs.graph import Adjacency, degrees
from botkit.graphs.held import Floats
from botkit.graphs.pairs import Pairs, paired
from botkit.streams.rows import Indices, Mask

# In each direction. It keeps the edges linear in the accounts where a few crawled seeds have thousands each.
_MOST_EACH = 200


def public_accounts(known: Adjacency, learnt: Mask) -> Mask:
    """The training accounts that have an edge, whose habits are taken for those of the hidden ones."""
    public: Mask = learnt & (degrees(known) + degrees(known.T.tocsr()) > 0)
    return public


def interest_pairs(clues: Clues, top: int | None) -> Pairs:
    """An account with no outgoing edge is given some, and so is one with no incoming edge."""
    has_topic = clues.topic != NO_TOPIC
    public = public_accounts(clues.known, clues.learnt) & has_topic
    if not public.any():
        raise UnsupportedError(
            "no training account has both posts with text and an edge, and a topic's degrees are learnt from those"
        )
    rng = clues.rng("interest")
    topic = np.maximum(clues.topic, 0)
    community = np.where(has_topic, clues.platform * (topic.max() + 1) + topic, NO_TOPIC)
    weights = [_weights(counts, topic, public) for counts in clues.counts]
    found = []
    for end, matrix in enumerate((clues.known, clues.known.T.tocsr())):
        expected = _topic_means(degrees(matrix).astype(float), topic, public)[topic] * weights[end]
        owed = np.fmin(np.clip(np.floor(expected + rng.random(len(clues))), 1, _MOST_EACH), clues.counts[end])
        hidden = np.repeat(np.arange(len(clues)), owed.astype(np.intp) * (has_topic & (degrees(matrix) == 0)))
        partners = _partners(hidden, community, weights[1 - end], rng)
        found.append(paired(partners, hidden) if end else paired(hidden, partners))
    return np.concatenate(found)


def _topic_means(values: Floats, topic: Indices, among: Mask) -> Floats:
    """A topic that none of them has takes the mean of all."""
    counts, sums = (np.bincount(topic[among], weights, topic.max() + 1) for weights in (None, values[among]))
    return np.where(counts > 0, sums / np.maximum(counts, 1), sums.sum() / max(counts.sum(), 1))


def _weights(counts: Floats, topic: Indices, public: Mask) -> Floats:
    """A count beside the usual one in its topic, on a log scale, or one celebrity would take every edge."""
    logs = np.log1p(counts)
    usual = _topic_means(logs, topic, public & ~np.isnan(logs))[topic]
    return np.where(np.isnan(logs), 1, np.where(usual > 0, logs / np.maximum(usual, 1e-9), logs > 0))


def _partners(nodes: Indices, community: Indices, weights: Floats, rng: Generator) -> Indices:
    """For each node, another of its community, in proportion to the weights. Where there is none, itself."""
    order = np.argsort(community, kind="stable")
    # Each node owns a run of whole tickets, and a community's runs adjoin.
    tickets = np.ceil(weights * 1000).astype(np.int64)
    reach = np.r_[0, tickets[order].cumsum()]
    first, last = (reach[np.searchsorted(community[order], community[nodes], side)] for side in ("left", "right"))
    others = last - first - tickets[nodes]
    drawn = first + rng.integers(np.maximum(others, 1))
    drawn += tickets[nodes] * (drawn >= reach[np.argsort(order)[nodes]])
    return np.where(others > 0, order[(np.searchsorted(reach, drawn, "right") - 1) % len(order)], nodes)
