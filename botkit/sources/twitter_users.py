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


class User(Struct, gc=False):
    screen_name: str
    followers_count: Count
    friends_count: Count
    statuses_count: Count
    id: Any = None
    id_str: Any = None
    name: Text = UNSET
    description: Text = UNSET
    location: Text = UNSET
    url: Text = UNSET
    entities: UserEntities | str | None = None
    created_at: str | None = None
    favourites_count: Count | None = None
    listed_count: Count | None = None
    verified: bool | None = None
    default_profile_image: bool | None = None
    protected: bool | None = None
    default_profile: bool | None = None
    geo_enabled: bool | None = None
    profile_use_background_image: bool | None = None
    profile_background_tile: bool | None = None
    profile_banner_url: Text = UNSET
    profile_image_url_https: Text = UNSET
    time_zone: str | None = None
    lang: str | None = None
    utc_offset: Any = None


def read_user(record: object) -> User:
    return values.shaped(record, User, "a Twitter user")


def user_id(user: User) -> str:
    return values.account_id(user.id_str or user.id, "the user's id")


def profile(user: User) -> Profile:
    # The API leaves the banner out when there is none. An object without pictures was trimmed by whoever saved it.
    has_pictures = user.profile_banner_url is not UNSET or user.profile_image_url_https is not UNSET
    fields = values.ProfileFields(
        handle=user.screen_name,
        name=user.name or _EMPTY[user.name],
        description=user.description or _EMPTY[user.description],
        location=user.location or _EMPTY[user.location],
        url=(expanded_url(user.entities) or user.url) if user.url else _EMPTY[user.url],
        created_at=values.published_time(user.created_at, "created_at") if user.created_at else None,
        followers=shown(user.followers_count),
        following=shown(user.friends_count),
        posts=shown(user.statuses_count),
        likes=shown(user.favourites_count),
        listed=shown(user.listed_count),
        verified=user.verified,
        default_image=user.default_profile_image,
        protected=user.protected,
        default_profile=user.default_profile,
        geo_enabled=user.geo_enabled,
        background_image=user.profile_use_background_image,
        background_tile=user.profile_background_tile,
        banner=bool(user.profile_banner_url) if has_pictures else None,
        # These three have been null for everyone since 2018 and 2019, so null says nothing about the account.
        time_zone=user.time_zone or None,
        lang=user.lang or None,
        utc_offset=None if user.utc_offset is None else utc_offset(user.utc_offset),
    )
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
