"""Gives each record its dataset, its domain and the time at which it was observed, and says how new it is."""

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
    _newest_time: dict[str | None, str] = field(default_factory=dict)

    def note(self, piece: Piece, origin: Origin) -> None:
        """Every piece is noted before any record is placed."""
        if newest := piece.account.get("observed_at") or _latest_sign(piece):
            dataset = None if origin.attached else piece.account.get("dataset", origin.dataset)
            if newest > self._newest_time.get(dataset, ""):
                self._newest_time[dataset] = newest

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
            observed = max(self._newest_time.get(own_dataset, ""), self._newest_time.get(None, ""))
            if observed == profile.get("created_at"):
                self.dated_by_creation[dataset] = observed
        if observed:
            record["observed_at"] = observed
        if origin.once_dated:
            origin.once_dated(record)
        # A passing sight of an account, without its counts or its bio, never displaces a whole profile.
        detail = 3 if "followers" in profile else 2 if "description" in profile else bool(profile)
        return detail, published.year if published else int(observed[:4] or 0), observed, dataset, active_at


def _latest_sign(piece: Piece) -> str:
    account, newest = piece.account, piece.active_at
    if "profile" in account:
        newest = max(newest, account["profile"].get("created_at", ""))
    for post in account.get("posts", ()):
        if post.get("created_at", "") > newest:
            newest = post["created_at"]
    return newest
