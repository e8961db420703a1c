"""Simulated accounts, and training on them through the Python API."""

from collections import Counter

from botkit.detectors.auto import learner
from botkit.detectors.training import train
from botkit.detectors.trials import Plan
from botkit.features.block import Runtime
from botkit.sources.simulation.corpus import simulate


def corpus(size=300, seed=1):
    return list(simulate(size, seed, max_posts=0))


def trained(accounts, method="logistic", blocks=(), save=None, force=False, jobs=1, policy=None, **plan):
    taught = learner(method, blocks)
    return list(
        train(accounts, taught, Plan(**plan), save=save, force=force, policy=policy, runtime=Runtime(jobs)).scores
    )


def by_id(records, key="score"):
    return {record["id"]: record.get(key) for record in records}


def tally(records, *keys):
    return Counter(tuple(record.get(key) for key in keys) for record in records)
