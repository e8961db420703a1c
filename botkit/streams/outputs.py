"""Writes files so that they are whole or absent."""

import gzip
import io
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

from botkit.errors import BotkitError
from botkit.streams.inputs import PathLike, zstd


def beside(path: Path) -> Path:
    """A hidden name in the same folder, so that renaming it to `path` is atomic."""
    return path.with_name(f".{path.name[:100]}.{secrets.token_hex(4)}.partial")


class _NamedFile(io.FileIO):
    """A file whose write errors carry the name the user knows it by."""

    shown_as: str

    def write(self, data: object) -> int:
        try:
            return super().write(cast(bytes, data))
        except BrokenPipeError:
            raise
        except OSError as error:
            raise _unwritable(self.shown_as, error) from error


def _unwritable(name: PathLike, error: OSError) -> BotkitError:
    return BotkitError(f"cannot write {name}: {error.strerror}. Free some space, or write somewhere else")


def writer(target: Path | int, shown_as: PathLike) -> IO[bytes]:
    """A buffered writer on a path, or on a descriptor that it leaves open."""
    try:
        raw = _NamedFile(target, "w", closefd=isinstance(target, Path))
    except OSError as error:
        raise BotkitError(f"cannot write {shown_as}: {error.strerror}. Check the path and its permissions") from error
    raw.shown_as = str(shown_as)
    return io.BufferedWriter(raw, 1 << 16)


@contextmanager
def atomic_file(path: Path) -> Iterator[IO[bytes]]:
    """Write under a temporary name, which replaces `path` only once all is written."""
    if path.exists() and not path.is_file():
        # A device or a named pipe must be written to, not replaced.
        with writer(path, path) as file:
            yield file
        return
    target = path.resolve()
    partial = beside(target)
    try:
        with writer(partial, path) as file:
            if target.exists():
                shutil.copymode(target, partial)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def open_output(path: PathLike) -> Iterator[IO[bytes]]:
    """An atomic file, compressed when its name ends in `.gz` or `.zst`."""
    path = Path(path)
    with atomic_file(path) as file:
        match path.suffix.lower():
            case ".gz":
                # No name or time in the header: the same input gives the same bytes.
                with gzip.GzipFile("", "wb", 6, file, mtime=0) as packed:
                    yield cast(IO[bytes], packed)
            case ".zst":
                with zstd.open(file, "wb") as packed:
                    yield cast(IO[bytes], packed)
            case _:
                yield file
