"""Twitter's API v2: pages and stream lines as the API or twarc writes them, and twarc's flattened tweets and users."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct, field

from botkit.sources import tweets_v2, twitter_users, values
from botkit.sources.capture import Capture, is_labelled
from botkit.sources.reader import JsonReader, Piece, Source
from botkit.sources.tweets_v2 import Tweet, User

_WHAT = "Twitter's API v2"
_NEIGHBOURS = re.compile(r"/2/users/(\d+)/(followers|following)\b")
_NO_DATA = {"errors", "meta", "__twarc", "title", "detail", "type", "status"}
# If some user of a page has each of these, they were asked for, and the users without them left them empty.
_OPTIONAL = ("description", "location", "url")

Raw = dict[str, Any]


class Twarc(Struct):
    url: str = ""
    retrieved_at: str | None = None


class Includes(Struct):
    users: list[User] = []
    tweets: list[Tweet] = []


class Page(Struct):
    users: list[User]
    tweets: list[Tweet]
    includes: Includes = field(default_factory=Includes)
    twarc: Twarc | None = None


def _is_tweet(item: Raw) -> bool:
    return "text" in item or "author_id" in item


def _recognises(record: Raw) -> bool:
    if "__twarc" in record:
        return True
    match record:
        case {"data": [dict(first), *_]} | {"data": dict(first)}:
            by_api = "includes" in record or "public_metrics" in first or "edit_history_tweet_ids" in first
            is_page = "meta" in record and ("author_id" in first or "profile_image_url" in first)
            return by_api or is_page or first.keys() == {"id", "name", "username"}
        case {"author": {"username": _}, "author_id": _} | {"public_metrics": dict()}:
            return "id" in record and not is_labelled(record)
    return False


def _inlined(item: Raw) -> Iterator[Raw]:
    """The users and tweets that twarc's `flatten` copied into an item, at any depth."""
    match item.get("entities"):
        case {"mentions": list(mentions)}:
            yield from (user for user in mentions if isinstance(user, dict) and "name" in user)
    referenced = item.get("referenced_tweets")
    inlined = [item.get("author"), item.get("in_reply_to_user"), item.get("pinned_tweet")]
    for inner in inlined + (referenced if isinstance(referenced, list) else []):
        # Where the API sent nothing, there is only the reference.
        if isinstance(inner, dict) and inner.keys() - {"id", "type"}:
            yield inner
            yield from _inlined(inner)


def _split(items: list[Raw]) -> Raw:
    return {
        "users": [item for item in items if not _is_tweet(item)],
        "tweets": [item for item in items if _is_tweet(item)],
    }


def _page(record: Raw) -> Page:
    if "data" in record:
        data = record["data"]
        items = values.shaped(data if isinstance(data, list) else [data], list[Raw], _WHAT)
        includes = record.get("includes", {})
    else:
        items, includes = [record], _split(list(_inlined(record)))
    return values.shaped({**_split(items), "includes": includes, "twarc": record.get("__twarc")}, Page, _WHAT)


def _check_counts(user: User) -> None:
    """Only a user with the API's three default fields may lack counts."""
    metrics = user.public_metrics
    has_more = user.description is not None or user.created_at or user.profile_image_url
    if not user.username or (metrics.followers_count is None if metrics else has_more):
        raise values.changed_layout(_WHAT, "a user has no `username` or `public_metrics`; ask for them in user.fields")


def _author(tweet: Tweet) -> str:
    if tweet.author_id is None or tweet.text is None:
        raise values.changed_layout(_WHAT, "a tweet has no `text` or `author_id`; ask for them in tweet.fields")
    return values.account_id(tweet.author_id, "author_id")


def _convert(record: Raw, source: Source) -> list[Piece]:
    if record and record.keys() <= _NO_DATA:
        source.origin.left_out["response(s) without data"] += 1
        return []
    page = _page(record)
    twarc = page.twarc or Twarc()
    observed_at = twarc.retrieved_at and values.platform_time(twarc.retrieved_at, "retrieved_at")
    source.origin.once_dated = twitter_users.drop_changed_fields_if_recent
    capture = Capture(source, twitter_users.PLATFORM, observed_at)

    users = {values.account_id(user.id): user for user in (*page.users, *page.includes.users)}
    tweets = {str(tweet.id): tweet for tweet in (*page.includes.tweets, *page.tweets)}
    authors = {tweet_id: _author(tweet) for tweet_id, tweet in tweets.items()}
    listed = dict.fromkeys(values.account_id(user.id) for user in page.users)
    subjects = {*listed, *map(_author, page.tweets)}
    # twarc asks for every field, and for every author.
    by_twarc = page.twarc is not None
    if by_twarc and page.tweets and subjects.isdisjoint(users) and "data" in record and "errors" not in record:
        raise values.changed_layout(_WHAT, "the authors are not in `includes.users`")
    every_field = by_twarc or all(any(getattr(user, name) for user in users.values()) for name in _OPTIONAL)
    included = [user for account_id, user in users.items() if account_id not in listed]
    for user in (*page.users, *included):
        _check_counts(user)
        account_id = values.account_id(user.id)
        profile = tweets_v2.profile(user, every_field=every_field)
        capture.account(account_id, profile, context=account_id not in subjects)
    for tweet_id, tweet in tweets.items():
        if (author := authors[tweet_id]) not in users:
            capture.account(author, None, context=author not in subjects)
        capture.post(author, *tweets_v2.read(tweet, authors, every_field=by_twarc))
    if neighbours := _NEIGHBOURS.search(twarc.url):
        for other in listed:
            capture.follow(*((other, neighbours[1]) if neighbours[2] == "followers" else (neighbours[1], other)))
    return capture.pieces


READER = JsonReader(_recognises, _convert)
