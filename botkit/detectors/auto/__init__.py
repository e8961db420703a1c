"""`train --method auto`: the detector for accounts from sources that it never saw. docs/detector.md explains it."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from botkit.detectors import tabular
from botkit.detectors.auto.columns import numbers, texts
from botkit.detectors.auto.lesson import lesson_of
from botkit.detectors.classifiers.boosting import CATBOOST, save_catboost
from botkit.detectors.method import Detector, Floats, HeldOut, Learner, Method, Task
from botkit.detectors.words import word_logits
from botkit.features.block import Runtime
from botkit.features.blocks import blocks_named
from botkit.streams.features import Features
from botkit.streams.rows import Indices

AUTO = "auto"
_BLOCKS = ("profile", "activity", "structure", "neighbours")
# Evidence that few accounts have mostly tells which dataset they came from.
_LEAST_SHARE = 0.25
_SETTINGS = "auto.json"
_WORDS = "words.npz"


def learner(method: str = AUTO, blocks: Sequence[str] = ()) -> Learner:
    """What `botkit train --method METHOD --with BLOCKS` fits."""
    if method != AUTO:
        return tabular.learner(method, blocks)
    return Learner(AUTO, AUTO, {}, blocks_named(blocks), blocks_named(_BLOCKS), least_share=_LEAST_SHARE)


def fit(task: Task, weights: Path) -> HeldOut | None:
    from botkit.detectors.auto.across_sources import fit_across_sources
    from botkit.detectors.auto.one_source import fit_one_source

    lesson = lesson_of(task)
    model, held_out = fit_across_sources(lesson) if lesson.spans_sources else fit_one_source(lesson)
    save_catboost(model, weights)
    np.savez_compressed(weights / _WORDS, *lesson.words.values())
    (weights / _SETTINGS).write_text(json.dumps({"columns": lesson.numeric_names, "texts": list(lesson.words)}))
    # Synthetic accounts never calibrate, so the validation part does.
    return None if task.features.rows.synthetic.any() else held_out


def load(weights: Path, runtime: Runtime) -> Detector:
    settings, classify = json.loads((weights / _SETTINGS).read_bytes()), CATBOOST.load(weights, runtime.jobs)
    with np.load(weights / _WORDS) as arrays:
        words = dict(zip(settings["texts"], arrays.values(), strict=True))

    def logits(features: Features, chosen: Indices) -> Floats:
        part = features.take(chosen)
        columns = numbers(part)
        worded = [word_logits(texts(part, name), buckets) for name, buckets in words.items()]
        matrix = np.array([*(columns[name].values for name in settings["columns"]), *worded], np.float32)
        return classify(matrix.T)

    return logits


METHOD = Method(fit, load)
