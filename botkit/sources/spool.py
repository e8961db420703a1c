"""Holds what must wait, or be read twice, in bounded memory."""

import pickle
import tempfile
import weakref
from collections.abc import Iterator
from typing import Generic, TypeVar

T = TypeVar("T")

_IN_MEMORY_BYTES = 1 << 20


class Spool(Generic[T]):
    """Items in a nameless scratch file, which no other program can write. It is filled first, then read."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115
        self._count = 0
        weakref.finalize(self, self._file.close)

    def add(self, item: T) -> None:
        pickle.dump(item, self._file)
        self._count += 1

    def __iter__(self) -> Iterator[T]:
        self._file.seek(0)
        for _ in range(self._count):
            yield pickle.load(self._file)
