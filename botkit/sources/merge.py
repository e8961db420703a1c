"""Decides which account each piece belongs to, and which record of an account is the newest."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from botkit.errors import BotkitError
from botkit.sources.catalogue import DATASETS
from botkit.sources.draft import Draft, Rank
from botkit.sources.reader import Origin, Piece
from botkit.sources.store import Batch, Store, bare_handle
from botkit.sources.tally import Tally
from botkit.streams.accounts import Account


@dataclass(frozen=True)
class MergeOptions:
    dataset: str | None = None
    platform: str | None = None
    observed_at: str | None = None
    max_posts: int | None = None


@dataclass
class Merger:
    store: Store
    options: MergeOptions
    tally: Tally = field(default_factory=Tally)
    _files: list[tuple[str, Origin]] = field(default_factory=list)
    _newest_time: dict[str, str] = field(default_factory=dict)
    # Datasets that list their accounts. In the others, whoever posts or has an edge is an account.
    _with_records: set[str] = field(default_factory=set)
    _lists: dict[tuple[str, str] | None, set[str]] = field(default_factory=dict)

    def add(self, name: str, origin: Origin, pieces: Iterable[Piece]) -> None:
        self._files.append((name, origin))
        self.store.add(self._noted(origin, pieces), len(self._files) - 1)
        self._lists.setdefault(None if origin.attached else (origin.dataset, origin.group), set()).update(origin.lists)

    def _noted(self, origin: Origin, pieces: Iterable[Piece]) -> Iterator[Piece]:
        newest, has_records, platform = "", False, self.options.platform
        for piece in pieces:
            account = piece.account
            if platform:
                account["platform"] = platform
            if not piece.part:
                has_records = True
                created_at = account["profile"].get("created_at", "") if "profile" in account else ""
                newest = max(newest, piece.active_at, created_at, account.get("observed_at", ""))
            for post in account.get("posts", ()):
                newest = max(newest, post.get("created_at", ""))
            yield piece
        # Posts given with --posts date the accounts of every dataset.
        dataset = "" if origin.attached else origin.dataset
        self._newest_time[dataset] = max(newest, self._newest_time.get(dataset, ""))
        if has_records:
            self._with_records.add(origin.dataset)

    def accounts(self) -> Iterator[Account]:
        for batches in self.store.grouped():
            # One id may be an account on each of several platforms.
            drafts: dict[str | None, Draft] = {}
            for batch in batches:
                self._take(batch, drafts)
            for draft in drafts.values():
                yield self._finished(draft)

    def _take(self, batch: Batch, drafts: dict[str | None, Draft]) -> None:
        name, origin = self._files[batch.origin]
        for piece in batch.pieces:
            account = piece.account
            draft = self._owner(account, name, origin, drafts) if piece.part else None
            if draft:
                draft.add_part(account)
            elif not piece.part or self._stands_alone(account, origin):
                platform = account.get("platform")
                draft = drafts.get(platform) or drafts.setdefault(platform, Draft(self.options.max_posts))
                if piece.part and account["id"].startswith("@"):
                    account["id"] = bare_handle(account["id"])
                draft.add_record(account, self._placed(piece, origin), name)
                draft.groups.add((origin.dataset, origin.group))
            else:
                self._count_stray(account, origin)
        for draft in drafts.values():
            draft.grew_by(batch.bytes)

    def _owner(self, part: Account, name: str, origin: Origin, drafts: dict[str | None, Draft]) -> Draft | None:
        if (platform := part.get("platform")) in drafts:
            return drafts[platform]
        # A table seldom names its platform, so its parts go to the one account that has their id.
        candidates = [draft for known, draft in drafts.items() if platform is None or known is None]
        if not origin.attached and origin.dataset in self._with_records:
            candidates = [draft for draft in candidates if (origin.dataset, origin.group) in draft.groups]
        if len(candidates) > 1:
            raise BotkitError(
                f"{name}: the id {part['id']} is an account on several platforms. Add a platform column to the file"
            )
        return candidates[0] if candidates else None

    def _stands_alone(self, part: Account, origin: Origin) -> bool:
        listed = bool(self._with_records) if origin.attached else origin.dataset in self._with_records
        return not listed and ("posts" in part or "edges" in part)

    def _placed(self, piece: Piece, origin: Origin) -> Rank:
        """Give a record its dataset, domain and time, and say how new it is."""
        record, options = piece.account, self.options
        own_dataset = record.get("dataset", origin.dataset)
        record["dataset"] = dataset = options.dataset or own_dataset
        published = DATASETS.get(dataset) or DATASETS.get(own_dataset)
        if "domain" not in record:
            record["domain"] = published.domain if published else dataset
        newest = max(self._newest_time.get(origin.dataset, ""), self._newest_time.get("", ""))
        observed = record.get("observed_at") or options.observed_at or (published and published.observed_at) or newest
        if observed:
            record["observed_at"] = observed
        profile = record.get("profile", {})
        year = published.year if published else int(observed[:4] or 0)
        # A passing sight of an account, without its counts, never displaces a whole profile.
        return bool(profile), "followers" in profile, year, observed, dataset, piece.active_at

    def _count_stray(self, part: Account, origin: Origin) -> None:
        counts = self.tally.by_dataset[self.options.dataset or origin.dataset]
        counts["stray_labels"] += "label" in part
        counts["stray_posts"] += len(part.get("posts", ()))
        if "posts" not in part:
            counts["stray_edges"] += _outgoing(part) - len(part.get("edges", {}).get("follows", ()))

    def _finished(self, draft: Draft) -> Account:
        listed = self._lists.get(None, set()).union(*(self._lists.get(group, ()) for group in draft.groups))
        if "posts" in listed and draft.posts is None:
            draft.posts = {}
        if "edges" in listed and draft.edges is None:
            draft.edges = {}
        account = draft.account(self.store.id_of)
        for dataset, records in draft.records.items():
            self.tally.by_dataset[dataset]["records"] += records
        counts = self.tally.by_dataset[account["dataset"]]
        counts["written"] += 1
        counts[account.get("label") or ("conflicting" if draft.labels else "unlabelled")] += 1
        counts["context"] += "context" in account
        counts["split_conflict"] += len(draft.splits) > 1
        counts["repeated_posts"] += draft.repeated_posts
        counts["posts"] += len(account.get("posts", ()))
        counts["edges"] += _outgoing(account)
        return account


def _outgoing(account: Account) -> int:
    return sum(len(targets) for relation, targets in account.get("edges", {}).items() if relation != "followed_by")
