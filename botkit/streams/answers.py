"""What comes back from work done in another process: its result or its error, and what it logged."""

import logging
import pickle
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Generic, TypeVar, cast

T = TypeVar("T")
R = TypeVar("R")


@dataclass
class Answer(Generic[R]):
    result: R | None = None
    error: Exception | None = None
    # The logger, level and text of each message.
    notes: list[tuple[str, int, str]] = field(default_factory=list)

    def taken(self) -> R:
        """Log, and return or raise, as if the work had been done here."""
        for logger, level, text in self.notes:
            logging.getLogger(logger).log(level, "%s", text)
        if self.error:
            raise self.error
        return cast(R, self.result)


class _Notebook(logging.Handler):
    def __init__(self, notes: list[tuple[str, int, str]]) -> None:
        super().__init__()
        self._notes = notes

    def emit(self, record: logging.LogRecord) -> None:
        self._notes.append((record.name, record.levelno, record.getMessage()))


def answer(work: Callable[[T], R], item: T) -> Answer[R]:
    """For workers only: it takes over the process's logging."""
    found: Answer[R] = Answer()
    log = logging.getLogger("botkit")
    log.handlers, log.propagate = [_Notebook(found.notes)], False
    log.setLevel(logging.INFO)
    # Python's warnings would reach the user as source lines.
    logging.captureWarnings(True)
    try:
        found.result = work(item)
    except Exception as error:
        found.error = _portable(error)
    return found


def _portable(error: Exception) -> Exception:
    try:
        copy = cast(Exception, pickle.loads(pickle.dumps(error)))
    except Exception:
        copy = RuntimeError(f"{type(error).__name__}: {error}")
    copy.add_note(f"In a worker:\n{''.join(traceback.format_tb(error.__traceback__))}")
    return copy
