"""Turns a detector's logits into probabilities, and chooses the threshold. Both use held-out accounts only."""

from typing import Self

import msgspec
import numpy as np

from botkit.detectors.method import Floats
from botkit.streams.rows import Mask

# Scores are rounded, so that the last bits of a sum, which depend on batching, never show.
DECIMALS = 6
_SMALLEST_SLOPE = 1e-3


def sigmoid(logits: Floats) -> Floats:
    return np.exp(-np.logaddexp(0, -logits))


class Calibration(msgspec.Struct, frozen=True):
    """Platt scaling to a world where bots and humans are equally common."""

    slope: float
    intercept: float

    @classmethod
    def fit(cls, logits: Floats, is_bot: Mask, weights: Floats | None = None) -> Self:
        from scipy.optimize import minimize

        counts = np.where(is_bot, is_bot.sum(), (~is_bot).sum())
        # Platt's softened targets keep a small, separable sample from giving certainty.
        targets = np.where(is_bot, counts + 1, 1) / (counts + 2)
        weights = np.ones(len(logits)) if weights is None else weights
        shares = weights / np.bincount(is_bot, weights)[is_bot.astype(int)]
        centre, spread = logits.mean(), logits.std() or 1.0
        design = np.column_stack([(logits - centre) / spread, np.ones(len(logits))])

        def loss(line: Floats) -> tuple[float, Floats]:
            fitted = design @ line
            losses = np.logaddexp(0, fitted) - targets * fitted
            return float(losses @ shares), design.T @ ((sigmoid(fitted) - targets) * shares)

        # The slope stays positive: calibration may flatten a useless detector's scores, but never reverse them.
        slope, intercept = minimize(loss, [1.0, 0.0], jac=True, bounds=[(_SMALLEST_SLOPE, None), (None, None)]).x
        return cls(round(float(slope / spread), 9), round(float(intercept - slope * centre / spread), 9))

    def scores(self, logits: Floats) -> Floats:
        return sigmoid(self.slope * logits + self.intercept)


def best_threshold(scores: Floats, is_bot: Mask | Floats, weights: Floats | float = 1) -> tuple[float, float]:
    """The threshold with the best macro-F1, and its macro-F1. Of those within one account of it, the nearest to a half.

    Where the classes barely overlap, one stray account would otherwise carry the threshold to its own score.
    `is_bot` may be a probability.
    """
    levels, level_of = np.unique(scores, return_inverse=True)
    # Cut k lies above the k lowest levels.
    missed, cleared = (np.r_[0, np.bincount(level_of, chosen * weights).cumsum()] for chosen in (is_bot, 1 - is_bot))
    bots, humans, one = missed[-1], cleared[-1], np.sum(weights) / np.count_nonzero(weights)

    def macro_f1(missed: Floats, cleared: Floats) -> Floats:
        errors = missed + humans - cleared
        found: Floats = (bots - missed) / (2 * (bots - missed) + errors) + cleared / (2 * cleared + errors)
        # No threshold lies above a score of one.
        found[-1] *= levels[-1] < 1
        return found.round(12)

    reached = macro_f1(missed, cleared)
    forgiven = np.maximum(macro_f1((missed - one).clip(0), cleared), macro_f1(missed, (cleared + one).clip(0, humans)))
    below, above = np.r_[levels[0], levels], np.r_[levels, 1.0]
    cuts = np.minimum(np.ceil((below + above) / 2 * 10**DECIMALS - 1e-6) / 10**DECIMALS, 1.0)
    cuts[(below < 0.5) & (above >= 0.5)] = 0.5
    best = np.where(forgiven >= reached.max(), np.abs(cuts - 0.5), np.inf).argmin()
    return float(cuts[best]), float(reached[best])
