"""The training accounts as `auto` sees them: a full matrix, and the source of each row."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from botkit.detectors.auto.columns import Column, borrowed, numbers, texts
from botkit.detectors.method import Floats, HeldOut, Task
from botkit.detectors.sampling import ranks_within
from botkit.detectors.words import fit_words
from botkit.errors import BotkitError
from botkit.streams.features import Matrix
from botkit.streams.rows import BOT, Indices, Mask, Objects

# A source needs so many of a class to say anything about it.
FEWEST = 20
_FOLDS = 5
_ACCOUNTS_ACROSS_SOURCES = 24_000
_FEWEST_KEPT = 1500
_ACCOUNTS_OF_ONE_SOURCE = 100_000


class Words(NamedTuple):
    """A model of one text. Its logits are centred, so that an unknown text can count as zero."""

    buckets: Matrix
    centre: float
    # For each training account, from a model that never saw its fold.
    held_out: Matrix
    fields: frozenset[str]


class Learnt(NamedTuple):
    # A CatBoost model of the numbers, and of the words' logits too unless they have a say of their own.
    model: Any
    say_of_words: float | None
    held_out: HeldOut


@dataclass(frozen=True)
class Lesson:
    # [accounts, names], with no gaps.
    numbers: Matrix
    names: list[str]
    # What each of them is made from.
    fields: list[frozenset[str]]
    words: dict[str, Words]
    is_bot: Mask
    source: Indices
    fold: Indices
    # Whether there are sources enough to hold one out and still learn both classes.
    spans_sources: bool
    seed: int
    jobs: int


def even_weights(groups: Indices, is_bot: Mask) -> Floats:
    """Bots and humans weigh the same, and so do the groups within each. The mean weight is one."""
    cells = groups * 2 + is_bot
    weights = 1 / np.bincount(cells)[cells]
    even: Floats = weights / np.bincount(is_bot, weights)[is_bot.astype(int)] * len(cells) / 2
    return even


def class_sizes(source: Indices, is_bot: Mask) -> Indices:
    """[sources, 2]: humans, then bots."""
    return np.bincount(source * 2 + is_bot, minlength=2 * (source.max() + 1)).reshape(-1, 2)


def _numbered(datasets: Objects, is_bot: Mask) -> Indices:
    """In order of appearance, so that a dataset's name decides nothing. Those too small to stand alone are one."""
    numbers: dict[str, int] = {}
    source = np.array([numbers.setdefault(name, len(numbers)) for name in datasets])
    small = class_sizes(source, is_bot).max(axis=1) < FEWEST
    return np.unique(np.where(small[source], len(numbers), source), return_inverse=True)[1]


def _can_tell(values: Matrix, is_bot: Mask) -> bool:
    """Whether a column varies, and is known for both classes. If only one has it, there is nothing to compare."""
    known = ~np.isnan(values)
    return bool(known[is_bot].any() and known[~is_bot].any() and np.fmin.reduce(values) < np.fmax.reduce(values))


def _filled(values: Matrix, random: np.random.Generator) -> Matrix:
    """A gap takes another account's value, so that which fields a collector saved says nothing of the label."""
    gaps = np.isnan(values)
    filled = values.astype(np.float32)
    filled[gaps] = random.choice(values[~gaps], gaps.sum())
    return filled


def _completed(columns: dict[str, Column], random: np.random.Generator) -> dict[str, Column]:
    """A missing field is taken whole from one account. Filled column by column, it would stand out as invented."""
    donors = {}
    for owner in sorted({column.owner for column in columns.values()}):
        has = np.any([~np.isnan(column.values) for column in columns.values() if column.owner == owner], axis=0)
        donors[owner] = np.where(has, np.arange(len(has)), random.choice(np.flatnonzero(has), len(has)))
    return borrowed(columns, donors)


def lesson_of(task: Task) -> Lesson:
    rows = task.features.rows
    # It makes its choices on held-out folds or sources, and so needs no validation part of its own.
    chosen = task.train if rows.synthetic.any() else np.r_[task.train, task.val]
    is_bot = rows.label[chosen] == BOT
    source = _numbered(rows.dataset[chosen], is_bot)
    sizes = class_sizes(source, is_bot)
    spans = bool((sizes.min(axis=1) >= FEWEST).sum() >= 2)
    most = max(
        (_ACCOUNTS_ACROSS_SOURCES if spans else _ACCOUNTS_OF_ONE_SOURCE) // int(np.count_nonzero(sizes)), _FEWEST_KEPT
    )
    kept = ranks_within(source * 2 + is_bot) < most
    part, is_bot, source = task.features.take(chosen[kept]), is_bot[kept], source[kept]
    fold = source % _FOLDS if spans else ranks_within(is_bot.astype(int)) % min(_FOLDS, is_bot.sum(), (~is_bot).sum())

    columns = {name: one for name, one in numbers(part).items() if _can_tell(one.values, is_bot)}
    random, weights, words = np.random.default_rng(task.seed), even_weights(source, is_bot), {}
    columns = _completed(columns, random)
    for name, origin in (pair for block in part.recipe.blocks.values() for pair in block.texts.items()):
        if fitted := fit_words(texts(part, name), is_bot, fold, weights, sharp=not spans):
            logits = _filled(fitted[1].astype(np.float32), random)
            centre = round(float(np.average(logits, weights=weights)), 6)
            words[name] = Words(fitted[0], centre, logits - np.float32(centre), frozenset([origin]))
    if not columns and not words:
        raise BotkitError("every training account has the same features, so there is nothing to learn")
    return Lesson(
        numbers=np.array([_filled(one.values, random) for one in columns.values()], np.float32)
        .reshape(-1, len(part))
        .T,
        names=list(columns),
        fields=[one.sources for one in columns.values()],
        words=words,
        is_bot=is_bot,
        source=source,
        fold=fold,
        spans_sources=spans and bool(columns),
        seed=task.seed,
        jobs=task.runtime.jobs,
    )
