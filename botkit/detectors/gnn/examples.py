"""What the network learns from: batches of accounts with sampled neighbourhoods, and their loss."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from botkit.detectors.gnn.inputs import Layout, View, views
from botkit.detectors.gnn.neighbourhoods import Hop, Neighbourhoods
from botkit.detectors.gnn.network import tensor
from botkit.detectors.gnn.settings import Settings
from botkit.detectors.method import Task
from botkit.graphs.graph import Graph, identity_order
from botkit.streams.rows import BOT, Indices

# From this many nodes, a batch is halved for two cores. In a smaller graph, both halves would reach the same nodes.
HALVED_FROM = 20_000
_CHECKED_ACCOUNTS = 2048
# Targets stop short of certainty. An output that separates the classes would otherwise grow without limit, and the
# one calibration, fitted to it, would flatten the other views' outputs.
_DOUBT = 0.005


class Share(NamedTuple):
    """Some accounts of a batch. The losses of its shares add up to the batch's."""

    hops: list[Hop]
    batch_size: int
    # For dropout, while training. Each share has its own, so that it does not matter which thread draws first.
    rng: np.random.Generator | None


class Examples:
    """The task's graph and inputs, numbered so that the order of the file cannot affect a draw."""

    def __init__(self, task: Task, settings: Settings, layout: Layout) -> None:
        order = identity_order(task.features.rows)
        node_of = np.argsort(order)
        self._settings, self._rng = settings, np.random.default_rng(task.seed)
        self._graph = Neighbourhoods(Graph.of(task.features).subgraph(order), layout.channels)
        self._inputs = layout.matrix(task.features, order, self._graph.counts)
        self._view = views(task.features, self._graph.counts.sum(axis=0)[node_of])[order]
        self._is_bot = task.features.rows.label[order] == BOT
        self._train, val = node_of[task.train], node_of[task.val]
        checked = np.concatenate([val[self._is_bot[val] == bot][: _CHECKED_ACCOUNTS // 2] for bot in (False, True)])
        self._weights = np.zeros((len(order), len(View)), np.float32)
        # Each output learns from every account that has as much, so lacking edges is no evidence either way.
        for view in View:
            self._balance(self._train[self._view[self._train] >= view], view, len(self._train))
        self._balance(checked, self._view[checked], len(checked))
        self.checked = [Share(self._hops(part), len(checked), None) for part in self._parts(checked)]

    def _balance(self, nodes: Indices, view: Indices | View, total: int) -> None:
        is_bot = self._is_bot[nodes].astype(int)
        self._weights[nodes, view] = total / 2 / np.bincount(is_bot)[is_bot]

    def _parts(self, nodes: Indices) -> list[Indices]:
        return np.array_split(nodes, math.ceil(len(nodes) / self._settings.batch_size))

    def _hops(self, nodes: Indices) -> list[Hop]:
        limit = (self._settings.neighbors or None) if self._settings.messages else 0
        return self._graph.sample(nodes, self._settings.layers, limit, self._rng)

    def batches(self) -> Iterator[list[Share]]:
        """How a batch is shared depends on the graph alone, never on the cores, so neither does a sum."""
        shares = 2 if len(self._is_bot) >= HALVED_FROM else 1
        for _ in range(self._settings.epochs):
            for batch in self._parts(self._rng.permutation(self._train)):
                parts = np.array_split(batch, min(shares, len(batch)))
                yield [Share(self._hops(part), len(batch), *self._rng.spawn(1)) for part in parts]

    def loss(self, network: torch.nn.Module, share: Share) -> Tensor:
        """Cross-entropy (MGDIL Eq. 26), with bots and humans weighing the same."""
        hops = share.hops
        nodes = hops[-1].nodes[: hops[-1].receivers]
        logits = network(tensor(self._inputs[hops[0].nodes]), hops, share.rng)
        wanted = tensor(self._is_bot[nodes, None]).float().clamp(_DOUBT, 1 - _DOUBT).expand_as(logits)
        weights = tensor(self._weights[nodes] / np.float32(share.batch_size))
        return torch.nn.functional.binary_cross_entropy_with_logits(logits, wanted, weights, reduction="sum")
