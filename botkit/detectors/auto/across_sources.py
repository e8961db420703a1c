"""`auto` on several sources: experts and known signs give a verdict, and one small model learns to repeat it.

That model is quick, and it learns what the panel would most likely say of an account that lacks some fields.
"""

import numpy as np

from botkit.detectors.auto.columns import Column, borrowed
from botkit.detectors.auto.gaps import NOT_IN_API_V2, made_from, with_gaps
from botkit.detectors.auto.lesson import FEWEST, Learnt, Lesson, class_sizes, even_weights
from botkit.detectors.auto.panel import MEMBERS, opinions
from botkit.detectors.auto.signs import strength_of_signs
from botkit.detectors.classifiers.boosting import new_catboost
from botkit.detectors.method import HeldOut
from botkit.streams.features import Matrix

# Words differ more between sources than numbers do.
_SAY_OF_WORDS = 0.18
_FROM_ANOTHER = 0.4
_FEWEST_TREES, _MOST_TREES, _ACCOUNTS_PER_TREE = 150, 600, 40
_STUDENT = {
    "loss_function": "RMSE",
    "learning_rate": 0.15,
    "depth": 7,
    "border_count": 48,
    "rsm": 0.3,
}
# Datasets are gathered to hold many bots, and the accounts that a user scores hold fewer. The threshold is chosen as
# if there were two humans to a bot.
_WEIGHT_OF_BOTS = 0.5


def _crossed(lesson: Lesson) -> Matrix:
    """Invented accounts, each with some fields of others. They show the student what the panel thinks of new kinds."""
    random, size = np.random.default_rng([lesson.seed, 2]), len(lesson.numbers)
    columns = dict(zip(lesson.names, map(Column, lesson.numbers.T, lesson.fields), strict=True))
    donors = {
        owner: np.where(random.random(size) < _FROM_ANOTHER, random.permutation(size), np.arange(size))
        for owner in sorted({column.owner for column in columns.values()})
    }
    return np.column_stack([column.values for column in borrowed(columns, donors).values()])


def fit_across_sources(lesson: Lesson) -> Learnt:
    asked = np.vstack([lesson.numbers, _crossed(lesson)])
    of_all, of_outsiders = opinions(lesson, asked)
    signs = strength_of_signs(lesson, ~lesson.is_bot, asked)
    verdicts = of_all.mean(axis=0) + signs
    copies = with_gaps(asked[::2], lesson.fields, lesson.seed)
    # Without API v1.1's fields, only the members that never used them are heard.
    as_v2 = np.isnan(copies[:, made_from(lesson.fields, NOT_IN_API_V2)]).all(axis=1)
    sparing = of_all[[member.sparing for member in MEMBERS]].mean(axis=0) + signs
    of_copies = np.where(as_v2, sparing[::2], verdicts[::2])
    trees = min(_MOST_TREES, _FEWEST_TREES + len(asked) // _ACCOUNTS_PER_TREE)
    student = new_catboost(_STUDENT | {"iterations": trees}, lesson.seed, lesson.jobs)
    student.fit(np.vstack([asked, copies]), np.r_[verdicts, of_copies])

    # A source of one class is told from others by how it was sampled, which would make the scores too sure.
    mixed = (class_sizes(lesson.source, lesson.is_bot).min(axis=1) >= FEWEST)[lesson.source]
    weights = np.zeros(len(mixed))
    weights[mixed] = even_weights(lesson.source[mixed], lesson.is_bot[mixed])
    weights[lesson.is_bot] *= _WEIGHT_OF_BOTS
    logits = of_outsiders.mean(axis=0) + _SAY_OF_WORDS * sum(words.held_out for words in lesson.words.values())
    for own in (lesson.source == source for source in np.unique(lesson.source)):
        logits[own] += strength_of_signs(lesson, ~lesson.is_bot & ~own, lesson.numbers[own])
    return Learnt(student, _SAY_OF_WORDS, HeldOut(logits, lesson.is_bot, weights, lesson.source, "sources"))
