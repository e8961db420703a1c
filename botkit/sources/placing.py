"""Gives each record its dataset, its domain and the time at which it was observed, and says how new it is."""

from collections import defaultdict
from collections.abc import Container
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from botkit.sources.catalogue import DATASETS
from botkit.sources.draft import Rank
from botkit.sources.reader import Origin, Piece
from botkit.streams.accounts import Account


@dataclass
class Times:
    """The newest times that some pieces show, by dataset."""

    active: defaultdict[str | None, str] = field(default_factory=lambda: defaultdict(str))
    made: defaultdict[str | None, str] = field(default_factory=lambda: defaultdict(str))

    def note(self, piece: Piece) -> None:
        """A piece that names no dataset is noted under None."""
        account, dataset = piece.account, piece.account.get("dataset")
        if account.get("dated_by_creation"):
            # An earlier run had nothing better, and this one may.
            made, time = account.pop("observed_at", ""), _latest_sign(piece)
            del account["dated_by_creation"]
        elif time := account.get("observed_at", ""):
            made = ""
        else:
            made = account["profile"].get("created_at", "") if "profile" in account else ""
            time = _latest_sign(piece) if "posts" in account else piece.active_at
        if time and time > self.active[dataset]:
            self.active[dataset] = time
        if made and made > self.made[dataset]:
            self.made[dataset] = made


class Setting(NamedTuple):
    """What the records of a dataset are given, unless they have their own."""

    dataset: str
    domain: str
    # Of publication, if the dataset is a published one.
    year: int | None
    observed_at: str
    dated_by_creation: bool


@dataclass
class Placer:
    # As the user gave them.
    dataset: str | None
    observed_at: str | None
    # Datasets whose newest time is only that at which an account was made.
    dated_by_creation: dict[str, str] = field(default_factory=dict)
    # Posts given with --posts date the accounts of every dataset, and are kept under None.
    _newest: Times = field(default_factory=Times)
    # Of the files that list no accounts, such as a table of posts beside one of profiles.
    _newest_loose_time: str = ""

    def __post_init__(self) -> None:
        self.setting = lru_cache(1024)(self._setting)

    def note(self, times: Times, origin: Origin) -> None:
        """Every piece is noted before any record is placed."""
        for newest, noted in ((self._newest.active, times.active), (self._newest.made, times.made)):
            for named, time in noted.items():
                dataset = None if origin.attached else origin.dataset if named is None else named
                newest[dataset] = max(newest[dataset], time)

    def all_noted(self, with_records: Container[str | None]) -> None:
        loose = (time for dataset, time in self._newest.active.items() if dataset not in with_records)
        self._newest_loose_time = max(loose, default="")

    def _setting(self, own_dataset: str, undated: bool) -> Setting:
        dataset = self.dataset or own_dataset
        published = DATASETS.get(dataset) or DATASETS.get(own_dataset)
        domain, year = (published.domain, published.year) if published else (dataset, None)
        if not undated:
            return Setting(dataset, domain, year, "", False)
        if known := self.observed_at or (published and published.observed_at):
            return Setting(dataset, domain, year, known, False)
        active, made = (max(newest[own_dataset], newest[None]) for newest in (self._newest.active, self._newest.made))
        if made <= active:
            return Setting(dataset, domain, year, active, False)
        if made < self._newest_loose_time:
            return Setting(dataset, domain, year, self._newest_loose_time, False)
        self.dated_by_creation[dataset] = made
        return Setting(dataset, domain, year, made, True)

    def place(self, record: Account, active_at: str, origin: Origin) -> Rank:
        own_time = record.get("observed_at")
        dataset, domain, year, time, by_creation = self.setting(record.get("dataset", origin.dataset), not own_time)
        record["dataset"] = dataset
        if self.dataset and dataset in record.get("also_in", ()):
            record["also_in"].remove(dataset)
        record.setdefault("domain", domain)
        if by_creation:
            record["dated_by_creation"] = True
        if observed := own_time or time:
            record["observed_at"] = observed
        profile = record.get("profile", {})
        if origin.lapsed:
            drop_lapsed(record, record, origin)
        # A passing sight of an account, without its counts or its bio, never displaces a whole profile.
        detail = 3 if "followers" in profile else 2 if "description" in profile else bool(profile)
        return detail, year or int(observed[:4] or 0), observed, dataset, active_at


def drop_lapsed(piece: Account, record: Account, origin: Origin) -> None:
    """Take from a piece's profile the fields that had changed their meaning when its `record` was observed."""
    if origin.lapsed and "profile" in piece:
        for name in origin.lapsed(record.get("platform"), record.get("observed_at", "")):
            piece["profile"].pop(name, None)  # type: ignore[misc]


def _latest_sign(piece: Piece) -> str:
    newest = piece.active_at
    for post in piece.account.get("posts", ()):
        if post.get("created_at", "") > newest:
            newest = post["created_at"]
    return newest
