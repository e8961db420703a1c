"""Remembers, as hashes, which accounts a model learnt from.

A table seldom names its platform, so an account without one may be the same id on any. A short id may be a row number,
though, and then the handles must agree too, where both are known.
"""

from collections.abc import Iterable, Iterator
from itertools import repeat
from pathlib import Path

import numpy as np

from botkit.streams.accounts import Identity
from botkit.streams.rows import Mask, Rows, identity_hashes

_FILE = "seen.npz"
_ANY_PLATFORM = "*"
_LONGEST_ROW_NUMBER = 6


def _telling_handles(rows: Rows) -> list[str]:
    pairs = zip(rows.id, rows.handle, strict=True)
    return [handle.lower() if len(name) <= _LONGEST_ROW_NUMBER else "" for name, handle in pairs]


def _remembered(rows: Rows) -> Iterator[Identity]:
    for platform, name, handle in zip(rows.platform, rows.id, _telling_handles(rows), strict=True):
        yield from ((platform, name), (_ANY_PLATFORM, name))
        if len(name) <= _LONGEST_ROW_NUMBER:
            yield from ((f"{platform}@{handle}", name), (f"{_ANY_PLATFORM}@{handle}", name))


def save_seen(rows: Rows, weights: Path) -> None:
    np.savez(weights / _FILE, hashes=np.unique(identity_hashes(_remembered(rows), "seen")))


class Seen:
    def __init__(self, weights: Path) -> None:
        with np.load(weights / _FILE) as arrays:
            self._hashes = arrays["hashes"]

    def _holds(self, identities: Iterable[Identity]) -> Mask:
        hashes = identity_hashes(identities, "seen")
        held: Mask = self._hashes[np.searchsorted(self._hashes, hashes) % len(self._hashes)] == hashes
        return held

    def among(self, rows: Rows) -> Mask:
        # Every id is remembered for any platform, so one hash clears most accounts.
        suspects = self._holds(zip(repeat(_ANY_PLATFORM), rows.id.tolist()))
        found, placed = np.zeros(len(rows), bool), suspects & rows.platform.astype(bool)
        found[placed] = self._holds(zip(rows.platform[placed].tolist(), rows.id[placed].tolist(), strict=True))
        if len(open_rows := np.flatnonzero(suspects & ~found)):
            found[open_rows] = self._loosely_among(rows.take(open_rows))
        return found

    def _loosely_among(self, rows: Rows) -> Mask:
        """Where the model, or the account, lacks the platform."""
        asked: list[tuple[int, Identity]] = []
        for row, (platform, name, handle) in enumerate(
            zip(rows.platform, rows.id, _telling_handles(rows), strict=True)
        ):
            loosely = "" if platform else _ANY_PLATFORM
            places = [f"{loosely}@{handle}", f"{loosely}@"] if handle else [loosely]
            asked += [(row, (place, name)) for place in places]
        known = self._holds(identity for _, identity in asked)
        found: Mask = np.bincount([row for row, _ in asked], known, len(rows)) > 0
        return found
