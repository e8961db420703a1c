"""Writes simulated accounts whose labels show faintly in their profiles and in whom they follow, four edges to each.

python benchmarks/planted_graph.py ACCOUNTS > accounts.jsonl
"""

import json
import sys

import numpy as np

EDGES_PER_ACCOUNT = 4
BOT_SHARE = 0.3
# The chance that an edge is drawn within its source's class. Otherwise it goes to anyone.
WITHIN_CLASS = 0.6
COUNTS = ("followers", "following", "posts", "likes")


def edges(is_bot, rng):
    """Distinct pairs, sorted by source, with heavy-tailed degrees."""
    size, wanted = len(is_bot), EDGES_PER_ACCOUNT * len(is_bot)
    activity, fame = rng.lognormal(0, 1, size), np.minimum(rng.pareto(1.5, size) + 0.3, size / 50)
    drawn = int(1.2 * wanted)
    sources = rng.choice(size, drawn, p=activity / activity.sum())
    targets = rng.choice(size, drawn, p=fame / fame.sum())
    within = rng.random(drawn) < WITHIN_CLASS
    for members in (is_bot, ~is_bot):
        redrawn = within & members[sources]
        targets[redrawn] = rng.choice(size, redrawn.sum(), p=fame * members / fame[members].sum())
    pairs = np.unique((sources * size + targets)[sources != targets])
    return np.divmod(np.sort(rng.permutation(pairs)[:wanted]), size)


def accounts(size):
    rng = np.random.default_rng(0)
    is_bot = rng.random(size) < BOT_SHARE
    counts = rng.lognormal(5 + np.outer(is_bot, [-0.8, 0.6, 0.5, -0.6]), 1.5).astype(int).tolist()
    splits = rng.choice(["train", "val", "test"], size, p=[0.8, 0.1, 0.1]).tolist()
    sources, targets = edges(is_bot, rng)
    firsts, targets = np.searchsorted(sources, np.arange(size + 1)).tolist(), targets.tolist()
    for row, bot in enumerate(is_bot.tolist()):
        yield {
            "id": str(row),
            "label": "bot" if bot else "human",
            "split": splits[row],
            "profile": dict(zip(COUNTS, counts[row], strict=True)),
            "edges": {"follows": list(map(str, targets[firsts[row] : firsts[row + 1]]))},
        }


if __name__ == "__main__":
    print(*map(json.dumps, accounts(int(sys.argv[1]))), sep="\n")
