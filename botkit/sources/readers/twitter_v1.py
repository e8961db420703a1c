"""Twitter's API v1.1: tweets and users, singly or in the pages of a search or a list."""

from typing import Any

from botkit.sources import tweets_v1, twitter_users, values
from botkit.sources.capture import Capture, is_labelled
from botkit.sources.reader import JsonReader, Piece, Source
from botkit.sources.tweets_v1 import Tweet

# A table made from users seldom keeps these.
_API_KEYS = {"contributors_enabled", "is_translator", "translator_type", "entities", "profile_image_url_https"}
_NOTICES = {"delete", "scrub_geo", "limit", "status_withheld", "user_withheld", "disconnect", "warning", "errors"}


def _is_tweet(record: dict[str, Any]) -> bool:
    return ("text" in record or "full_text" in record) and ("user" in record or "id_str" in record)


def _recognises(record: dict[str, Any]) -> bool:
    match record:
        case {"statuses": [dict(first), *_]} | {"users": [dict(first), *_]}:
            return "id_str" in first
    if _is_tweet(record):
        return any(
            isinstance(value, dict) and ("id_str" in value or "friends_count" in value) for value in record.values()
        )
    return "id_str" in record and not _API_KEYS.isdisjoint(record) and not is_labelled(record)


def _add(capture: Capture, record: dict[str, Any]) -> None:
    if _is_tweet(record):
        tweet = values.shaped(record, Tweet, "a tweet of API v1.1")
        if tweet.user is None:
            raise values.changed_layout("a tweet of API v1.1", "it has no `user`")
        tweets_v1.add_tweet(capture, tweet, tweets_v1.add_user(capture, tweet.user, context=False))
        return
    author = tweets_v1.add_user(capture, twitter_users.read_user(record), context=False)
    if record.get("status"):
        tweets_v1.add_tweet(capture, values.shaped(record["status"], Tweet, "a user's latest tweet"), author)


def _convert(record: dict[str, Any], source: Source) -> list[Piece]:
    source.origin.once_dated = twitter_users.drop_changed_fields_if_recent
    capture = Capture(source, twitter_users.PLATFORM)
    if record and record.keys() <= _NOTICES:
        source.origin.left_out["notice(s) of the API"] += 1
    else:
        page = record.get("statuses", record.get("users", [record]))
        for item in values.shaped(page, list[dict[str, Any]], "a page of API v1.1"):
            _add(capture, item)
    return capture.pieces


READER = JsonReader(_recognises, _convert)
