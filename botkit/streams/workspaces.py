"""Hidden folders for unfinished work. A killed run cannot remove its own, so the next run in that place does."""

import fcntl
import os
import platform
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

# Locks may not reach across a shared disk, so each machine judges only its own folders.
_PREFIX = f".botkit-{zlib.crc32(os.fsencode(platform.node())):08x}-"
_SUFFIX = ".partial"


@contextmanager
def _opened(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keeps other runs waiting, on a disk that has locks. The system lets go however the process ends."""
    with _opened(folder) as descriptor:
        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield


def _remove_abandoned(parent: Path) -> None:
    for folder in parent.glob(f"{_PREFIX}*{_SUFFIX}"):
        with suppress(OSError), _opened(folder) as descriptor:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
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
