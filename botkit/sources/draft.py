"""One account, as its pieces arrive."""

from collections.abc import Callable
from typing import Any

from botkit.errors import BotkitError
from botkit.streams import jsonl, limits
from botkit.streams.accounts import Account, Label, Part, Post

# Orders the records of an account: the greatest gives the profile.
Rank = tuple[int, int, str, str, str]


class Draft:
    __slots__ = (
        "_max_posts", "_measure_at", "_size", "_undated", "context", "datasets", "disputed", "edges", "groups",
        "labels", "posts", "rank", "record", "repeated_posts", "source", "splits",
    )  # fmt: skip

    def __init__(self, record: Account, rank: Rank, source: str, max_posts: int | None) -> None:
        self.record, self.rank, self.source = record, rank, source
        self.datasets: set[str] = set()
        self.groups: set[tuple[str, str]] = set()
        self.labels: set[Label] = set()
        self.splits: set[Part] = set()
        # An earlier run found that its sources disagree on the label.
        self.disputed = False
        self.context = True
        self.posts: list[Post] | None = None
        self.edges: dict[str, list[str]] | None = None
        self.repeated_posts = self._size = 0
        self._undated = False
        self._max_posts = max_posts
        self._measure_at = limits.RECORD_BYTES

    def add_record(self, record: Account, rank: Rank, source: str) -> None:
        """Take from a record what is pooled, and keep the rest if it is the newest. It has its dataset and time."""
        if (other := record) is not self.record:
            if rank >= self.rank:
                other, self.record, self.rank, self.source = self.record, record, rank, source
            # Two tables of one collection may each hold some of an account's columns.
            if other["dataset"] == self.record["dataset"] and other.get("observed_at") == self.record.get(
                "observed_at"
            ):
                self.fill_in(other)
        self.datasets.add(record["dataset"])
        self.datasets.update(record.pop("also_in", ()))
        self.context &= record.pop("context", False)
        self.disputed |= record.pop("label_conflict", False)
        # Two records may each hold the same posts without ids, as when a stream is read twice.
        if self.posts and (posts := record.get("posts")) and not all("id" in post for post in posts):
            held = {jsonl.encode(post) for post in self.posts if "id" not in post}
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
            if self.posts is None:
                self.posts = []
            self.posts += part.pop("posts")
        if "edges" in part:
            if self.edges is None:
                self.edges = part.pop("edges")
            else:
                for relation, targets in part.pop("edges").items():
                    self.edges.setdefault(relation, []).extend(targets)
        if "label" in part:
            self.labels.add(part.pop("label"))
        if "split" in part:
            self.splits.add(part.pop("split"))

    def grew_by(self, size: int) -> None:
        """Keep the draft near the record limit, however many pieces it has."""
        self._size += size
        if self._size > self._measure_at:
            self.posts = self.posts and self._kept(self.posts)
            self.edges = self.edges and {name: list(dict.fromkeys(targets)) for name, targets in self.edges.items()}
            self._size = self._checked_size([self.record.get("profile"), self.edges, self.posts])
            self._measure_at = max(limits.RECORD_BYTES, self._size * 5 // 4)

    def _checked_size(self, content: object) -> int:
        if (size := len(jsonl.encode(content))) >= limits.RECORD_BYTES:
            raise BotkitError(
                f"account {self.record['id']}: {limits.RECORD_TOO_LARGE}. Keep fewer posts with --max-posts N"
            )
        return size

    def _kept(self, posts: list[Post]) -> list[Post]:
        """Each post once: the newest first, or, where some are undated, in the source's order."""
        if len(posts) == 1 and self._max_posts is None:
            return posts
        distinct: dict[object, Post] = {}
        for number, post in enumerate(posts):
            # Without an id, a repeated text is a post made twice, which is evidence.
            if (held := distinct.setdefault(post.get("id", number), post)) is not post:
                distinct[post["id"]] = max(post, held, key=lambda copy: (len(copy.get("text", "")), len(copy)))
        self.repeated_posts += len(posts) - len(distinct)
        self._undated |= not all("created_at" in post for post in distinct.values())
        newest = sorted(distinct.values(), key=lambda post: post.get("created_at", ""), reverse=True)[: self._max_posts]
        if not self._undated:
            return newest
        chosen = set(map(id, newest))
        return [post for post in distinct.values() if id(post) in chosen]

    def account(self, ids: Callable[[list[str], str | None], list[str]]) -> Account:
        """The finished account, with its keys in the stream's order. `ids` looks up those whom it names."""
        record = self.record
        account: Account = {"id": record["id"]}
        if platform := record.get("platform"):
            account["platform"] = platform
        account["dataset"] = record["dataset"]
        if len(self.datasets) > 1:
            account["also_in"] = sorted(self.datasets - {record["dataset"]})
        account["domain"] = record["domain"]
        # A label or a published split that the sources disagree on is unknown.
        if self.disputed or len(self.labels) > 1:
            account["label_conflict"] = True
        elif self.labels:
            (account["label"],) = self.labels
        if len(self.splits) == 1:
            (account["split"],) = self.splits
        if self.context and not self.labels:
            account["context"] = True
        if "observed_at" in record:
            account["observed_at"] = record["observed_at"]
        account.update(record)
        if self.posts is not None:
            account["posts"] = self._kept(self.posts)
            for post in account["posts"]:
                if post.get("mentions"):
                    post["mentions"] = ids(post["mentions"], platform)
        if self.edges is not None:
            account["edges"] = {}
            for relation in sorted(self.edges):
                # A relation is left out if it named only the authors of posts that the input lacks.
                if (targets := ids(self.edges[relation], platform)) or not self.edges[relation]:
                    account["edges"][relation] = targets
        if self._size > limits.RECORD_BYTES // 2:
            self._checked_size(account)
        return account
