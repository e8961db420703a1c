"""Gathers the clues from a held stream."""

import logging
from collections.abc import Sequence

import numpy as np

from botkit.errors import UsageError
from botkit.graphs.completion.clues import MENTIONS, NO_TOPIC, Clues, MentionCollector
from botkit.graphs.graph import Graph
from botkit.graphs.held import Held
from botkit.language.topics import TOPICS
from botkit.streams.rows import Indices

log = logging.getLogger(__name__)

_TOPIC_NUMBERS = {name: number for number, name in enumerate(TOPICS)}


def relations_to_complete(graph: Graph, named: Sequence[str], *, strict: bool) -> list[str]:
    """The paper completes who follows whom. Mentions are its evidence, and so no part of that graph."""
    present = graph.observed().edges.relations
    if not named:
        return ["follows"] if "follows" in present else [name for name in present if name != MENTIONS]
    wanted = ["follows" if name == "followed_by" else name for name in named]
    if strict and (missing := [name for name in wanted if name not in present]):
        raise UsageError(f"no edge has the relation {missing[0]}. The input has: {', '.join(present) or 'none'}")
    return [name for name in present if name in wanted]


def clues_from(
    held: Held,
    nodes: Indices,
    relations: Sequence[str],
    mentions: MentionCollector,
    topics: Sequence[Sequence[str]],
    seed: int,
    jobs: int,
) -> Clues:
    """Node i is row `nodes[i]`. `topics` has an entry for every row."""
    rows = held.rows.take(nodes)
    learnt = rows.split == ("train" if (rows.split == "train").any() else "")
    known = held.graph.subgraph(nodes).directed(relations)
    log.info(
        "completing %s edges (%s) between %s accounts, and learning from %s",
        f"{known.nnz:,}",
        ", ".join(relations) or "none is known",
        f"{len(rows):,}",
        "all" if learnt.all() else f"the {learnt.sum():,} of the training part",
    )
    return Clues(
        known=known,
        learnt=learnt,
        platform=np.unique(rows.platform.astype(np.dtypes.StringDType()), return_inverse=True)[1],
        counts=held.counts[:, nodes],
        topic=np.array([_TOPIC_NUMBERS[names[0]] if names else NO_TOPIC for names in topics])[nodes],
        mentioned=mentions.mentioned(nodes, rows.identities()),
        seed=seed,
        jobs=jobs,
    )
