"""One account, as its pieces arrive."""

from collections.abc import Callable, Iterable
from typing import Any, cast

from botkit.errors import BotkitError
from botkit.streams import jsonl, limits
from botkit.streams.accounts import Account, Post

# Orders the records of an account: the greatest gives the profile.
Rank = tuple[int, int, str, str, str]

_KEY_ORDER = dict.fromkeys((
    "id", "platform", "dataset", "also_in", "domain", "label", "label_conflict", "split", "fold", "observed_at",
    "context", "profile", "posts", "edges",
))  # fmt: skip
_COLLECTION = ("dataset", "observed_at")


class Draft:
    def __init__(self, record: Account, rank: Rank, source: str, max_posts: int | None) -> None:
        self.record, self.rank, self.source = record, rank, source
        # The dataset of each record that was added, and how many it gave.
        self.records: dict[str, int] = {}
        self.also_in: set[str] = set()
        self.groups: set[tuple[str, str]] = set()
        self.labels: set[str] = set()
        self.splits: set[str] = set()
        # An earlier run found that its sources disagree on the label.
        self.disputed = False
        self.context = True
        self.posts: dict[object, Post] | None = None
        self.edges: dict[str, dict[str, None]] | None = None
        self.repeated_posts = 0
        self._max_posts = max_posts
        self._size = 0
        self._measure_at = limits.RECORD_BYTES
        self._anonymous = 0
        self._all_dated = True

    def add_record(self, record: Account, rank: Rank, source: str) -> None:
        """Count a record, and keep it if it is the newest. It already has its dataset and its time."""
        other = record
        if rank >= self.rank:
            other, self.record, self.rank, self.source = self.record, record, rank, source
        # Two tables of one collection may each hold some of an account's columns.
        if other is not self.record and all(other.get(key) == self.record.get(key) for key in _COLLECTION):
            self.fill_in(other)
        self.records[record["dataset"]] = self.records.get(record["dataset"], 0) + 1
        if "also_in" in record:
            self.also_in.update(record["also_in"])
        self.context &= record.get("context", False)
        self.disputed |= record.get("label_conflict", False)
        # Two records may each hold the same posts without ids, as when a stream is read twice.
        if self._anonymous and self.posts and (posts := record.get("posts")):
            held = {jsonl.encode(post) for post in self.posts.values() if "id" not in post}
            record["posts"] = [post for post in posts if "id" in post or jsonl.encode(post) not in held]
            self.repeated_posts += len(posts) - len(record["posts"])
        self.add_part(record)

    def fill_in(self, other: Account) -> None:
        """Take what the kept record leaves unknown."""
        record: Any = self.record
        for key in ("profile", "extra"):
            if known := other.get(key):
                held = record.setdefault(key, {})
                held.update({name: value for name, value in known.items() if name not in held})  # type: ignore[attr-defined]

    def add_part(self, part: Account) -> None:
        if "posts" in part:
            self._add_posts(part["posts"])
        if "edges" in part:
            if self.edges is None:
                self.edges = {}
            for relation, targets in part["edges"].items():
                self.edges.setdefault(relation, {}).update(dict.fromkeys(targets))
        if "label" in part:
            self.labels.add(part["label"])
        if "split" in part:
            self.splits.add(part["split"])

    def _add_posts(self, posts: Iterable[Post]) -> None:
        if self.posts is None:
            self.posts = {}
        for post in posts:
            self._all_dated &= "created_at" in post
            if "id" not in post:
                # Without an id, a repeated text is a post made twice, which is evidence.
                self._anonymous += 1
                self.posts[self._anonymous] = post
            elif (held := self.posts.setdefault(post["id"], post)) is not post:
                self.repeated_posts += 1
                self.posts[post["id"]] = max(post, held, key=lambda copy: (len(copy.get("text", "")), len(copy)))

    def grew_by(self, size: int) -> None:
        """Keep the draft near the record limit, however many pieces it has."""
        self._size += size
        if self._size > self._measure_at:
            if self.posts:
                self.posts = self._kept_posts(self.posts)
            edges = [list(targets) for targets in (self.edges or {}).values()]
            self._size = self._checked_size([self.record.get("profile"), edges, list((self.posts or {}).values())])
            self._measure_at = max(limits.RECORD_BYTES, self._size * 5 // 4)

    def _checked_size(self, content: object) -> int:
        if (size := len(jsonl.encode(content))) >= limits.RECORD_BYTES:
            raise BotkitError(
                f"account {self.record['id']}: {limits.RECORD_TOO_LARGE}. Keep fewer posts with --max-posts N"
            )
        return size

    def _kept_posts(self, posts: dict[object, Post]) -> dict[object, Post]:
        """The newest, first; or, where some are undated, in the source's order."""
        newest = sorted(posts, key=lambda key: posts[key].get("created_at", ""), reverse=True)[: self._max_posts]
        kept = {key: posts[key] for key in newest}
        return kept if self._all_dated else {key: post for key, post in posts.items() if key in kept}

    def account(self, ids: Callable[[Iterable[str], str | None], list[str]]) -> Account:
        """The finished account. `ids` looks up the names in its edges and mentions."""
        fields: dict[str, Any] = {**_KEY_ORDER, **self.record}
        # A label or a published split that the sources disagree on is unknown.
        conflict = self.disputed or len(self.labels) > 1
        fields["label"] = None if conflict else next(iter(self.labels), None)
        fields["label_conflict"] = conflict or None
        fields["split"] = next(iter(self.splits)) if len(self.splits) == 1 else None
        fields["context"] = (self.context and not self.labels) or None
        if self.also_in or len(self.records) > 1:
            fields["also_in"] = sorted(self.also_in.union(self.records) - {fields["dataset"]}) or None
        platform = fields["platform"]
        if self.posts is not None:
            fields["posts"] = list(self._kept_posts(self.posts).values())
            for post in fields["posts"]:
                if post.get("mentions"):
                    post["mentions"] = ids(post["mentions"], platform)
        if self.edges is not None:
            edges = {relation: ids(self.edges[relation], platform) for relation in sorted(self.edges)}
            # A relation is left out if it named only the authors of posts that the input lacks.
            fields["edges"] = {name: targets for name, targets in edges.items() if targets or not self.edges[name]}
        account = {key: value for key, value in fields.items() if value is not None or key not in _KEY_ORDER}
        if self._size > limits.RECORD_BYTES // 2:
            self._checked_size(account)
        return cast(Account, account)
