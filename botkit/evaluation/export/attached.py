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
        self._used: set[Identity] = set()
        for score in scores:
            verdict = jsonl.encode(flattened({key: score.get(key) for key in _ATTACHED}))
            if self._by_account.setdefault(identity(score), verdict) != verdict:
                raise BotkitError(
                    f"account {score['id']} has two different scores, and only one can be attached. "
                    "Keep one method and one run, as with: jq -c 'select(.run.seed == 42)'"
                )

    def of(self, account: Mapping[str, Any]) -> Row:
        """A score that names no platform belongs to the account with its id."""
        for key in (identity(account), ("", account["id"])):
            if key in self._by_account:
                self._used.add(key)
                verdict: Row = jsonl.decode(self._by_account[key])
                return verdict
        return {}

    def report(self) -> None:
        if self._by_account and not self._used:
            raise BotkitError("none of the scores is of an account in the input. Give the stream that was scored")
        if unused := len(self._by_account) - len(self._used):
            log.warning("%s scores are of accounts that are not in the input, and are left out", f"{unused:,}")
