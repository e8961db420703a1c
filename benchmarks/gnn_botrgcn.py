"""`gnn` against a plain full-batch BotRGCN in PyTorch Geometric, on the same features, split and hidden size.

python benchmarks/gnn_botrgcn.py [ACCOUNTS]

botkit is timed to the end of its command, scoring included. The plain model is timed only to its best epoch.
"""

import json
import sys
import tempfile
import time
from pathlib import Path

from measuring import BOTKIT, measure

HIDDEN = 64
EPOCHS = 200
PATIENCE = 20


def plain(path):
    """Prints the wall time, CPU time and validation AUC after each epoch."""
    start = time.perf_counter()
    import numpy as np
    import torch
    from sklearn.metrics import roc_auc_score
    from torch import nn
    from torch_geometric.nn import RGCNConv

    with np.load(path) as file:
        matrix = np.log1p(np.nan_to_num(np.hstack([file["profile"], file["structure"]])))
        train, val = (torch.from_numpy(file["split"] == part) for part in ("train", "val"))
        label, follows = torch.from_numpy(file["label"]).long(), torch.from_numpy(file["edge_index"])
    inputs = torch.from_numpy(matrix[:, matrix.std(axis=0) > 1e-4])
    inputs = (inputs - inputs[train].mean(0)) / inputs[train].std(0)
    ends, kinds = torch.cat([follows, follows.flip(0)], 1), torch.arange(2).repeat_interleave(follows.shape[1])
    torch.manual_seed(0)
    first = nn.Sequential(nn.Linear(inputs.shape[1], HIDDEN), nn.LeakyReLU(), nn.Linear(HIDDEN, HIDDEN), nn.LeakyReLU())
    last = nn.Sequential(nn.Linear(HIDDEN, HIDDEN), nn.LeakyReLU(), nn.Linear(HIDDEN, 2))
    convolution, dropout = RGCNConv(HIDDEN, HIDDEN, 2), nn.Dropout(0.1)
    optimizer = torch.optim.AdamW(nn.ModuleList([first, convolution, last]).parameters(), 0.01, weight_decay=0.05)
    history = []
    # As BotRGCN's own loop does, it validates on the training pass, which saves it a second one.
    while len(history) < EPOCHS and (not history or len(history) - np.argmax(history) <= PATIENCE):
        logits = last(convolution(dropout(convolution(first(inputs), ends, kinds)), ends, kinds))
        optimizer.zero_grad()
        nn.functional.cross_entropy(logits[train], label[train]).backward()
        optimizer.step()
        history.append(roc_auc_score(label[val], logits[val].detach().diff(dim=1)))
        print(json.dumps([time.perf_counter() - start, time.process_time(), history[-1]]), flush=True)


def main(size="100000"):
    with tempfile.TemporaryDirectory() as folder:
        accounts, features, model, epochs = (Path(folder, name) for name in ("accounts", "features", "model", "epochs"))
        measure([sys.executable, Path(__file__).with_name("planted_graph.py"), size], accounts)
        measure([BOTKIT, "embed", accounts, "--with", "profile,structure", "-o", features])
        botkit = measure([BOTKIT, "gnn", features, "--hidden", HIDDEN, "--save", model, "--quiet"])
        auc = json.loads((model / "model.json").read_text())["validation"]["auc"]
        whole = measure([sys.executable, __file__, "--plain", features], epochs)
        history = [json.loads(line) for line in epochs.read_text().splitlines()]
    best = max(history, key=lambda epoch: epoch[2])
    near = next(epoch for epoch in history if epoch[2] >= best[2] - 0.001)
    print(f"botkit: {botkit}; validation AUC {auc:.4f}")
    print(f"plain BotRGCN, {len(history)} epochs: {whole}")
    for name, (wall, cpu, reached) in {"its best": best, "within .001 of its best": near}.items():
        print(f"  {name}, {reached:.4f}, after {wall:.1f} s wall, {cpu:.1f} s CPU")
        print(f"    botkit takes {botkit.wall_seconds / wall:.2f} of that wall, {botkit.cpu_seconds / cpu:.2f} by CPU")


if __name__ == "__main__":
    plain(sys.argv[2]) if sys.argv[1:2] == ["--plain"] else main(*sys.argv[1:])
