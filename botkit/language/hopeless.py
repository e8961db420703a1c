"""Stops a run whose model cannot do the task, as going on only costs money."""

from collections.abc import Iterable, Iterator
from typing import Protocol, TypeVar

from botkit.errors import BotkitError
from botkit.streams.accounts import Account

_FAILURES_BEFORE_ANY_SUCCESS = 20


class _Outcome(Protocol):
    @property
    def error(self) -> str: ...


T = TypeVar("T", bound=_Outcome)


def unless_hopeless(done: Iterable[tuple[Account, T | None]]) -> Iterator[tuple[Account, T | None]]:
    """The outcome is None for an account that the model was not asked about, and its error is empty for a success."""
    failures, succeeded = 0, False
    for account, outcome in done:
        if outcome and not succeeded:
            succeeded = not outcome.error
            failures += not succeeded
            if failures == _FAILURES_BEFORE_ANY_SUCCESS:
                raise BotkitError(f"the first {failures} accounts all failed ({outcome.error}). Try another --llm")
        yield account, outcome
