"""Remembers, as hashes, which accounts a model learnt from."""

from pathlib import Path

import numpy as np

from botkit.streams.rows import Mask, Rows, identity_hashes

_FILE = "seen.npz"
_ANY_PLATFORM = "*"


def save_seen(rows: Rows, weights: Path) -> None:
    hashes = [identity_hashes(rows.identities(), "seen"), _on(_ANY_PLATFORM, rows)]
    np.savez(weights / _FILE, hashes=np.unique(np.concatenate(hashes)))


def _on(platform: str, rows: Rows) -> np.typing.NDArray[np.uint64]:
    return identity_hashes(((platform, name) for name in rows.id), "seen")


class Seen:
    def __init__(self, weights: Path) -> None:
        with np.load(weights / _FILE) as arrays:
            self._hashes = arrays["hashes"]

    def among(self, rows: Rows) -> Mask:
        """A table seldom names its platform. An account without one may be the same id on any."""
        platforms = np.where(rows.platform == "", _ANY_PLATFORM, rows.platform)
        found = np.zeros(len(rows), bool)
        for hashes in (identity_hashes(zip(platforms, rows.id, strict=True), "seen"), _on("", rows)):
            found |= self._hashes[np.searchsorted(self._hashes, hashes) % len(self._hashes)] == hashes
        return found
