"""The user object of Twitter's API v1.1, which most research datasets store in some form."""

from collections.abc import Mapping
from typing import Any, cast

from botkit.errors import MalformedError
from botkit.sources import values
from botkit.streams.accounts import Profile

PLATFORM = "twitter"

TEXTS = {"name": "name", "description": "description", "location": "location", "url": "url"}
COUNTS = {
    "followers": "followers_count",
    "following": "friends_count",
    "posts": "statuses_count",
    "likes": "favourites_count",
    "listed": "listed_count",
}
FLAGS = {
    "verified": "verified",
    "default_image": "default_profile_image",
    "protected": "protected",
    "default_profile": "default_profile",
    "geo_enabled": "geo_enabled",
    "background_image": "profile_use_background_image",
    "background_tile": "profile_background_tile",
}


def user_id(user: Mapping[str, Any]) -> str:
    return values.account_id(user.get("id_str") or user.get("id"), "the user's id")


def profile(user: Mapping[str, Any]) -> Profile:
    if missing := [key for key in ("screen_name", "followers_count", "friends_count") if user.get(key) is None]:
        raise MalformedError(f"the user has no {' or '.join(missing)}, so it is not laid out as botkit expects")
    found: dict[str, Any] = {"handle": values.text(user["screen_name"], "screen_name")}
    found.update((ours, values.text(user[theirs], theirs)) for ours, theirs in TEXTS.items() if theirs in user)
    if found.get("url"):
        found["url"] = _expanded_url(user) or found["url"]
    if user.get("created_at"):
        found["created_at"] = values.platform_time(user["created_at"], "created_at")
    found.update(values.counts(user, COUNTS))
    found.update(
        (ours, values.flag(user[theirs], theirs)) for ours, theirs in FLAGS.items() if user.get(theirs) is not None
    )
    # The API leaves the banner out when there is none. An object without pictures was trimmed by whoever saved it.
    if "profile_banner_url" in user or "profile_image_url_https" in user:
        found["banner"] = bool(user.get("profile_banner_url"))
    # These three have been null for everyone since 2018 and 2019, so null says nothing about the account.
    found.update((key, values.text(user[key], key)) for key in ("time_zone", "lang") if user.get(key))
    if (offset := user.get("utc_offset")) is not None:
        found["utc_offset"] = utc_offset(offset)
    return cast(Profile, found)


def _expanded_url(user: Mapping[str, Any]) -> str | None:
    match user.get("entities"):
        case {"url": {"urls": [{"expanded_url": str(url)}, *_]}}:
            return url
    return None


def utc_offset(value: object) -> int:
    seconds = values.count(str(value).removeprefix("-"), "utc_offset")
    if seconds is None or seconds > 86400:
        raise values.unreadable("utc_offset", value, "an offset in seconds")
    return -seconds if str(value).startswith("-") else seconds
