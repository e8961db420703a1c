"""UMAP's neighbourhoods (Eqs. 11 and 12), found exactly and without umap-learn."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from botkit.detectors.method import Floats
from botkit.streams.features import Matrix
from botkit.streams.rows import Indices

_ROWS_AT_ONCE = 256
# A squared distance below this is rounding error.
_SAME = 1e-7
_BISECTIONS = 40


def nearest(points: Matrix, anchors: Matrix, count: int, jobs: int) -> tuple[Indices, Floats]:
    """The nearest anchors and their distances, each [points, count], nearest first. A point's own copy comes last."""
    # In float32, the rounding of a product depends on its batch enough to reorder neighbours.
    wide = anchors.astype(np.float64)
    norms = (wide**2).sum(axis=1)

    def search(start: int) -> tuple[Indices, Floats]:
        some = points[start : start + _ROWS_AT_ONCE].astype(np.float64)
        squared = -2 * some @ wide.T + norms + (some**2).sum(axis=1)[:, None]
        squared[squared < _SAME] = np.finfo(np.float32).max
        found = np.argpartition(squared, count - 1, axis=1)[:, :count]
        found = np.take_along_axis(found, np.take_along_axis(squared, found, 1).argsort(axis=1), 1)
        return found, np.sqrt(np.take_along_axis(squared, found, 1))

    with ThreadPoolExecutor(jobs) as pool:
        found, distances = zip(*pool.map(search, range(0, len(points), _ROWS_AT_ONCE)), strict=True)
    return np.vstack(found), np.vstack(distances)


def memberships(distances: Floats) -> Floats:
    """Each row's weights, which sum to log2(k). As in UMAP, the point itself counts as one of its k neighbours."""
    beyond = distances - distances[:, :1]
    target = np.log2(distances.shape[1] + 1)
    # Bisects the logarithm of each row's σ.
    log_sigma, step = np.zeros((len(distances), 1)), 16.0
    for _ in range(_BISECTIONS):
        weights: Floats = np.exp(-beyond / np.exp(log_sigma))
        log_sigma += np.where(weights.sum(axis=1, keepdims=True) > target, -step, step)
        step /= 2
    return weights
