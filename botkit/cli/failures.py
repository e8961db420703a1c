"""Turns whatever stopped a command into one message and an exit status."""

import errno
import re
import signal

from botkit.cli import interruptions
from botkit.cli.console import command_name
from botkit.errors import BotkitError, UpstreamError, UsageError
from botkit.streams import limits
from botkit.streams.outputs import NO_ROOM

# How torch, CatBoost, XGBoost and threads say that memory has run out. None of them raises MemoryError.
_NO_MEMORY = re.compile(r"can't allocate memory|out of memory|bad_alloc|can't start new thread")


def _is_lack_of_memory(error: BaseException | None) -> bool:
    """Clearing up after it often fails in some other way."""
    if isinstance(error, OSError):
        return error.errno == errno.ENOMEM
    return error is not None and (
        isinstance(error, MemoryError) or bool(_NO_MEMORY.search(str(error))) or _is_lack_of_memory(error.__context__)
    )


def _signal_behind(error: BaseException) -> int | None:
    return interruptions.received() or (signal.SIGINT if isinstance(error, KeyboardInterrupt) else None)


def describe(error: BaseException) -> str:
    match error:
        case _ if _signal_behind(error):
            return "interrupted"
        case UpstreamError():
            return f"an earlier command failed: {error}"
        case BotkitError():
            return str(error)
        case OSError() if error.errno in NO_ROOM:
            return f"cannot write: {error.strerror}. Free some space where the output, the model and TMPDIR go"
        case _ if _is_lack_of_memory(error):
            return "out of memory. Try a part of the input (`botkit split --sample N`), or smaller --jobs or batches"
        case OSError(strerror=str(cause), filename=name):
            return f"{name}: {cause}" if name else cause
        case RecursionError():
            return limits.RECORD_TOO_DEEP
    return f"unexpected {type(error).__name__}: {error}. This is a bug in botkit; --debug shows where"


def for_next_command(error: BaseException) -> str:
    """The message to pass down the pipe, which names the command that failed first."""
    return str(error) if isinstance(error, UpstreamError) else f"{command_name()}: {describe(error)}"


def exit_status(error: BaseException) -> int:
    if number := _signal_behind(error):
        return 128 + number
    return 2 if isinstance(error, UsageError) else 1
