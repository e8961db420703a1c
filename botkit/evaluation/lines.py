"""Metrics as the fields of a line of `eval`."""

import math
import warnings
from collections.abc import Mapping, Sequence

import numpy as np

from botkit.detectors.method import Floats
from botkit.evaluation.metrics import METRICS


def _number(value: float) -> float | None:
    return None if math.isnan(value) else round(value, 10)


def named(values: Floats, names: Sequence[str] = METRICS) -> dict[str, float | None]:
    return dict(zip(names, map(_number, values.tolist()), strict=True))


def intervals(values: Mapping[str, float | None], replicates: Floats) -> dict[str, list[float | None] | None]:
    """From [seeds, replicates, metrics]. It is a single run's, so it shows the luck of the sample, not of the seed."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        bounds = np.nanquantile(replicates, [0.025, 0.975], axis=1).mean(axis=1).T.tolist()
    return {
        metric: None if value is None or math.isnan(low) else [_number(low), _number(high)]
        for (metric, value), (low, high) in zip(values.items(), bounds, strict=True)
    }
