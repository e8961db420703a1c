"""cresci-2015 and cresci-2017: a folder or archive per group of accounts, whose name is the label."""

import io
import logging
from collections.abc import Iterable, Iterator
from typing import Any, cast

from botkit.errors import BotkitError, MalformedError
from botkit.sources import delimited, twitter_users, values
from botkit.sources.catalogue import dataset_in
from botkit.sources.pieces import add_entities_from_text, edge_pieces, post_piece, reposted_handle
from botkit.sources.reader import FileReader, Piece, Source
from botkit.sources.twitter_users import PLATFORM
from botkit.streams.accounts import Account, Label, Post

log = logging.getLogger(__name__)

_SPAMBOTS = [*(f"social_spambots_{n}" for n in (1, 2, 3)), *(f"traditional_spambots_{n}" for n in (1, 2, 3, 4))]
_GROUPS: dict[str, tuple[str, Label]] = {
    **dict.fromkeys(["e13", "tfp"], ("cresci-2015", "human")),
    **dict.fromkeys(["fsf", "int", "twt"], ("cresci-2015", "bot")),
    "genuine_accounts": ("cresci-2017", "human"),
    **dict.fromkeys(["fake_followers", *_SPAMBOTS], ("cresci-2017", "bot")),
}
# A column that each file has. It tells the file from a user's own that shares its name.
_FILES = {"users": b"statuses_count", "tweets": b"user_id", "friends": b"source_id", "followers": b"source_id"}
_ENGAGEMENT = {"likes": "favorite_count", "reposts": "retweet_count", "replies": "reply_count"}


def _group(source: Source) -> str | None:
    return next((name for name in reversed(source.path[:-1]) if name in _GROUPS), None)


def _recognises(source: Source) -> bool:
    column = _FILES.get(source.path[-1])
    return bool(column and _group(source) and column in source.input.head.partition(b"\n")[0])


def _read(source: Source) -> Iterator[Piece]:
    group, file = _group(source), source.path[-1]
    if group is None or file not in _FILES:
        raise BotkitError(f"{source.name} is not a file of a cresci group, such as genuine_accounts.csv/users.csv")
    dataset, label = _GROUPS[group]
    if not dataset_in(source.path):
        source.origin.dataset = dataset
    source.origin.group = group
    if file != "users":
        source.origin.lists.add("posts" if file == "tweets" else "edges")
    # The published tweets hold a few bytes that are not UTF-8.
    rows = delimited.rows(source.name, io.TextIOWrapper(source.input.stream, "utf-8-sig", "replace", newline=""))
    header = next(rows, delimited.Row(0, [], "")).cells

    def convert(row: delimited.Row) -> Iterable[Piece]:
        if file == "tweets" and not dict(zip(header, row.cells, strict=False)).get("user_id"):
            # The published tweets of genuine_accounts have one such row.
            log.warning("%s, line %s: left out a post that has no author", source.name, row.line)
            return []
        cells = {
            name: None if cell in ("", "NULL") else cell for name, cell in delimited.by_column(header, row).items()
        }
        if file == "users":
            return [_user(cells, label)]
        if file == "tweets":
            return [_tweet(cells)]
        start, end = (values.account_id(cells.get(column), column) for column in ("source_id", "target_id"))
        return edge_pieces(start, "follows", end, PLATFORM)

    yield from delimited.converted(source, rows, convert)


def _time(cell: str, column: str) -> str:
    milliseconds = cell.removesuffix("L")
    if milliseconds.isdecimal() and len(milliseconds) < 18:
        return values.epoch_time(int(milliseconds) // 1000, column)
    return values.platform_time(cell, column)


def _user(cells: dict[str, Any], label: Label) -> Piece:
    cells.update((column, cells[column] or False) for column in twitter_users.FLAGS.values() if column in cells)
    if cells.get("created_at"):
        cells["created_at"] = _time(cells["created_at"], "created_at")
    profile = twitter_users.profile(cells)
    if "time_zone" in cells:
        # These were collected while accounts still showed a time zone.
        profile.setdefault("time_zone", "")
    account: Account = {"id": twitter_users.user_id(cells), "platform": PLATFORM, "label": label, "profile": profile}
    if seen := cells.get("crawled_at") or cells.get("updated"):
        account["observed_at"] = _time(seen, "crawled_at")
    return Piece(account)


def _tweet(cells: dict[str, Any]) -> Piece:
    if "text" not in cells:
        raise MalformedError("there is no text column")
    post: Post = {"id": values.account_id(cells.get("id")), "text": cells["text"] or ""}
    if cells.get("created_at"):
        post["created_at"] = _time(cells["created_at"], "created_at")
    if cells.get("source"):
        post["client"] = values.without_markup(cells["source"])
    target = reposted_handle(post["text"])
    if target or cells.get("retweeted_status_id") not in (None, "0"):
        # A repost's counts are those of the post it repeats.
        post["kind"] = "repost"
    else:
        target = None if cells.get("in_reply_to_user_id") == "0" else cells.get("in_reply_to_user_id")
        post["kind"] = "original" if cells.get("in_reply_to_status_id") in (None, "0") and not target else "reply"
        post.update(cast(Post, values.counts(cells, _ENGAGEMENT)))
    return post_piece(values.account_id(cells["user_id"], "user_id"), add_entities_from_text(post), PLATFORM, target)


READER = FileReader(_recognises, _read)
