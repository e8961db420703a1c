"""Runs the strategies. Each is a function from the clues and `--top` to pairs, and one line in `STRATEGIES`."""

from importlib import import_module

from botkit.graphs.completion.clues import Clues
from botkit.graphs.completion.options import STRATEGIES
from botkit.graphs.pairs import Pairs


def inferred_by(strategy: str, clues: Clues, top: int | None) -> Pairs:
    """Sorted pairs that are not known edges. Raises UnsupportedError."""
    module, _, function = STRATEGIES[strategy].rpartition(".")
    return clues.new(getattr(import_module(f"botkit.graphs.{module}"), function)(clues, top))
