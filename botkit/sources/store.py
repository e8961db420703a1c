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

import msgspec

from botkit.errors import BotkitError
from botkit.sources.reader import AUTHOR_OF, Piece
from botkit.streams import jsonl
from botkit.streams.accounts import Account

# Pieces of one account from one file: its key, the file's number, whether they are parts, and the JSON of each,
# after a comma.
Batch = tuple[str, int, int, bytes]

_decode = msgspec.json.Decoder().decode

_FLUSH_BYTES = 16 << 20
_SCHEMA = """
    PRAGMA journal_mode = OFF;
    PRAGMA page_size = 65536;
    PRAGMA cache_size = -65536;
    CREATE TABLE pieces (key TEXT, origin INT, part INT, handle TEXT, id TEXT, platform TEXT, body BLOB);
    CREATE TABLE given_aliases (key TEXT, names TEXT);
"""
# An alias counts only if it is no account's id, and stands for one account alone. A handle is an alias too.
_PREPARE = f"""
    CREATE TABLE records AS SELECT key, handle, id, platform FROM pieces WHERE NOT part ORDER BY rowid;
    CREATE TABLE accounts (key TEXT PRIMARY KEY, position INT, id TEXT) WITHOUT ROWID;
    INSERT INTO accounts SELECT key, min(rowid), min(id) FROM records GROUP BY key;
    CREATE INDEX by_handle ON records (handle);
    CREATE TABLE aliases (alias TEXT PRIMARY KEY, key TEXT) WITHOUT ROWID;
    INSERT INTO aliases
        SELECT value, min(given.key) FROM given_aliases AS given, json_each(names)
        GROUP BY value HAVING min(given.key) = max(given.key) AND value NOT IN (SELECT key FROM accounts);
    INSERT OR IGNORE INTO aliases
        SELECT alias, min(records.key)
        FROM (
            SELECT DISTINCT key AS alias FROM pieces
            WHERE part AND key GLOB '*[^0-9]*' AND key NOT GLOB '{AUTHOR_OF}*' AND key NOT IN (SELECT key FROM accounts)
        )
        JOIN records ON handle IN (bare_handle(alias), alias) AND handle != ''
        GROUP BY alias HAVING min(records.key) = max(records.key);
    -- An account listed by its handle alone takes the one id that parts give beside that handle.
    INSERT OR IGNORE INTO aliases
        SELECT alias, min(handle)
        FROM (
            SELECT min(key) AS alias, handle FROM pieces
            WHERE part AND handle != '' AND key NOT IN (SELECT key FROM accounts)
                AND handle IN (SELECT key FROM records WHERE key = handle)
            GROUP BY handle HAVING min(key) = max(key)
        )
        GROUP BY alias HAVING count(*) = 1;
"""
_GROUPED = """
    SELECT coalesce(aliases.key, pieces.key) AS account, origin, part, body
    FROM pieces
    LEFT JOIN aliases ON alias = pieces.key
    LEFT JOIN accounts ON accounts.key = coalesce(aliases.key, pieces.key)
    ORDER BY coalesce(position, 1 << 62), account, part, pieces.rowid
"""
_BY_ID = "SELECT id FROM accounts WHERE key = coalesce((SELECT key FROM aliases WHERE alias = ?1), ?1)"
_BY_HANDLE = (
    "SELECT min(id) FROM records WHERE handle IN (?, ?) AND coalesce(nullif(platform, '') = ?, 1) GROUP BY key LIMIT 2"
)


def bare_handle(handle: str) -> str:
    return handle.removeprefix("@").lower()


def unpacked(body: bytes) -> list[tuple[Account, str]]:
    """The account and the `active_at` of each piece in a batch."""
    pieces: list[tuple[Account, str]] = _decode(b"[%b]" % body[1:])
    return pieces


class Store:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        # sqlite3 takes an int, a text or a bytearray several times as quickly as a bool, None or bytes.
        self._bodies: defaultdict[tuple[str, int, int, str, str, str], bytearray] = defaultdict(bytearray)
        self._aliases: defaultdict[str, list[str]] = defaultdict(list)
        self._held_bytes = 0
        self.find = lru_cache(1 << 16)(self._find)
        database.create_function("bare_handle", 1, bare_handle, deterministic=True)
        database.executescript(_SCHEMA)

    def add(self, piece: Piece, origin: int) -> None:
        account = piece.account
        key = account_id = account["id"]
        if piece.part:
            # A numeric handle keeps its @, so that it is never taken for an id.
            if key[0] == "@":
                key = key.lower()
            row = (key, origin, 1, "" if key[0] == "@" else bare_handle(piece.handle), "", "")
        else:
            handle = account["profile"].get("handle", "") if "profile" in account else ""
            # A handle is the same in any letter case; an id is not.
            if key == handle or key[0] == "@":
                key = bare_handle(key)
            # An id that is no number may be a handle. It is kept with an @, so that only a mention finds it so.
            handle = bare_handle(handle) if handle or key.isdigit() else f"@{key.lower()}"
            row = (key, origin, 0, handle, account_id, account.get("platform", ""))
        if piece.aliases:
            self._aliases[key] += piece.aliases
        body = jsonl.encode((account, piece.active_at))
        self._bodies[row] += b"," + body
        self._held_bytes += len(body) + 100 * (2 + len(piece.aliases))
        if self._held_bytes > _FLUSH_BYTES:
            self._flush()

    def _flush(self) -> None:
        insert = self._database.executemany
        insert("INSERT INTO pieces VALUES (?, ?, ?, ?, ?, ?, ?)", [(*row, body) for row, body in self._bodies.items()])
        insert(
            "INSERT INTO given_aliases VALUES (?, ?)",
            ((key, jsonl.encode(names).decode()) for key, names in self._aliases.items()),
        )
        self._bodies.clear()
        self._aliases.clear()
        self._held_bytes = 0

    def grouped(self) -> Iterable[Iterator[Batch]]:
        """The batches of each id, records before parts. Ids come in the order of their first records."""
        self._flush()
        self._database.executescript(_PREPARE)
        return map(itemgetter(1), groupby(self._database.execute(_GROUPED), itemgetter(0)))

    def _find(self, name: str, platform: str | None) -> str | None:
        """The id of the one account that has this id, alias or handle."""
        if not name.startswith("@") and (by_id := self._database.execute(_BY_ID, (name,)).fetchone()):
            return str(by_id[0])
        if name.isdigit() or not bare_handle(name):
            return None
        by_handle = self._database.execute(_BY_HANDLE, (bare_handle(name), name.lower(), platform)).fetchall()
        return str(by_handle[0][0]) if len(by_handle) == 1 else None

    def ids(self, names: list[str], platform: str | None) -> list[str]:
        """The accounts that edges or mentions name, each once. One outside the input keeps its id or bare handle."""
        if "".join(names).isdigit():
            return names if len(names) == 1 else list(dict.fromkeys(names))
        found: dict[str, None] = {}
        for name in names:
            if name.isdigit():
                found[name] = None
            elif account_id := self.find(name, platform):
                found[account_id] = None
            elif not name.startswith(AUTHOR_OF):
                found[bare_handle(name) if name.startswith("@") and not name[1:].isdigit() else name] = None
        return list(found)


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
