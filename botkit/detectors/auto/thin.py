"""Sets aside evidence that is too thin to mean what it meant in training."""

from pathlib import Path

import numpy as np

from botkit.detectors.method import Prepare, Stage, Task
from botkit.features.block import Runtime
from botkit.streams.features import Features

_FILE = "thin.npz"
# A search or a stream catches a post or two of each account, and those look like no whole history.
_FEWEST_POSTS, _ENOUGH_POSTS, _SHARE_OF_USUAL = 3, 10, 1 / 3


def _fit(task: Task, weights: Path) -> None:
    counts = task.features.column("posts_collected")[task.train]
    usual = np.median(counts[counts > 0]) if (counts > 0).any() else 0
    fewest = min(np.clip(usual * _SHARE_OF_USUAL, _FEWEST_POSTS, _ENOUGH_POSTS), usual)
    np.savez(weights / _FILE, fewest_posts=fewest)


def _load(weights: Path, runtime: Runtime) -> Prepare:
    with np.load(weights / _FILE) as arrays:
        fewest_posts = arrays["fewest_posts"]

    def prepare(features: Features) -> Features:
        features = features.without("posts", features.column("posts_collected") < fewest_posts)
        isolated = features.column("degree") == 0
        others = [source for source in features.evidence_sources() if source != "edges"]
        if not (others and isolated.any()):
            return features
        # Every account of a source with an edge list has edges. Having none is no ground for a verdict by itself.
        return features.without("edges", isolated & ~np.any(list(map(features.known, others)), axis=0))

    return prepare


STAGE = Stage(_fit, _load)
