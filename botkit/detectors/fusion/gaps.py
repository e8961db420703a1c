"""Teaches the classifier to judge an account that lacks a modality.

An unknown value becomes the training median. A classifier that never met such gaps reads the medians as facts, and
where most training accounts are bots, it then calls every account without a profile a bot.
"""

from dataclasses import replace

import numpy as np

from botkit.detectors.method import Task
from botkit.streams.features import Features
from botkit.streams.rows import Mask


def _gaps(table: Features) -> Mask:
    """[gaps, columns]: what is lost without one kind of evidence, and with that kind alone."""
    recipes = table.recipe.blocks.values()
    kinds = np.array([sources[0].partition(".")[0] for recipe in recipes for sources in recipe.sources])
    of_kind = kinds == np.unique(kinds)[:, None]
    values = np.hstack(list(table.blocks.values()))
    varies = np.fmin.reduce(values) < np.fmax.reduce(values)
    gaps = np.vstack([of_kind, ~of_kind])
    _, distinct = np.unique(gaps & varies, axis=0, return_index=True)
    gaps = gaps[np.sort(distinct)]
    useful: Mask = gaps[(gaps & varies).any(axis=1) & (~gaps & varies).any(axis=1)]
    return useful


def with_gaps(task: Task) -> Task:
    """The task with one more copy of each training account. The copies take the gaps in turn."""
    gaps, size = _gaps(task.features.take(task.train)), len(task.train)
    if not len(gaps):
        return task
    table = task.features.take(np.r_[task.train, task.train, task.val])
    lost = gaps[np.arange(size) % len(gaps)]
    for values in table.blocks.values():
        of_block, lost = np.hsplit(lost, [values.shape[1]])
        values[size : 2 * size][of_block] = np.nan
    for texts in table.texts.values():
        # The model of words is cross-validated, and a copy would be on both sides of it.
        texts[size : 2 * size] = None
    return replace(task, features=table, train=np.arange(2 * size), val=np.arange(2 * size, len(table)))
