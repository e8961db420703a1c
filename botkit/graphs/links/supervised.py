"""The three link predictors that classify a pair's features."""

from collections.abc import Callable
from typing import Any

import numpy as np
from catboost import CatBoostClassifier
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold

from botkit.graphs.completion.clues import Clues
from botkit.graphs.links.lesson import lesson_for
from botkit.graphs.links.topology import Topology
from botkit.graphs.pairs import Pairs
from botkit.streams.features import Matrix
from botkit.streams.rows import Mask

_FOLDS = 3
_FOREST = {"n_estimators": 24, "max_depth": 10, "min_samples_leaf": 5}


def tree_pairs(clues: Clues, top: int | None) -> Pairs:
    """Basic supervision: topology and DeepWalk, in boosted trees."""
    lesson = lesson_for(clues)

    def features(topology: Topology, pairs: Pairs) -> Matrix:
        return np.hstack([topology.features(pairs, rich=False), lesson.embeddings.by_walks(pairs)])

    chance = _fitted(_boosting(clues), features(lesson.rest, lesson.examples), lesson.is_edge)
    return lesson.best(lambda pairs: chance(features(lesson.whole, pairs)), top)


def ensemble_pairs(clues: Clues, top: int | None) -> Pairs:
    """Enhanced supervision: richer topology and community-aware embeddings, in the mean of three tree models."""
    lesson = lesson_for(clues)

    def features(topology: Topology, pairs: Pairs) -> Matrix:
        return np.hstack([topology.features(pairs, rich=True), lesson.embeddings.by_community(pairs)])

    def mean_chance(pairs: Pairs) -> Matrix:
        table = features(lesson.whole, pairs)
        return np.asarray(np.mean([chance(table) for chance in chances], axis=0))

    examples = features(lesson.rest, lesson.examples)
    forests = (kind(random_state=clues.seed, **_FOREST) for kind in (RandomForestClassifier, ExtraTreesClassifier))
    chances = [_fitted(model, examples, lesson.is_edge) for model in (_boosting(clues), *forests)]
    return lesson.best(mean_chance, top)


def stacked_pairs(clues: Clues, top: int | None) -> Pairs:
    """Hybrid integration: a model for each of three embeddings beside topology, and a meta-learner over them."""
    lesson = lesson_for(clues)
    embeddings, is_edge = lesson.embeddings, lesson.is_edge

    def views(topology: Topology, pairs: Pairs) -> list[Matrix]:
        shape = topology.features(pairs, rich=True)
        kinds = (embeddings.by_walks, embeddings.by_factors, embeddings.by_community)
        return [np.hstack([shape, kind(pairs)]) for kind in kinds]

    def stacked_chance(pairs: Pairs) -> Matrix:
        tables = zip(bases, views(lesson.whole, pairs), strict=True)
        return meta(np.column_stack([base(table) for base, table in tables]))

    examples = views(lesson.rest, lesson.examples)
    # The meta-learner must see each model's answers for examples that the model did not learn from.
    held_out = np.empty((len(is_edge), len(examples)), np.float32)
    for train, test in StratifiedKFold(_FOLDS, shuffle=True, random_state=clues.seed).split(is_edge, is_edge):
        for column, table in enumerate(examples):
            held_out[test, column] = _fitted(_boosting(clues), table[train], is_edge[train])(table[test])
    meta = _fitted(LogisticRegression(), held_out, is_edge)
    bases = [_fitted(_boosting(clues), table, is_edge) for table in examples]
    return lesson.best(stacked_chance, top)


def _boosting(clues: Clues) -> Any:
    return CatBoostClassifier(
        iterations=60,
        learning_rate=0.2,
        depth=5,
        border_count=32,
        random_seed=clues.seed,
        thread_count=clues.jobs,
        verbose=0,
        allow_writing_files=False,
    )


def _fitted(model: Any, table: Matrix, is_edge: Mask) -> Callable[[Matrix], Matrix]:
    if (table == table[0]).all():
        return lambda pairs: np.full(len(pairs), is_edge.mean(), np.float32)
    model.fit(table, is_edge.astype(int))
    threads = {"thread_count": model.get_param("thread_count")} if isinstance(model, CatBoostClassifier) else {}
    return lambda pairs: model.predict_proba(pairs, **threads)[:, 1]
