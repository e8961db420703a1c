"""Reduces an embedding to a few dimensions (§3.5). What is fitted is plain arrays."""

from collections.abc import Mapping

import numpy as np

from botkit.detectors.fusion.nearest import memberships, nearest
from botkit.detectors.fusion.settings import Settings
from botkit.detectors.fusion.umap_layout import layout
from botkit.detectors.ranges import min_max
from botkit.features.block import Runtime
from botkit.streams.features import Matrix
from botkit.streams.rows import Indices

Reducer = Mapping[str, Matrix]

# The size of the paper's datasets. Further accounts are projected, as test accounts are, so time stays linear.
_MOST_ANCHORS = 10_000
_FEWEST_ANCHORS = 4
_ROWS_AT_ONCE = 16_384


def _known(vectors: Matrix) -> Indices:
    return np.flatnonzero(~np.isnan(vectors).any(axis=1))


def fit_reducer(vectors: Matrix, train: Indices, settings: Settings, seed: int, runtime: Runtime) -> Reducer:
    """Empty if too few of the training accounts, which come shuffled, have a vector of their own."""
    sample = np.unique(vectors[train[np.isin(train, _known(vectors))][:_MOST_ANCHORS]], axis=0)
    if len(sample) < _FEWEST_ANCHORS:
        return {}
    scale = {"low": sample.min(axis=0), "high": sample.max(axis=0)}
    anchors = min_max(sample, **scale)
    if settings.reducer == "umap":
        return scale | {"anchors": anchors, "layout": layout(anchors, settings, seed, runtime)}
    centred = anchors - anchors.mean(axis=0, dtype=np.float64)
    _, axes = np.linalg.eigh(centred.T @ centred)
    # Beyond the sample's rank, an axis would hold only rounding error.
    kept = axes[:, ::-1][:, : min(settings.dimensions, len(sample) - 1)]
    return scale | {"axes": np.pad(kept, ((0, 0), (0, settings.dimensions - kept.shape[1]))).astype(np.float32)}


def reduced(vectors: Matrix, reducer: Reducer, settings: Settings, jobs: int) -> Matrix:
    """[accounts, dimensions], NaN for an account without a vector."""
    values = np.full((len(vectors), settings.dimensions), np.nan, np.float32)
    known = _known(vectors)
    for start in range(0, len(known) if reducer else 0, _ROWS_AT_ONCE):
        rows = known[start : start + _ROWS_AT_ONCE]
        points = min_max(vectors[rows], reducer["low"], reducer["high"])
        if settings.reducer == "umap":
            values[rows] = _among_anchors(points, reducer, settings.neighbors, jobs)
        else:
            values[rows] = points.astype(np.float64) @ reducer["axes"]
    return values


def _among_anchors(points: Matrix, reducer: Reducer, neighbors: int, jobs: int) -> Matrix:
    """The weighted mean of the nearest anchors' places, which is where UMAP's own `transform` starts from.

    An anchor is placed by the others, so the classifier learns from positions made as a new account's will be.
    """
    found, distances = nearest(points, reducer["anchors"], min(neighbors, len(reducer["anchors"])) - 1, jobs)
    weights = memberships(distances)
    summed = sum(weight[:, None] * reducer["layout"][anchor] for weight, anchor in zip(weights.T, found.T, strict=True))
    return np.asarray(summed / weights.sum(axis=1, keepdims=True), np.float32)
