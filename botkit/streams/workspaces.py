"""Hidden folders for unfinished work. A killed run cannot remove its own, so the next run in that place does."""

import os
import platform
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

# Locks may not reach across a shared disk, so each machine judges only its own folders.
_PREFIX = f".botkit-{zlib.crc32(os.fsencode(platform.node())):08x}-"
_SUFFIX = ".partial"


@contextmanager
def locked(folder: Path, wait: bool = True) -> Iterator[bool]:
    """Whether the lock is held, as it cannot be on Windows and some disks. It is let go however the process ends."""
    with ExitStack() as stack:
        held = False
        if sys.platform != "win32":
            import fcntl

            descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
            stack.callback(os.close, descriptor)
            with suppress(OSError):
                fcntl.flock(descriptor, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
                held = True
        yield held


def _remove_abandoned(parent: Path) -> None:
    for folder in parent.glob(f"{_PREFIX}*{_SUFFIX}"):
        with suppress(OSError), locked(folder, wait=False) as held:
            if held:
                shutil.rmtree(folder)


@contextmanager
def workspace(parent: Path | None = None) -> Iterator[Path]:
    """An empty folder in `parent`, or else in TMPDIR. Moving a file from it into `parent` is atomic."""
    parent = parent or Path(tempfile.gettempdir())
    _remove_abandoned(parent)
    with ExitStack() as stack:
        folder = None
        # Until it is locked, another run may take it for abandoned.
        while folder is None or not folder.exists():
            folder = Path(tempfile.mkdtemp(_SUFFIX, _PREFIX, parent))
            stack.callback(shutil.rmtree, folder, ignore_errors=True)
            with suppress(FileNotFoundError):
                stack.enter_context(locked(folder))
        yield folder
