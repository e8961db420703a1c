"""One account, as its pieces arrive."""

from collections.abc import Callable, Iterable
from datetime import datetime
from operator import itemgetter
from typing import Any, cast

from botkit.errors import BotkitError
from botkit.streams import jsonl, limits
from botkit.streams.accounts import Account, Post

# Orders the records of an account: the greatest gives the profile.
Rank = tuple[bool, bool, int, str, str, str]

_KEY_ORDER = (
    "id", "platform", "dataset", "also_in", "domain", "label", "split", "fold", "observed_at", "context",
    "profile", "posts", "edges",
)  # fmt: skip


class Draft:
    def __init__(self, max_posts: int | None) -> None:
        self.record: Account = {"id": ""}
        self.rank: Rank | None = None
        self.source = ""
        # The dataset of each record that was added, and how many it gave.
        self.records: dict[str, int] = {}
        self.also_in: set[str] = set()
        self.groups: set[tuple[str, str]] = set()
        self.labels: set[str] = set()
        self.splits: set[str] = set()
        self.context = True
        self.posts: dict[object, Post] | None = None
        self.edges: dict[str, dict[str, None]] | None = None
        self.repeated_posts = 0
        self._max_posts = max_posts
        self._unmeasured = 0
        self._anonymous = 0
        self._all_dated = True

    def add_record(self, record: Account, rank: Rank, source: str) -> None:
        """Count a record, and keep it if it is the newest. It already has its dataset and its time."""
        if self.rank is not None:
            self._check_same_account(record, source)
        if self.rank is None or rank >= self.rank:
            self.record, self.rank, self.source = record, rank, source
        self.records[record["dataset"]] = self.records.get(record["dataset"], 0) + 1
        self.also_in.update(record.get("also_in", ()))
        self.context &= record.get("context", False)
        # Two records may each hold the same posts without ids, as when a stream is read twice.
        if self.posts and (posts := record.get("posts")):
            held = {jsonl.encode(post) for post in self.posts.values() if "id" not in post}
            record["posts"] = [post for post in posts if "id" in post or jsonl.encode(post) not in held]
            self.repeated_posts += len(posts) - len(record["posts"])
        self.add_part(record)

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
            elif (held := self.posts.get(post["id"])) is None:
                self.posts[post["id"]] = post
            else:
                self.repeated_posts += 1
                self.posts[post["id"]] = max(post, held, key=lambda copy: (len(copy.get("text", "")), len(copy)))

    def _check_same_account(self, other: Account, source: str) -> None:
        """Refuse to merge what are plainly two accounts with one id, as when ids are row numbers or were rounded."""
        first, second = self.record.get("profile", {}), other.get("profile", {})
        if first.get("handle", "").lower() == second.get("handle", "").lower():
            return
        if "created_at" in first and "created_at" in second:
            gap = datetime.fromisoformat(first["created_at"]) - datetime.fromisoformat(second["created_at"])
            different = abs(gap.total_seconds()) > 86400
        else:
            # On a known platform an id outlives a change of handle.
            renamed = "platform" in other and other.get("observed_at") != self.record.get("observed_at")
            different = "handle" in first and "handle" in second and not renamed
        if different:
            raise BotkitError(
                f"the id {other['id']} belongs to two different accounts: {first.get('handle', 'one')} in "
                f"{self.source} and {second.get('handle', 'another')} in {source}. The ids may be row numbers, or "
                "rounded by a spreadsheet. Correct them, or use the handles as ids with --map id=COLUMN"
            )

    def grew_by(self, size: int) -> None:
        """Keep the account within the record limit, however many pieces it has."""
        self._unmeasured += size
        if self._unmeasured > limits.RECORD_BYTES // 2:
            self._unmeasured = 0
            if self.posts:
                self.posts = dict(self._kept_posts(self.posts))
            edges = [list(targets) for targets in (self.edges or {}).values()]
            if (
                len(jsonl.encode([self.record.get("profile"), edges, list((self.posts or {}).values())]))
                > limits.RECORD_BYTES
            ):
                raise BotkitError(
                    f"account {self.record['id']}: {limits.RECORD_TOO_LARGE}. Keep fewer posts with --max-posts N"
                )

    def _kept_posts(self, posts: dict[object, Post]) -> list[tuple[object, Post]]:
        kept = list(posts.items())
        newest = sorted(kept, key=lambda item: item[1].get("created_at", ""), reverse=True)[: self._max_posts]
        if self._all_dated:
            return newest
        chosen = set(map(itemgetter(0), newest))
        return [item for item in kept if item[0] in chosen]

    def account(self, id_of: Callable[[str, str | None], str]) -> Account:
        fields: dict[str, Any] = dict(self.record)
        platform = fields.get("platform")

        def ids(names: Iterable[str]) -> list[str]:
            return list(dict.fromkeys(name if name.isdigit() else id_of(name, platform) for name in names))

        # A label or a published split that the sources disagree on is unknown.
        for key, values in (("label", self.labels), ("split", self.splits)):
            fields[key] = next(iter(values)) if len(values) == 1 else None
        fields["also_in"] = sorted(self.also_in.union(self.records) - {fields["dataset"]}) or None
        fields["context"] = (self.context and not self.labels) or None
        if self.posts is not None:
            fields["posts"] = [post for _, post in self._kept_posts(self.posts)]
            for post in fields["posts"]:
                if post.get("mentions"):
                    post["mentions"] = ids(post["mentions"])
        if self.edges is not None:
            fields["edges"] = {relation: ids(targets) for relation, targets in sorted(self.edges.items())}
        ordered = {key: value for key in _KEY_ORDER if (value := fields.pop(key, None)) is not None}
        return cast(Account, ordered | fields)
