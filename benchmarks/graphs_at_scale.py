"""Time and memory of the graph commands on a large graph, with four edges to an account.

python benchmarks/graphs_at_scale.py FOLDER [ACCOUNTS [STEP...]]

Results stay in FOLDER, so that steps can be run one by one, in the order of STEPS.
"""

import contextlib
import shlex
import sys
from pathlib import Path

from measuring import measure

GENERATE = shlex.join([sys.executable, str(Path(__file__).resolve().with_name("planted_graph.py"))])
STEPS = {
    "generate": GENERATE + " {accounts} > accounts.jsonl",
    "graph": "botkit embed accounts.jsonl --with graph --walks 10 -o graph.npz",
    "structure": "botkit embed accounts.jsonl --with profile,structure -o features.npz",
    "rgcn": "botkit gnn features.npz --save rgcn --force -o rgcn.jsonl",
    "rgt": "botkit gnn features.npz --method rgt --save rgt --force -o rgt.jsonl",
    "score": "botkit score accounts.jsonl --model rgcn -o scores.jsonl",
    "graphml": "botkit export accounts.jsonl --scores scores.jsonl --to graphml",
    "edges": "botkit export accounts.jsonl --scores scores.jsonl --to edges",
    "csv": "botkit export accounts.jsonl --scores scores.jsonl --to csv",
}


def main(folder, accounts="1000000", *steps):
    Path(folder).mkdir(exist_ok=True)
    with contextlib.chdir(folder):
        for step in steps or STEPS:
            print(f"{step}: {measure(STEPS[step].replace('{accounts}', accounts))}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
