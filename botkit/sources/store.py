"""Holds pieces on disk, and gives them back grouped by account.

The database is SQLite's nameless temporary one: it stays in memory while small, sorts on disk when large, and
leaves nothing behind even when the process is killed.
"""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import msgspec

from botkit.errors import BotkitError
from botkit.sources.reader import Piece
from botkit.streams import jsonl

_FLUSH_BYTES = 8 << 20
_SCHEMA = """
    PRAGMA journal_mode = OFF;
    PRAGMA cache_size = -32768;
    CREATE TABLE pieces (key TEXT, part INT, origin INT, body BLOB);
    CREATE TABLE records (key TEXT, position INT, handle TEXT, id TEXT, platform TEXT);
"""
# A part whose key is no account's id may be an account's handle.
_PREPARE = """
    CREATE TABLE accounts (key TEXT PRIMARY KEY, position INT) WITHOUT ROWID;
    INSERT INTO accounts SELECT key, min(position) FROM records GROUP BY key;
    CREATE INDEX by_handle ON records (handle);
    CREATE TABLE aliases (alias TEXT PRIMARY KEY, key TEXT) WITHOUT ROWID;
    INSERT INTO aliases
        SELECT alias, min(records.key)
        FROM (SELECT DISTINCT key AS alias FROM pieces WHERE part AND key GLOB '*[^0-9]*' AND key NOT IN
              (SELECT key FROM accounts))
        JOIN records ON handle = bare_handle(alias)
        GROUP BY alias HAVING count(DISTINCT records.key) = 1;
"""
_GROUPED = """
    SELECT coalesce(aliases.key, pieces.key) AS account, origin, body
    FROM pieces
    LEFT JOIN aliases ON alias = pieces.key
    LEFT JOIN accounts ON accounts.key = coalesce(aliases.key, pieces.key)
    ORDER BY position IS NULL, position, account, part, pieces.rowid
"""


class _Stored(msgspec.Struct, array_like=True, gc=False):
    account: dict  # type: ignore[type-arg]
    part: bool = False
    active_at: str = ""


class Batch(NamedTuple):
    """Pieces of one account from one file."""

    origin: int
    pieces: list[Piece]
    bytes: int


def bare_handle(handle: str) -> str:
    return handle.removeprefix("@").lower()


def _key(account_id: str, handle: str | None) -> str:
    # A handle is the same in any letter case; an id is not.
    return bare_handle(account_id) if account_id == handle or account_id[0] == "@" else account_id


class Store:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._count = 0
        self.id_of = lru_cache(1 << 16)(self._id_of)
        database.create_function("bare_handle", 1, bare_handle, deterministic=True)
        database.executescript(_SCHEMA)

    def add(self, pieces: Iterable[Piece], origin: int) -> None:
        pending: defaultdict[tuple[str, bool], list[bytes]] = defaultdict(list)
        records: dict[tuple[str, str | None], tuple[str, int, str | None, str, str | None]] = {}
        size = 0
        for piece in pieces:
            account = piece.account
            account_id = account["id"]
            if piece.part:
                # A numeric handle keeps its @, so that it is never taken for an id.
                key = account_id.lower() if account_id[0] == "@" else account_id
            else:
                handle = account["profile"].get("handle") if "profile" in account else None
                key = _key(account_id, handle)
                self._count += 1
                record = (key, self._count, handle and bare_handle(handle), account_id, account.get("platform"))
                records.setdefault((key, handle), record)
            body = jsonl.encode(piece)
            pending[key, piece.part].append(body)
            size += len(body) + 200
            if size > _FLUSH_BYTES:
                self._flush(pending, records.values(), origin)
                pending, records, size = defaultdict(list), {}, 0
        self._flush(pending, records.values(), origin)

    def _flush(
        self, pending: dict[tuple[str, bool], list[bytes]], records: Iterable[tuple[object, ...]], origin: int
    ) -> None:
        rows = ((key, part, origin, b"[%b]" % b",".join(bodies)) for (key, part), bodies in pending.items())
        self._database.executemany("INSERT INTO pieces VALUES (?, ?, ?, ?)", rows)
        self._database.executemany("INSERT INTO records VALUES (?, ?, ?, ?, ?)", records)

    def grouped(self) -> Iterator[Iterator[Batch]]:
        """The batches of each id, records before parts. Ids come in the order of their first records."""
        self._database.executescript(_PREPARE)
        decode = msgspec.json.Decoder(list[_Stored]).decode
        for _, rows in groupby(self._database.execute(_GROUPED), itemgetter(0)):
            yield (Batch(origin, decode(body), len(body)) for _, origin, body in rows)  # type: ignore[arg-type]

    def _id_of(self, name: str, platform: str | None) -> str:
        """The id of the account that an edge or a mention names by id or handle; failing that, the name itself."""
        explicit = name.startswith("@")
        if not explicit and self._database.execute("SELECT 1 FROM accounts WHERE key = ?", (name,)).fetchone():
            return name
        found = self._database.execute(
            "SELECT min(id) FROM records WHERE handle = ? AND coalesce(platform = ?, 1) GROUP BY key LIMIT 2",
            (bare_handle(name), platform),
        ).fetchall()
        if len(found) == 1:
            return str(found[0][0])
        # An unknown numeric handle keeps its @, so that it is never taken for an id.
        return bare_handle(name) if explicit and not name[1:].isdigit() else name


@contextmanager
def open_store() -> Iterator[Store]:
    database = sqlite3.connect("")
    try:
        yield Store(database)
    except sqlite3.OperationalError as error:
        raise BotkitError(
            f"cannot write scratch files ({error}). Free some space, or point TMPDIR at a larger disk"
        ) from error
    except UnicodeEncodeError as error:
        raise BotkitError(f"the id or handle {error.object!a} holds half a character. Correct it") from error
    finally:
        database.close()
