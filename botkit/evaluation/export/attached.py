"""Joins scores to accounts by identity."""

import logging
from collections.abc import Iterable, Mapping
from typing import Any

from botkit.errors import BotkitError
from botkit.evaluation.export.table import Row, flattened
from botkit.streams import jsonl
from botkit.streams.accounts import Identity, identity
from botkit.streams.scores import Score

log = logging.getLogger(__name__)

_ATTACHED = ("score", "prediction", "threshold", "method", "model", "seen", "evidence", "warnings", "reasons")


class AttachedScores:
    def __init__(self, scores: Iterable[Score]) -> None:
        # Encoded, a million of them take a fifth of the memory.
        self._by_account: dict[Identity, bytes] = {}
        for score in scores:
            verdict = jsonl.encode(flattened({key: score.get(key) for key in _ATTACHED}))
            if self._by_account.setdefault(identity(score), verdict) != verdict:
                raise BotkitError(
                    f"account {score['id']} has two different scores, and only one can be attached. "
                    "Keep one method and one run, as with: jq -c 'select(.run.seed == 42)'"
                )

    def key_of(self, account: Mapping[str, Any]) -> Identity | None:
        """A score that names no platform belongs to the account with its id."""
        if self._by_account:
            for key in (identity(account), ("", account["id"])):
                if key in self._by_account:
                    return key
        return None

    def verdict(self, key: Identity | None) -> Row:
        return jsonl.decode(self._by_account[key]) if key else {}

    def report(self, used: set[Identity]) -> None:
        if self._by_account and not used:
            raise BotkitError("none of the scores is of an account in the input. Give the stream that was scored")
        if unused := len(self._by_account) - len(used):
            log.warning("%s scores are of accounts that are not in the input, and are left out", f"{unused:,}")
