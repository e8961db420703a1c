"""Trains the network on batches of accounts with sampled neighbourhoods, and stops on the validation loss."""

import math
from collections.abc import Iterator
from copy import deepcopy
from itertools import islice

import numpy as np
import torch
from torch import Tensor
from torch.optim.swa_utils import AveragedModel

from botkit.detectors.gnn.inputs import Layout, View, views
from botkit.detectors.gnn.neighbourhoods import Hop, Neighbourhoods
from botkit.detectors.gnn.network import Network, repeatable, tensor
from botkit.detectors.gnn.settings import Settings
from botkit.detectors.method import Task
from botkit.errors import BotkitError
from botkit.graphs.graph import Graph, identity_order
from botkit.streams.rows import BOT, Indices

# On a large graph progress is slow beside the noise of a check, so checks come further apart, within these bounds.
_CHECKS_IN_AN_EPOCH = 8
_STEPS_BETWEEN_CHECKS = (20, 50)
_CHECKED_ACCOUNTS = 2048
_WEIGHT_DECAY = 0.01
# The model that is checked and kept is a moving average of the weights, which evens out the noise of batches.
_AVERAGE_DECAY = 0.9
# A smaller fall in the validation loss is kept, but does not renew the patience.
_PROGRESS = 0.001
# Targets stop short of certainty. An output that separates the classes would otherwise grow without limit, and the
# one calibration, fitted to it, would flatten the other views' outputs.
_DOUBT = 0.005


class _Examples:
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
        self._checked = [self._hops(part) for part in self._parts(checked)]

    def _balance(self, nodes: Indices, view: Indices | View, total: int) -> None:
        is_bot = self._is_bot[nodes].astype(int)
        self._weights[nodes, view] = total / 2 / np.bincount(is_bot)[is_bot]

    def _parts(self, nodes: Indices) -> list[Indices]:
        return np.array_split(nodes, math.ceil(len(nodes) / self._settings.batch_size))

    def _hops(self, nodes: Indices) -> list[Hop]:
        limit = (self._settings.neighbors or None) if self._settings.messages else 0
        return self._graph.sample(nodes, self._settings.layers, limit, self._rng)

    def batches(self) -> Iterator[list[Hop]]:
        for _ in range(self._settings.epochs):
            yield from map(self._hops, self._parts(self._rng.permutation(self._train)))

    def loss(self, network: torch.nn.Module, hops: list[Hop]) -> Tensor:
        """Cross-entropy (MGDIL Eq. 26), with bots and humans weighing the same."""
        nodes = hops[-1].nodes[: hops[-1].receivers]
        logits = network(tensor(self._inputs[hops[0].nodes]), hops)
        wanted = tensor(self._is_bot[nodes, None]).float().clamp(_DOUBT, 1 - _DOUBT).expand_as(logits)
        weights = tensor(self._weights[nodes])
        return torch.nn.functional.binary_cross_entropy_with_logits(logits, wanted, weights) * len(View)

    @torch.no_grad()
    def validation_loss(self, network: torch.nn.Module) -> float:
        return float(np.mean([self.loss(network, hops).item() for hops in self._checked]))


def fit_network(task: Task, settings: Settings, layout: Layout) -> Network:
    examples = _Examples(task, settings, layout)
    interval = int(np.clip(len(task.train) / settings.batch_size / _CHECKS_IN_AN_EPOCH, *_STEPS_BETWEEN_CHECKS))
    with repeatable(task.seed), task.runtime.progress(f"training {settings.method}, steps", None) as advance:
        network = Network(settings, layout)
        average = AveragedModel(network, avg_fn=lambda mean, now, _: now.lerp(mean, _AVERAGE_DECAY)).eval()
        optimizer = torch.optim.AdamW(
            network.parameters(), settings.learning_rate, weight_decay=_WEIGHT_DECAY, fused=True
        )
        batches, best, lowest, waited = examples.batches(), None, math.inf, 0
        while waited < settings.patience:
            steps = 0
            for hops in islice(batches, interval):
                optimizer.zero_grad()
                torch.autograd.backward(examples.loss(network, hops))
                optimizer.step()
                average.update_parameters(network)
                steps += 1
            if not steps:
                break
            advance(steps)
            loss = examples.validation_loss(average)
            waited = 0 if loss < lowest - _PROGRESS else waited + 1
            if loss < lowest:
                best, lowest = deepcopy(average.module.state_dict()), loss
            if waited and waited % 2 == 0:
                optimizer.param_groups[0]["lr"] /= 2
    if best is None:
        raise BotkitError("training diverged. Lower --learning-rate")
    network.load_state_dict(best)
    return network
