"""Embedding through the Python API, and a graph whose labels only messages can reveal."""

import numpy as np

from botkit.features.block import Runtime
from botkit.features.blocks import build_blocks
from botkit.features.embed import embed
from botkit.graphs.graph import Graph, adjacency
from botkit.streams.features import Edges


def graph_of(size, sources, targets, relation="follows"):
    ends = np.array(adjacency(size, sources, targets).nonzero(), np.int64)
    return Graph(size, Edges(ends, np.zeros(ends.shape[1], np.int64), [relation]))


def told_by_neighbours(size=400, seed=0, relations=("follows", "replies")):
    """Every labelled account has one edge of each relation, to one loud and one quiet bystander.

    Only which relation leads to the loud one gives the label: degrees and own profiles say nothing.
    """
    rng = np.random.default_rng(seed)
    accounts = []
    for number in range(size):
        ends = [f"{seed}-{kind}-{number}" for kind in ("loud", "quiet")]
        edges = {name: [end] for name, end in zip(relations, ends[:: 1 if number % 2 else -1], strict=True)}
        label = "bot" if number % 2 else "human"
        posts = [int(rng.integers(low, high)) for low, high in [(1, 1000), (5000, 9000), (0, 5)]]
        accounts.append({"id": f"{seed}-{number}", "label": label, "profile": {"posts": posts[0]}, "edges": edges})
        accounts += [
            {"id": end, "context": True, "profile": {"posts": count}, "edges": {}}
            for end, count in zip(ends, posts[1:], strict=True)
        ]
    return accounts


def embedded(accounts, *blocks, **graph_options):
    wanted = {name: {"walks": 5, **graph_options} if name == "graph" else {} for name in blocks}
    return embed(accounts, build_blocks(wanted, Runtime(1)))
