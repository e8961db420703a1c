"""Each command's work through the Python API. It reads what the command reads, and writes nothing.

python calls.py FUNCTION [ARGUMENT...]

Imports wait until a function runs, as a command's do.
"""

import os
import sys
from collections import deque
from pathlib import Path

from botkit.streams.accounts import read_accounts
from botkit.streams.scores import read_scores


def _drain(results):
    deque(results, maxlen=0)


def datasets():
    from botkit.sources.catalogue import DATASETS

    _drain(DATASETS.values())


def unify(path):
    from botkit.sources.unify import unify

    _drain(unify([path]))


def split(path):
    from botkit.detectors.split import SplitOptions, split

    _drain(split(read_accounts([path]), SplitOptions()))


def summarize(path, max_posts):
    from botkit.language.labelling import Labelling, LabelOptions
    from botkit.language.summarize import summarize, summary_task

    _drain(summarize(read_accounts([path]), Labelling(summary_task(), LabelOptions(max_posts=int(max_posts)))))


def render(path):
    from botkit.language.prompts import RenderOptions
    from botkit.language.render import render

    _drain(render(read_accounts([path]), RenderOptions()))


def complete_edges(path, *strategies):
    from botkit.graphs.completion.complete import complete_edges
    from botkit.graphs.completion.options import CompletionOptions

    with complete_edges(read_accounts([path]), CompletionOptions(strategies)) as completion:
        _drain(completion.accounts)


def synth_graph(path, method):
    from botkit.detectors.fixed_parts import with_fixed_parts
    from botkit.graphs.synthesis.options import SynthOptions
    from botkit.graphs.synthesis.synthesize import synthesize

    with synthesize(read_accounts([path]), SynthOptions(method), lambda rows: with_fixed_parts(rows, 42)) as made:
        _drain(made.accounts)


def embed(path, *blocks):
    from botkit.features.block import Runtime
    from botkit.features.blocks import build_blocks
    from botkit.features.embed import embed

    embed(read_accounts([path]), build_blocks({block: {} for block in blocks}, Runtime()))


def _trained(accounts, learner, folder):
    from botkit.detectors.training import train

    return train(accounts, learner, save=folder).scores


def train(path, folder):
    from botkit.detectors.auto import learner

    _drain(_trained(read_accounts([path]), learner(), folder))


def finetune(path, folder):
    from botkit.detectors.language_model import learner

    _drain(_trained(read_accounts([path]), learner("small", epochs=1), folder))


def fuse(path, folder):
    from botkit.detectors.fusion import learner

    _drain(_trained(read_accounts([path]), learner(text={"max_posts": 2}, reducer="pca"), folder))


def gnn(path, folder):
    from botkit.detectors.gnn import learner

    _drain(_trained(read_accounts([path]), learner(), folder))


def starter(datasets, folder):
    from botkit.detectors.starter import train_starter
    from botkit.sources.starter_data import starter_accounts

    train_starter(starter_accounts(Path(datasets)), Path(folder))


def score(path, model):
    from botkit.detectors.model import Model
    from botkit.detectors.scoring import score

    _drain(score(read_accounts([path]), Model.load(model)))


def stress(path, model):
    from botkit.detectors.model import Model
    from botkit.evaluation.stress import Studies, stress

    _drain(stress(read_accounts([path]), Model.load(model), Studies([0.1], [], [])))


def evaluate(path):
    from botkit.evaluation.evaluate import evaluate

    _drain(evaluate(read_scores([path])))


def report(path):
    from botkit.evaluation.report.page import report

    report(read_scores([path]))


def export(path, to):
    from botkit.evaluation.export import export
    from botkit.features.reading import read_examples

    with Path(os.devnull).open("wb") as file:
        export(read_examples([path]), to, file)


def inspect(path):
    from botkit.evaluation.inspection.describe import inspect

    inspect([path])


def demo(size):
    from botkit.sources.simulation.corpus import simulate

    _drain(simulate(int(size)))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
