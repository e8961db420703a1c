"""Gives each record its dataset, its domain and the time at which it was observed, and says how new it is."""

from collections import defaultdict
from collections.abc import Container
from dataclasses import dataclass, field

from botkit.sources.catalogue import DATASETS
from botkit.sources.draft import Rank
from botkit.sources.reader import Origin, Piece
from botkit.streams.accounts import Account


@dataclass
class Placer:
    # As the user gave them.
    dataset: str | None
    observed_at: str | None
    # Datasets whose newest time is only that at which an account was made.
    dated_by_creation: dict[str, str] = field(default_factory=dict)
    # By dataset. Posts given with --posts date the accounts of every dataset, and are kept under None.
    _newest_time: dict[str | None, str] = field(default_factory=lambda: defaultdict(str))
    _newest_creation: dict[str | None, str] = field(default_factory=lambda: defaultdict(str))
    # Of the files that list no accounts, such as a table of posts beside one of profiles.
    _newest_loose_time: str = ""

    def note(self, piece: Piece, origin: Origin) -> None:
        """Every piece is noted before any record is placed."""
        account = piece.account
        dataset = None if origin.attached else account.get("dataset", origin.dataset)
        if account.get("dated_by_creation"):
            # An earlier run had nothing better, and this one may.
            made, time = account.pop("observed_at", ""), _latest_sign(piece)
            del account["dated_by_creation"]
        elif time := account.get("observed_at", ""):
            made = ""
        else:
            made, time = account.get("profile", {}).get("created_at", ""), _latest_sign(piece)
        if time > self._newest_time[dataset]:
            self._newest_time[dataset] = time
        if made > self._newest_creation[dataset]:
            self._newest_creation[dataset] = made

    def all_noted(self, with_records: Container[str | None]) -> None:
        loose = (time for dataset, time in self._newest_time.items() if dataset not in with_records)
        self._newest_loose_time = max(loose, default="")

    def place(self, record: Account, active_at: str, origin: Origin) -> Rank:
        own_dataset = record.get("dataset", origin.dataset)
        record["dataset"] = dataset = self.dataset or own_dataset
        if self.dataset and dataset in record.get("also_in", ()):
            record["also_in"].remove(dataset)
        published = DATASETS.get(dataset) or DATASETS.get(own_dataset)
        if "domain" not in record:
            record["domain"] = published.domain if published else dataset
        profile = record.get("profile", {})
        observed = record.get("observed_at") or self.observed_at or (published and published.observed_at)
        if not observed:
            observed = max(self._newest_time[own_dataset], self._newest_time[None])
            if (made := max(self._newest_creation[own_dataset], self._newest_creation[None])) > observed:
                observed = max(made, self._newest_loose_time)
                if observed == made:
                    record["dated_by_creation"] = True
                    self.dated_by_creation[dataset] = made
        if observed:
            record["observed_at"] = observed
        if origin.once_dated:
            origin.once_dated(record)
        # A passing sight of an account, without its counts or its bio, never displaces a whole profile.
        detail = 3 if "followers" in profile else 2 if "description" in profile else bool(profile)
        return detail, published.year if published else int(observed[:4] or 0), observed, dataset, active_at


def _latest_sign(piece: Piece) -> str:
    newest = piece.active_at
    for post in piece.account.get("posts", ()):
        if post.get("created_at", "") > newest:
            newest = post["created_at"]
    return newest
