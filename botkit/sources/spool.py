"""Holds what must wait, or be read twice, in bounded memory."""

import pickle
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Generic, TypeVar

from botkit.errors import BotkitError

T = TypeVar("T")

_IN_MEMORY_BYTES = 1 << 20


def no_scratch_space(cause: Exception) -> BotkitError:
    return BotkitError(f"cannot write scratch files ({cause}). Free some space, or point TMPDIR at a larger disk")


def _discard(file: IO[bytes]) -> None:
    # On a full disk, closing tries the failed write again.
    with suppress(OSError):
        file.close()


class Spool(Generic[T]):
    """Items in a nameless scratch file, which no other program can write. It is filled first, then read."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115
        self._count = 0
        weakref.finalize(self, _discard, self._file)

    def add(self, item: T) -> None:
        try:
            pickle.dump(item, self._file)
            self._file.flush()
        except OSError as error:
            raise no_scratch_space(error) from error
        self._count += 1

    def __iter__(self) -> Iterator[T]:
        self._file.seek(0)
        for _ in range(self._count):
            yield pickle.load(self._file)
