"""Puts columns on one scale, for the classifiers that add or compare them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from botkit.detectors.method import Floats
from botkit.detectors.ranges import signed_log
from botkit.streams.features import Matrix


def fit_scale(matrix: Matrix) -> dict[str, Any]:
    compressed = signed_log(matrix.astype(np.float64))
    return {"centre": compressed.mean(axis=0), "spread": np.maximum(compressed.std(axis=0), 1e-6)}


def scaled(matrix: Matrix, scale: Mapping[str, Any]) -> Floats:
    # A flag that was nearly constant in training must not swamp the others when it does change.
    standard: Floats = np.clip((signed_log(matrix.astype(np.float64)) - scale["centre"]) / scale["spread"], -8, 8)
    return standard
