"""How much of the domain the adversary takes out of the latent representation, on the demo corpus.

    python benchmarks/finetune_adversary.py [--accounts 900] [--seeds 42,43,44] [--fields followers_count,...]

For each seed, two models differ only in --lambda-adv. A new probe then learns the domain from the `llm` block of
accounts that neither model saw, in five folds. --fields shortens the prompts to some slots, to save time.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from botkit.detectors.language_model import learner
from botkit.detectors.training import train
from botkit.detectors.trials import Plan
from botkit.features.block import Runtime
from botkit.features.blocks import build_blocks
from botkit.features.embed import embed
from botkit.language.prompts import RenderOptions
from botkit.language.tuning.options import TuneOptions
from botkit.sources.simulation.corpus import simulate

PROBES = {
    "linear probe": make_pipeline(StandardScaler(), LogisticRegression(max_iter=2000)),
    "tree probe": ExtraTreesClassifier(50, min_samples_leaf=3, random_state=0),
}


def trial(accounts, prompts, seed, weight, runtime):
    """Each probe's accuracy, then the detector's AUC."""
    with tempfile.TemporaryDirectory() as folder:
        model, chosen = Path(folder, "model"), learner("small", prompts, lambda_adv=weight)
        scores = list(train(iter(accounts), chosen, Plan(seeds=[seed]), save=model, runtime=runtime).scores)
        tested = [account for account in accounts if account["split"] == "test"]
        table = embed(tested, build_blocks({"llm": {"model": str(model)}}, runtime))
    found = [cross_val_score(probe, table.blocks["llm"], table.rows.domain).mean() for probe in PROBES.values()]
    return [*found, roc_auc_score([one["label"] == "bot" for one in scores], [one["score"] for one in scores])]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--accounts", type=int, default=900)
    parser.add_argument("--seeds", default="42,43,44")
    parser.add_argument("--fields")
    parser.add_argument("--jobs", type=int, default=1)
    given = parser.parse_args()
    template = given.fields and ", ".join(f"{name.split('_')[0]} {{{name}}}" for name in given.fields.split(","))
    accounts = [account for account in simulate(given.accounts, 42, max_posts=0) if "label" in account]
    for account, part in zip(accounts, np.random.default_rng(0).permutation(len(accounts)) % 15, strict=True):
        account["split"] = "train" if part < 9 else "val" if part == 9 else "test"
    print("| seed | lambda-adv |", " | ".join(PROBES), "| AUC |")
    results = {0.0: [], TuneOptions().lambda_adv: []}
    for seed in map(int, given.seeds.split(",")):
        for weight, rows in results.items():
            rows.append(trial(accounts, RenderOptions("meta", template), seed, weight, Runtime(given.jobs)))
            print(f"| {seed} | {weight} |", " | ".join(f"{value:.3f}" for value in rows[-1]), "|", flush=True)
    for weight, rows in results.items():
        print(f"| mean | {weight} |", " | ".join(f"{value:.3f}" for value in np.mean(rows, axis=0)), "|")


if __name__ == "__main__":
    main()
