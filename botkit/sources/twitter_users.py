"""The user object of Twitter's API v1.1, which most research datasets store in some form."""

import re
from typing import Any

from msgspec import UNSET, Struct, UnsetType

from botkit.sources import values
from botkit.sources.tweets import Link
from botkit.sources.values import Count, shown
from botkit.streams.accounts import Profile

PLATFORM = "twitter"

# Null when it is empty, and absent when it was not collected.
Text = str | None | UnsetType
_EMPTY: dict[Text, str | None] = {"": "", None: "", UNSET: None}

# In 2023 `verified` came to mean a subscription. By then nobody could choose a theme, which the others describe.
_CHANGED_FROM = "2023"
CHANGED_FIELDS = ("verified", "default_profile", "background_image", "background_tile")
_PRINTED_URL = re.compile(r"\{'url': \{'urls': \[\{'url': '[^']*', 'expanded_url': '([^']+)'")


class Links(Struct, gc=False):
    urls: list[Link] | None = None


class UserEntities(Struct, gc=False):
    url: Links | None = None


class User(Struct, gc=False, kw_only=True):
    """In the API's order, which decodes quickest."""

    id: Any = None
    id_str: Any = None
    name: Text = UNSET
    screen_name: str
    location: Text = UNSET
    description: Text = UNSET
    url: Text = UNSET
    entities: UserEntities | str | None = None
    protected: bool | None = None
    followers_count: Count
    friends_count: Count
    listed_count: Count | None = None
    created_at: str | None = None
    favourites_count: Count | None = None
    utc_offset: Any = None
    time_zone: str | None = None
    geo_enabled: bool | None = None
    verified: bool | None = None
    statuses_count: Count
    lang: str | None = None
    profile_background_tile: bool | None = None
    profile_image_url_https: Text = UNSET
    profile_banner_url: Text = UNSET
    profile_use_background_image: bool | None = None
    default_profile: bool | None = None
    default_profile_image: bool | None = None


def read_user(record: object) -> User:
    return values.shaped(record, User, "a Twitter user")


def user_id(user: User) -> str:
    return values.account_id(user.id_str or user.id, "the user's id")


def profile(user: User) -> Profile:
    # Setting so many fields is quicker than passing them by name.
    fields = values.ProfileFields()
    fields.handle = user.screen_name
    fields.name = user.name or _EMPTY[user.name]
    fields.description = user.description or _EMPTY[user.description]
    fields.location = user.location or _EMPTY[user.location]
    fields.url = (expanded_url(user.entities) or user.url) if user.url else _EMPTY[user.url]
    if user.created_at:
        fields.created_at = values.published_time(user.created_at, "created_at")
    fields.followers = shown(user.followers_count)
    fields.following = shown(user.friends_count)
    fields.posts = shown(user.statuses_count)
    fields.likes = shown(user.favourites_count)
    fields.listed = shown(user.listed_count)
    fields.verified = user.verified
    fields.default_image = user.default_profile_image
    fields.protected = user.protected
    fields.default_profile = user.default_profile
    fields.geo_enabled = user.geo_enabled
    fields.background_image = user.profile_use_background_image
    fields.background_tile = user.profile_background_tile
    # The API leaves the banner out when there is none. An object without pictures was trimmed by whoever saved it.
    if user.profile_banner_url is not UNSET or user.profile_image_url_https is not UNSET:
        fields.banner = bool(user.profile_banner_url)
    # These three have been null for everyone since 2018 and 2019, so null says nothing about the account.
    fields.time_zone = user.time_zone or None
    fields.lang = user.lang or None
    if user.utc_offset is not None:
        fields.utc_offset = utc_offset(user.utc_offset)
    return values.profile_of(fields)


def utc_offset(value: object) -> int:
    seconds = values.count(str(value).removeprefix("-"), "utc_offset")
    if seconds is None or seconds > 86400:
        raise values.unreadable("utc_offset", value, "an offset in seconds")
    return -seconds if str(value).startswith("-") else seconds


def expanded_url(entities: UserEntities | str | None) -> str | None:
    """Where the profile's shortened link leads."""
    if isinstance(entities, str):
        return printed[1] if (printed := _PRINTED_URL.match(entities)) else None
    return entities.url.urls[0].expanded_url if entities and entities.url and entities.url.urls else None


def is_default_image(url: str) -> bool:
    return "/default_profile_images/" in url


def unprinted(user: dict[str, Any]) -> dict[str, Any]:
    """In TwiBot-20 every value of a user was printed by Python, and given a trailing space."""
    found = {key: value.removesuffix(" ") if isinstance(value, str) else value for key, value in user.items()}
    return {key: None if value == "None" and not key.endswith("name") else value for key, value in found.items()}


def drop_changed_fields(profile: Profile) -> None:
    for name in CHANGED_FIELDS:
        profile.pop(name, None)  # type: ignore[misc]


def lapsed(platform: str | None, observed_at: str) -> tuple[str, ...]:
    """For a source that is all Twitter's, whatever the user calls the platform."""
    return CHANGED_FIELDS if observed_at >= _CHANGED_FROM else ()
