"""Puts columns on one scale, for the classifiers that add or compare them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from botkit.detectors.method import Floats
from botkit.streams.features import Matrix


def _compressed(matrix: Matrix) -> Floats:
    """Counts span many orders of magnitude, and the largest would drown the rest."""
    return np.copysign(np.log1p(np.abs(matrix), dtype=np.float64), matrix)


def fit_scale(matrix: Matrix) -> dict[str, Any]:
    compressed = _compressed(matrix)
    return {"centre": compressed.mean(axis=0), "spread": np.maximum(compressed.std(axis=0), 1e-6)}


def scaled(matrix: Matrix, scale: Mapping[str, Any]) -> Floats:
    # A flag that was nearly constant in training must not swamp the others when it does change.
    standard: Floats = np.clip((_compressed(matrix) - scale["centre"]) / scale["spread"], -8, 8)
    return standard
