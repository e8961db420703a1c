"""Simulated accounts, and training on them through the Python API."""

from collections import Counter

from botkit.detectors.auto import learner
from botkit.detectors.training import train
from botkit.detectors.trials import Plan
from botkit.features.block import Runtime
from botkit.sources.simulation.corpus import simulate


def corpus(size=300, seed=1):
    return list(simulate(size, seed, max_posts=0))


def trained(accounts, method="logistic", blocks=(), save=None, force=False, **plan):
    examples = accounts if not isinstance(accounts, list) else iter(accounts)
    return list(
        train(examples, learner(method, blocks), Plan(**plan), save=save, force=force, runtime=Runtime(1)).scores
    )


def by_id(records, key="score"):
    return {record["id"]: record.get(key) for record in records}


def tally(records, *keys):
    return Counter(tuple(record.get(key) for key in keys) for record in records)
