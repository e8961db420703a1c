"""Ctrl-C and SIGTERM unwind a command, so that partial files are removed, whatever code they arrive in."""

import os
import signal
import sys
import threading
from types import FrameType

_SECONDS_BEFORE_REPEATING = 0.05
_received: list[int] = []


def received() -> int | None:
    """The signal, if one came. Libraries catch an interruption and raise errors of their own, so those cannot tell."""
    return _received[0] if _received else None


def _interrupt(number: int, frame: FrameType | None) -> None:
    _received.append(number)
    raise KeyboardInterrupt


def _repeat_if_dropped(dropped: "sys.UnraisableHookArgs") -> None:
    """Python drops what is raised in a finaliser or a callback from C. Raising it here would drop it again."""
    if _received and isinstance(dropped.exc_value, KeyboardInterrupt):
        threading.Timer(_SECONDS_BEFORE_REPEATING, os.kill, (os.getpid(), _received[0])).start()
    else:
        sys.__unraisablehook__(dropped)


def unwind_on_signals() -> None:
    signal.signal(signal.SIGTERM, _interrupt)
    # A shell starts a background job deaf to Ctrl-C.
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
        signal.signal(signal.SIGINT, _interrupt)
    sys.unraisablehook = _repeat_if_dropped
