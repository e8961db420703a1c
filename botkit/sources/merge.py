"""Decides which account each piece belongs to, and which record of an account is the newest."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from botkit.errors import BotkitError
from botkit.sources.draft import Draft, Rank
from botkit.sources.placing import Placer
from botkit.sources.reader import AUTHOR_OF, Origin, Piece
from botkit.sources.same_account import check_same_account
from botkit.sources.spool import Spool
from botkit.sources.store import Batch, Store, bare_handle, unpacked
from botkit.sources.tally import Tally, outgoing
from botkit.streams.accounts import Account

# One id may be an account on each of several platforms.
Drafts = dict[str | None, Draft]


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
    # Datasets that list their accounts. In the others, whoever posts or has an edge is an account.
    _with_records: set[str] = field(default_factory=set)
    _lists: dict[tuple[str, str] | None, set[str]] = field(default_factory=dict)
    _stand_ins: Spool[tuple[Piece, int]] = field(default_factory=Spool)

    def __post_init__(self) -> None:
        self.placer = Placer(self.options.dataset, self.options.observed_at)

    def add(self, name: str, origin: Origin, pieces: Iterable[Piece]) -> None:
        number, platform = len(self._files), self.options.platform
        self._files.append((name, origin))
        for piece in pieces:
            account = piece.account
            if platform:
                account["platform"] = platform
            if not (piece.part or piece.stands_in):
                self._with_records.add(origin.dataset)
            self.placer.note(piece, origin)
            if piece.stands_in:
                self._stand_ins.add((piece, number))
            else:
                self.store.add(piece, number)
        if origin.lists:
            listed = self._lists.setdefault(None if origin.attached else (origin.dataset, origin.group), set())
            listed.update(origin.lists)
        if origin.left_out:
            self.tally.left_out[self.options.dataset or origin.dataset] += origin.left_out

    def accounts(self) -> Iterator[Account]:
        self.placer.all_noted(self._with_records)
        for piece, number in self._stand_ins:
            piece.part = self._is_listed(self._files[number][1])
            self.store.add(piece, number)
        for batches in self.store.grouped():
            drafts: Drafts = {}
            for batch in batches:
                self._take(batch, drafts)
            for draft in drafts.values():
                yield self._finished(draft)

    def _take(self, batch: Batch, drafts: Drafts) -> None:
        _, number, are_parts, body = batch
        name, origin = self._files[number]
        for account, active_at in unpacked(body):
            if not are_parts:
                self._add_record(account, self.placer.place(account, active_at, origin), name, origin, drafts)
            elif draft := drafts.get(account.get("platform")) or self._owner(account, name, origin, drafts):
                if "profile" in account or "extra" in account:
                    draft.fill_in(account)
                if origin.attached and "label" in account:
                    # With --labels, the user settles what the sources of an earlier run disagreed on.
                    draft.record.pop("label_conflict", None)
                draft.add_part(account)
            elif self._stands_alone(account, origin):
                if account["id"].startswith("@"):
                    account["id"] = bare_handle(account["id"]) or account["id"]
                self._add_record(account, self.placer.place(account, active_at, origin), name, origin, drafts)
            else:
                self._count_stray(account, origin)
        for draft in drafts.values():
            draft.grew_by(len(body))

    def _add_record(self, record: Account, rank: Rank, name: str, origin: Origin, drafts: Drafts) -> None:
        platform, group = record.get("platform"), (origin.dataset, origin.group)
        self.tally.by_dataset[record["dataset"]]["records"] += 1
        if (draft := drafts.get(platform)) is None:
            drafts[platform] = Draft(record, rank, name, group, self.options.max_posts)
            return
        if not (origin.platform_ids and group in draft.groups):
            check_same_account(draft.record, draft.source, record, name)
        draft.add_record(record, rank, name, group)

    def _owner(self, part: Account, name: str, origin: Origin, drafts: Drafts) -> Draft | None:
        """A table seldom names its platform, so its parts go to the one account that has their id."""
        candidates = [draft for platform, draft in drafts.items() if platform is None or "platform" not in part]
        if not origin.attached and origin.dataset in self._with_records:
            candidates = [draft for draft in candidates if (origin.dataset, origin.group) in draft.groups]
        if len(candidates) > 1:
            raise BotkitError(
                f"{name}: the id {part['id']} is an account on several platforms. Add a platform column to the file"
            )
        return candidates[0] if candidates else None

    def _is_listed(self, origin: Origin) -> bool:
        return bool(self._with_records) if origin.attached else origin.dataset in self._with_records

    def _stands_alone(self, part: Account, origin: Origin) -> bool:
        has_evidence = "posts" in part or "edges" in part
        return has_evidence and not self._is_listed(origin) and not part["id"].startswith(AUTHOR_OF)

    def _count_stray(self, part: Account, origin: Origin) -> None:
        counts = self.tally.by_dataset[self.options.dataset or origin.dataset]
        counts["stray_labels"] += "label" in part
        if "posts" in part:
            counts["stray_posts"] += len(part["posts"])
        elif "edges" in part:
            # A follow is told to both ends, and is lost only if neither is an account.
            followed = part["edges"].get("follows", ())
            kept = sum(1 for target in followed if self.store.find(target, part.get("platform")))
            counts["stray_edges"] += outgoing(part) - kept

    def _finished(self, draft: Draft) -> Account:
        for group in (None, *draft.groups):
            if listed := self._lists.get(group):
                if "posts" in listed:
                    draft.record.setdefault("posts", [])
                if "edges" in listed:
                    draft.record.setdefault("edges", {})
        account = draft.account(self.store.ids)
        if "profile" in account and account["id"] == account["profile"].get("handle"):
            # Of its spellings, the one that edges use.
            account["id"] = self.store.find(bare_handle(account["id"]), account.get("platform")) or account["id"]
        self.tally.count_written(account, draft.split_conflict, draft.repeated_posts)
        return account
