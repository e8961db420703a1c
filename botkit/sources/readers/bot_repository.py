"""The profiles of a Bot Repository archive, `<name>_tweets.json`: each a user, and the time of one of its tweets."""

from typing import Any

from botkit.sources import twitter_users, values
from botkit.sources.reader import JsonReader, Piece, Source
from botkit.streams.accounts import Account


def _recognises(record: dict[str, Any]) -> bool:
    return record.keys() == {"created_at", "user"} and isinstance(record["user"], dict)


def _convert(record: dict[str, Any], source: Source) -> list[Piece]:
    user = twitter_users.read_user(record.get("user"))
    account: Account = {
        "id": twitter_users.user_id(user),
        "platform": twitter_users.PLATFORM,
        "profile": twitter_users.profile(user),
    }
    # The tweet of a dormant account is years older than the crawl, so its time is not the time of observation.
    active_at = values.platform_time(record["created_at"], "created_at") if record.get("created_at") else ""
    return [Piece(account, active_at=active_at)]


READER = JsonReader(_recognises, _convert)
