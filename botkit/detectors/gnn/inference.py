"""Scores accounts from all of their neighbours, a layer at a time, so that memory is bounded and nothing is random."""

import logging

import numpy as np
import torch

from botkit.detectors.gnn.inputs import Layout, views
from botkit.detectors.gnn.neighbourhoods import Neighbourhoods
from botkit.detectors.gnn.network import Network, tensor
from botkit.detectors.method import Detector, Floats
from botkit.graphs.graph import Graph
from botkit.graphs.repeatable import repeatable
from botkit.streams.features import Features, Matrix
from botkit.streams.rows import Indices

log = logging.getLogger(__name__)

_NODES_AT_ONCE = 2**14


def detector(network: Network, layout: Layout) -> Detector:
    learnt = {channel.relation for channel in layout.channels}
    warned: set[frozenset[str]] = set()

    def logits(features: Features, chosen: Indices) -> Floats:
        graph = Graph.of(features)
        if features.edges and (present := frozenset(graph.edges.relations)) not in warned:
            warned.add(present)
            _warn_of_other_relations(learnt, present)
        neighbourhoods = Neighbourhoods(graph, layout.channels)
        distinct, places = np.unique(chosen, return_inverse=True)
        with repeatable(), torch.inference_mode():
            by_view = _logits_by_view(network, layout, features, neighbourhoods, distinct)
        view = views(features, neighbourhoods.counts.sum(axis=0))
        return by_view[places, view[chosen]].astype(np.float64)

    return logits


def _logits_by_view(
    network: Network, layout: Layout, features: Features, neighbourhoods: Neighbourhoods, chosen: Indices
) -> Matrix:
    def inputs(nodes: Indices) -> torch.Tensor:
        return tensor(layout.matrix(features, nodes, neighbourhoods.counts[:, nodes]))

    def parts(nodes: Indices) -> list[Indices]:
        return np.array_split(nodes, len(nodes) // _NODES_AT_ONCE + 1)

    limit = None if network.settings.messages else 0
    # Whose states are needed after each layer, the last first.
    needed = [chosen]
    for _ in range(network.settings.layers):
        reached = np.zeros(len(features), bool)
        for hop in neighbourhoods.in_pieces(needed[-1], limit):
            reached[hop.nodes] = True
        needed.append(np.flatnonzero(reached))
    states = np.zeros((len(features), network.settings.hidden), np.float32)
    for part in parts(needed.pop()):
        states[part] = network.encode(inputs(part)).cpu().numpy()
    for layer, nodes in enumerate(reversed(needed)):
        earlier, states = states, np.zeros(states.shape, np.float32)
        for hop in neighbourhoods.in_pieces(nodes, limit):
            states[hop.nodes[: hop.receivers]] = network.update(layer, tensor(earlier[hop.nodes]), hop).cpu().numpy()
    return np.concatenate([network.classify(inputs(part), tensor(states[part])).cpu() for part in parts(chosen)])


def _warn_of_other_relations(learnt: set[str], present: frozenset[str]) -> None:
    if new := sorted(present - learnt):
        log.warning(
            "no training account had edges of %s, so they carry no messages. The model knows %s",
            ", ".join(new),
            ", ".join(sorted(learnt)),
        )
    if present & learnt and (absent := sorted(learnt - present)):
        log.warning("the model learnt from edges of %s, and this graph has none", ", ".join(absent))
