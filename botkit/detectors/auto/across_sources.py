"""`auto` on several sources: a panel of experts judges, and one small model learns to repeat its verdicts.

That model is quick, and it learns what the panel would most likely say of an account that lacks some fields.
"""

from typing import Any

import numpy as np

from botkit.detectors.auto.columns import Column, with_ratios
from botkit.detectors.auto.gaps import with_gaps
from botkit.detectors.auto.lesson import FEWEST, Lesson, class_sizes, even_weights
from botkit.detectors.auto.panel import MEMBERS, opinions
from botkit.detectors.classifiers.boosting import new_catboost
from botkit.detectors.method import HeldOut
from botkit.streams.features import Matrix

# Words differ more between sources than numbers do.
_SAY_OF_WORDS = 0.15
_FROM_ANOTHER = 0.4
_STUDENT = {"loss_function": "RMSE", "iterations": 400, "learning_rate": 0.12, "border_count": 48, "rsm": 0.4}


def _crossed(lesson: Lesson) -> Matrix:
    """Invented accounts, each with some fields of others. They show the student what the panel thinks of new kinds."""
    random, size = np.random.default_rng([lesson.seed, 2]), len(lesson.matrix)
    # A rate goes with its count.
    owners = [min(fields - {"profile.created_at"} or fields) for fields in lesson.fields]
    parent = {
        owner: np.where(random.random(size) < _FROM_ANOTHER, random.permutation(size), np.arange(size))
        for owner in sorted(set(owners))
    }
    names = [*lesson.numeric_names, *(f"words of {text}" for text in lesson.words)]
    crossed = zip(names, lesson.matrix.T, owners, lesson.fields, strict=True)
    columns = with_ratios({name: Column(values[parent[owner]], fields) for name, values, owner, fields in crossed})
    return np.column_stack([columns[name].values for name in names])


def fit_across_sources(lesson: Lesson) -> tuple[Any, HeldOut]:
    says = np.array([member.say for member in MEMBERS])
    invented = _crossed(lesson)
    asked = np.vstack([lesson.matrix, invented])
    worded = _SAY_OF_WORDS * asked[:, len(lesson.numeric_names) :].sum(axis=1)
    of_all, of_outsiders = (says @ logits + worded[: logits.shape[1]] for logits in opinions(lesson, invented))
    student = new_catboost(_STUDENT, lesson.seed, lesson.jobs)
    student.fit(
        np.vstack([asked, with_gaps(lesson.matrix, lesson.fields, lesson.seed)]),
        np.r_[of_all, of_all[: len(lesson.matrix)]],
    )

    # A source of one class is told from others by how it was sampled, which would make the scores too sure.
    mixed = (class_sizes(lesson.source, lesson.is_bot).min(axis=1) >= FEWEST)[lesson.source]
    weights = np.zeros(len(mixed))
    weights[mixed] = even_weights(lesson.source[mixed], lesson.is_bot[mixed])
    return student, HeldOut(of_outsiders, lesson.is_bot, weights, lesson.source, "sources")
