"""The users and tweets of X's web API, in each layout from 2023 to August 2026."""

from contextlib import suppress
from typing import Any

from botkit.errors import MalformedError
from botkit.sources import tweets_v1, twitter_users, values
from botkit.sources.capture import Capture
from botkit.streams.accounts import Profile

Raw = dict[str, Any]

# Where each field of API v1.1 went when it left `legacy`.
_MOVED = {
    "screen_name": ("core", "screen_name"),
    "name": ("core", "name"),
    "created_at": ("core", "created_at"),
    "description": ("profile_bio", "description"),
    "entities": ("profile_bio", "entities"),
    "location": ("location", "location"),
    "url": ("website", "url"),
    "protected": ("privacy", "protected"),
    "profile_image_url_https": ("avatar", "image_url"),
    "profile_banner_url": ("banner", "image_url"),
    "followers_count": ("relationship_counts", "followers"),
    "friends_count": ("relationship_counts", "following"),
    "statuses_count": ("tweet_counts", "tweets"),
    "favourites_count": ("action_counts", "favorites_count"),
}
_FIRST_MILLISECOND = 1_288_834_974_657
_UNAVAILABLE = ("UserUnavailable", "TweetUnavailable", "TweetTombstone", "TweetPreviewDisplay")


def _at(node: object, *path: str) -> Any:
    for key in path:
        node = node.get(key) if isinstance(node, dict) else None
    return node


def _profile(result: Raw) -> Profile:
    legacy = values.shaped(result.get("legacy") or {}, Raw, "an X user")
    moved = {name: value for name, path in _MOVED.items() if (value := _at(result, *path)) is not None}
    # `legacy` leaves out an empty link and an empty banner, and a false `protected`.
    omitted = {"url": "", "profile_banner_url": "", "protected": False} if "followers_count" in legacy else {}
    user = values.shaped(omitted | legacy | moved, twitter_users.User, "an X user")
    profile = twitter_users.profile(user)
    twitter_users.drop_changed_fields(profile)
    if not (omitted or "banner" in result):
        profile.pop("banner", None)
    if user.profile_image_url_https:
        profile["default_image"] = twitter_users.is_default_image(user.profile_image_url_https)
    if isinstance(paid := result.get("is_blue_verified"), bool):
        profile["paid_verified"] = paid
    if "affiliates_highlighted_label" in result:
        declared = {
            "automated": _at(result, "affiliates_highlighted_label", "label", "userLabelType") == "AutomatedLabel",
            "parody": result.get("parody_commentary_fan_label") in ("Parody", "Commentary", "Fan"),
        }
        profile["platform_labels"] = [label for label, given in declared.items() if given]
    return profile


def _pinned_time(result: Raw) -> str:
    """A response does not say when it was made, but the id of a pinned tweet holds a time that had passed by then."""
    match _at(result, "pinned_items", "tweet_ids_str") or _at(result, "legacy", "pinned_tweet_ids_str"):
        case [str(tweet_id), *_] if tweet_id.isdecimal() and 18 <= len(tweet_id) <= 19:
            return values.epoch_time(((int(tweet_id) >> 22) + _FIRST_MILLISECOND) // 1000, "the pinned tweet")
    return ""


def _is_unavailable(capture: Capture, result: Raw) -> bool:
    if unavailable := result.get("__typename") in _UNAVAILABLE:
        capture.origin.left_out["unavailable user(s) or tweet(s)"] += 1
    return unavailable


def add_user(capture: Capture, result: Raw, *, context: bool) -> str | None:
    if _is_unavailable(capture, result):
        return None
    if "rest_id" not in result:
        raise values.changed_layout("an X user", "it has no `rest_id`")
    account_id = values.account_id(result["rest_id"], "rest_id")
    capture.account(account_id, _profile(result), context=context, active_at=_pinned_time(result))
    return account_id


def _add_bystanders(capture: Capture, node: object) -> None:
    """The users of a card, or the makers of a video. X gives some of them too few fields to be accounts."""
    if isinstance(node, dict) and node.get("__typename") == "User":
        with suppress(MalformedError):
            add_user(capture, node, context=True)
    elif isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            _add_bystanders(capture, child)


def add_tweet(capture: Capture, result: Raw, *, context: bool) -> str | None:
    """Add a tweet, its author, and the tweets inside it. Returns the author."""
    result = values.shaped(result.get("tweet", result), Raw, "an X tweet")
    if _is_unavailable(capture, result):
        return None
    author_result = _at(result, "core", "user_results", "result")
    if not isinstance(author_result, dict) or not isinstance(legacy := result.get("legacy"), dict):
        raise values.changed_layout("an X tweet", "it has no `legacy`, or no author at `core.user_results.result`")
    author = add_user(capture, author_result, context=context)
    inside = (_at(legacy, "retweeted_status_result", "result"), _at(result, "quoted_status_result", "result"))
    reposted, quoted = (
        add_tweet(capture, inner, context=True) if isinstance(inner, dict) else None for inner in inside
    )
    _add_bystanders(capture, [result.get("card"), _at(legacy, "extended_entities", "media")])
    fields = {"entities": {}, **legacy, "id_str": result.get("rest_id"), "source": result.get("source")}
    if (note := _at(result, "note_tweet", "note_tweet_results", "result")) and not reposted:
        fields |= values.known(full_text=_at(note, "text"), entities=_at(note, "entity_set"))
    if author:
        capture.post(author, *tweets_v1.read(values.shaped(fields, tweets_v1.Tweet, "an X tweet"), reposted, quoted))
    return author
