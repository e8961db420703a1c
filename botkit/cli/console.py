"""Everything said on stderr: notes, warnings, errors and progress bars."""

import logging
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

from botkit.streams.printable import printable

T = TypeVar("T")

log = logging.getLogger("botkit")


class _Handler(logging.Handler):
    command = "botkit"

    def emit(self, record: logging.LogRecord) -> None:
        level = f"{record.levelname.lower()}: " if record.levelno > logging.INFO else ""
        with suppress(OSError):
            sys.stderr.write(f"{self.command}: {level}{printable(record.getMessage())}\n")


_handler = _Handler()


def start(command: str, quiet: bool) -> None:
    _handler.command = f"botkit {command}"
    log.handlers = [_handler]
    log.propagate = False
    log.setLevel(logging.ERROR if quiet else logging.INFO)
    # Other libraries' warnings would reach the user as Python source lines.
    logging.captureWarnings(True)
    logging.getLogger("py.warnings").handlers = [logging.NullHandler()]


def command_name() -> str:
    return _handler.command


@contextmanager
def progress(description: str, total: int | None = None, *, in_bytes: bool = False) -> Iterator[Callable[[int], None]]:
    """Yields the function that advances a bar. The bar shows only on a terminal, once there is progress."""
    if not sys.stderr.isatty() or not log.isEnabledFor(logging.INFO):
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, DownloadColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    amount = DownloadColumn() if in_bytes else MofNCompleteColumn()
    columns = ("{task.description}", BarColumn(), amount, TimeRemainingColumn())
    bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    task = bar.add_task(description, total=total)

    def advance(steps: int) -> None:
        bar.advance(task, steps)
        if bar.finished:
            bar.stop()
        elif not bar.live.is_started:
            bar.start()

    try:
        yield advance
    finally:
        bar.stop()


def counted(items: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    """`items`, with a bar that counts them, unless they are being printed on the same terminal."""
    if sys.stdout.isatty():
        yield from items
        return
    with progress(description, total) as advance:
        for item in items:
            yield item
            advance(1)
