"""Keeps all the threads that use one server within its rate limit."""

import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime

from botkit.errors import BotkitError


def asked_wait(headers: Mapping[str, str]) -> float | None:
    """The seconds that a reply's Retry-After asks for."""
    with suppress(KeyError, ValueError):
        return float(headers["retry-after-ms"]) / 1000
    with suppress(KeyError, ValueError):
        return float(headers["retry-after"])
    with suppress(KeyError, ValueError):
        return parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    return None


class Pacer:
    def __init__(self, requests_per_minute: float | None) -> None:
        self._gap = 60 / requests_per_minute if requests_per_minute else 0
        self._next_turn = 0.0
        self._stopped_by: str | None = None
        self._changed = threading.Condition()

    def wait_turn(self) -> None:
        with self._changed:
            while self._stopped_by is None and (delay := self._next_turn - time.monotonic()) > 0:
                self._changed.wait(delay)
            if self._stopped_by is not None:
                raise BotkitError(self._stopped_by)
            self._next_turn = time.monotonic() + self._gap

    def hold(self, seconds: float) -> None:
        """Let no thread send for this long."""
        with self._changed:
            self._next_turn = max(self._next_turn, time.monotonic() + seconds)

    def stop(self, cause: str) -> BotkitError:
        """Let no thread send again. Each fails with the first cause given, which is returned to be raised."""
        with self._changed:
            self._stopped_by = self._stopped_by or cause
            self._changed.notify_all()
            return BotkitError(self._stopped_by)
