"""The tweet object of Twitter's API v1.1. X's web responses hold it too, under `legacy`."""

from typing import Any

from msgspec import Struct

from botkit.sources import tweets, twitter_users, values
from botkit.sources.capture import Capture
from botkit.sources.pieces import reposted_handle
from botkit.sources.tweets import Entities
from botkit.sources.twitter_users import User
from botkit.sources.values import Count


class Body(Struct, gc=False):
    full_text: str | None = None
    entities: Entities | None = None
    extended_entities: Entities | None = None


class Tweet(Body, kw_only=True):
    created_at: str
    id: Any = None
    id_str: Any = None
    text: str | None = None
    extended_tweet: Body | None = None
    user: User | None = None
    source: str | None = None
    lang: str | None = None
    favorite_count: Count | None = None
    retweet_count: Count | None = None
    reply_count: Count | None = None
    in_reply_to_user_id: Any = None
    in_reply_to_user_id_str: Any = None
    is_quote_status: bool | None = None
    quoted_status_permalink: dict[str, str] | None = None
    retweeted_status: "Tweet | None" = None
    quoted_status: "Tweet | None" = None


def read(tweet: Tweet, reposted: str | None, quoted: str | None) -> tweets.Read:
    """`reposted` and `quoted` are the authors of the tweets inside this one, where they came with it."""
    body = tweet.extended_tweet or tweet
    if (text := body.full_text or tweet.text) is None and body.full_text is None:
        raise values.changed_layout("a tweet", "it has no `full_text` or `text`")
    post = tweets.started(tweet.id_str or tweet.id, text or "", tweet.created_at, tweet.source, tweet.lang)
    if reposted := reposted or reposted_handle(post["text"]):
        post["kind"] = "repost"
        return post, reposted, None
    answered = tweet.in_reply_to_user_id_str or tweet.in_reply_to_user_id
    is_quote = quoted or tweet.is_quote_status
    post["kind"] = "reply" if answered else "quote" if is_quote else "original"
    values.add_counts(post, tweet.favorite_count, tweet.retweet_count, tweet.reply_count)
    if pictured := body.extended_entities or body.entities:
        post["media"] = len(pictured.media or ())
    tweets.add_entities(post, body.entities)
    if is_quote and not quoted:
        quoted = tweets.linked_author([*post["urls"], (tweet.quoted_status_permalink or {}).get("expanded", "")])
    return post, values.account_id(answered, "in_reply_to_user_id") if answered else None, quoted


def add_user(capture: Capture, user: User, *, context: bool) -> str:
    capture.account(account_id := twitter_users.user_id(user), twitter_users.profile(user), context=context)
    return account_id


def add_tweet(capture: Capture, tweet: Tweet, author: str) -> None:
    """The tweet under its author, and those inside it under theirs, who are bystanders."""
    others: list[str | None] = []
    for inner in (tweet.retweeted_status, tweet.quoted_status):
        if inner and inner.user:
            others.append(other := add_user(capture, inner.user, context=True))
            add_tweet(capture, inner, other)
        else:
            others.append(None)
    capture.post(author, *read(tweet, *others))
