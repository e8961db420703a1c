"""The training accounts as `auto` sees them: a full matrix, and the source of each row."""

from dataclasses import dataclass

import numpy as np

from botkit.detectors.auto.columns import numbers, texts
from botkit.detectors.method import Floats, Task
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


@dataclass(frozen=True)
class Lesson:
    # [accounts, columns] with no gaps: the numbers, then a held-out logit for each of `words`.
    matrix: Matrix
    numeric_names: list[str]
    words: dict[str, Matrix]
    # What each column is made from.
    fields: list[frozenset[str]]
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


def _filled(values: Matrix, random: np.random.Generator) -> Matrix:
    """A gap takes another account's value, so that which fields a collector saved says nothing of the label."""
    gaps = np.isnan(values)
    filled = values.astype(np.float32)
    filled[gaps] = random.choice(values[~gaps], gaps.sum())
    return filled


def lesson_of(task: Task) -> Lesson:
    rows = task.features.rows
    # It makes its choices on held-out folds or sources, and so needs no validation part of its own.
    chosen = task.train if rows.synthetic.any() else np.r_[task.train, task.val]
    is_bot = rows.label[chosen] == BOT
    source = _numbered(rows.dataset[chosen], is_bot)
    sizes = class_sizes(source, is_bot)
    spans = bool((sizes.min(axis=1) >= FEWEST).sum() >= 2)
    most = max(
        (_ACCOUNTS_ACROSS_SOURCES if spans else _ACCOUNTS_OF_ONE_SOURCE) // np.count_nonzero(sizes), _FEWEST_KEPT
    )
    kept = ranks_within(source * 2 + is_bot) < most
    part, is_bot, source = task.features.take(chosen[kept]), is_bot[kept], source[kept]
    fold = source % _FOLDS if spans else ranks_within(is_bot.astype(int)) % min(_FOLDS, is_bot.sum(), (~is_bot).sum())

    columns = {
        name: one for name, one in numbers(part).items() if np.fmin.reduce(one.values) < np.fmax.reduce(one.values)
    }
    weights = even_weights(source, is_bot)
    words = {name: fitted for name in part.texts if (fitted := fit_words(texts(part, name), is_bot, fold, weights))}
    if not columns and not words:
        raise BotkitError("every training account has the same features, so there is nothing to learn")
    origins = {name: origin for block in part.recipe.blocks.values() for name, origin in block.texts.items()}
    random = np.random.default_rng(task.seed)
    values = [
        *(one.values for one in columns.values()),
        *(held_out.astype(np.float32) for _, held_out in words.values()),
    ]
    return Lesson(
        matrix=np.column_stack([_filled(column, random) for column in values]),
        numeric_names=list(columns),
        words={name: buckets for name, (buckets, _) in words.items()},
        fields=[*(one.sources for one in columns.values()), *(frozenset([origins[name]]) for name in words)],
        is_bot=is_bot,
        source=source,
        fold=fold,
        spans_sources=spans,
        seed=task.seed,
        jobs=task.runtime.jobs,
    )
