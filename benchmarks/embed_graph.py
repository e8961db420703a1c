"""`embed --with graph` against networkx with the node2vec package, at the same settings, one pass each.

python -m venv ../peer && ../peer/bin/pip install node2vec psutil
python benchmarks/embed_graph.py ../peer/bin/python [ACCOUNTS]
"""

import json
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
from measuring import BOTKIT, measure


def peer(accounts, output):
    import networkx as nx
    from node2vec import Node2Vec

    graph = nx.Graph()
    records = [json.loads(line) for line in Path(accounts).read_text().splitlines()]
    for record in records:
        graph.add_node(record["id"])
        graph.add_edges_from((record["id"], other) for other in record["edges"]["follows"])
    walks = Node2Vec(graph, dimensions=128, walk_length=10, num_walks=100, workers=os.cpu_count(), quiet=True)
    vectors = walks.fit(window=5, min_count=1, epochs=1).wv
    centralities = nx.closeness_centrality(graph), nx.eigenvector_centrality(graph, 1000), nx.clustering(graph)
    rows = [[*vectors[record["id"]], *(values[record["id"]] for values in centralities)] for record in records]
    np.save(output, np.array(rows))


def downstream(matrix, is_bot):
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import cross_val_score
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    models = {
        "logistic": make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)),
        "boosting": HistGradientBoostingClassifier(max_iter=50, max_bins=32, random_state=0),
    }
    return ", ".join(
        f"{name} AUC {cross_val_score(model, matrix, is_bot, scoring='roc_auc').mean():.3f}"
        for name, model in models.items()
    )


def main(peer_python, size="7000"):
    with tempfile.TemporaryDirectory() as folder:
        accounts, ours, theirs = (Path(folder, name) for name in ("accounts.jsonl", "botkit.npz", "peer.npy"))
        generate = [sys.executable, Path(__file__).with_name("planted_graph.py")]
        embed = [BOTKIT, "embed", accounts, "--with", "graph", "-o", ours]
        # The first run after an install compiles the loops.
        for accounts_wanted in ("50", size):
            measure([*generate, accounts_wanted], accounts)
            botkit = measure(embed)
        other = measure([peer_python, __file__, "--peer", accounts, theirs])
        with np.load(ours) as features:
            matrix, is_bot, peer_matrix = features["graph"], features["label"], np.load(theirs)
    print(f"botkit: {botkit}; {downstream(matrix, is_bot)}")
    print(f"networkx and node2vec: {other}; {downstream(peer_matrix, is_bot)}")
    print(f"largest difference in a centrality: {np.abs(matrix - peer_matrix)[:, -3:].max(axis=0)}")
    print(
        f"{other.wall_seconds / botkit.wall_seconds:.1f}x by wall, {other.cpu_seconds / botkit.cpu_seconds:.1f}x by CPU"
    )


if __name__ == "__main__":
    peer(*sys.argv[2:]) if sys.argv[1] == "--peer" else main(*sys.argv[1:])
