"""Results that were slow or costly to get, kept on disk by what they were made from."""

import hashlib
import logging
import sqlite3
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from botkit.errors import BotkitError
from botkit.streams import jsonl
from botkit.streams.cache import cache_folder

log = logging.getLogger(__name__)

_SECONDS_TO_WAIT_FOR_ANOTHER_RUN = 60
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def cache_key(*made_from: object) -> bytes:
    """A hash of JSON values. The cache holds only this, and so none of the accounts' text."""
    return hashlib.sha256(jsonl.encode(made_from)).digest()


class ResultCache:
    """Bytes by key, for several threads and several runs at once. A result outlives a kill once `put` returns.

    With no name, it lasts only until it is closed.
    """

    def __init__(self, name: str | None) -> None:
        self._path = cache_folder("results") / f"{name}.sqlite" if name else None
        self._connection: sqlite3.Connection | None = None
        self._lock = threading.RLock()

    def get(self, key: bytes) -> bytes | None:
        rows = self._run("SELECT CAST(value AS BLOB) FROM results WHERE key = ?", (key,))
        return rows[0][0] if rows else None

    def put(self, key: bytes, value: bytes) -> None:
        self._run("INSERT OR REPLACE INTO results VALUES (?, ?)", (key, value))

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
            self._connection = None

    def _run(self, statement: str, values: Sequence[bytes]) -> list[Any]:
        with self._lock:
            try:
                try:
                    return self._connected().execute(statement, values).fetchall()
                except sqlite3.DatabaseError as error:
                    self._recover(error)
                    return self._connected().execute(statement, values).fetchall()
            except (sqlite3.Error, OSError) as error:
                raise BotkitError(
                    f"cannot use the cache {self._path or 'in the temporary folder'}: {error}. "
                    "Free some space, or set BOTKIT_CACHE to a folder that you can write to"
                ) from error

    def _connected(self) -> sqlite3.Connection:
        if self._connection is None:
            if self._path:
                self._path.parent.mkdir(parents=True, exist_ok=True)
            self._connection = sqlite3.connect(
                self._path or "", _SECONDS_TO_WAIT_FOR_ANOTHER_RUN, isolation_level=None, check_same_thread=False
            )
            # A write-ahead log spares each result a wait for the disk. Of two new runs, one may be refused the change.
            with suppress(sqlite3.OperationalError):
                self._connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
            self._connection.execute("CREATE TABLE IF NOT EXISTS results (key BLOB PRIMARY KEY, value) WITHOUT ROWID")
        return self._connection

    def _recover(self, error: sqlite3.DatabaseError) -> None:
        """Connect afresh, which is enough when another run has replaced the file. A damaged file is set aside."""
        self.close()
        if self._path and error.sqlite_errorcode & 0xFF in _DAMAGED:
            aside: Path = self._path.with_suffix(".damaged")
            log.warning("the cache is damaged (%s), so a new one is begun. The old one is %s", error, aside)
            with suppress(FileNotFoundError):
                self._path.replace(aside)
