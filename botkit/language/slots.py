"""A profile as text: MGDIL's Eq. 1-4."""

from collections.abc import Iterable

from botkit.language.excerpts import one_line
from botkit.language.profile_fields import FIELDS, Value
from botkit.streams.accounts import Profile

UNAVAILABLE = "unavailable"

# Plain words take about half the tokens of the paper's identifiers.
_WORDS = {
    "followers_count": "followers",
    "friends_count": "following",
    "ff_ratio": "ratio",
    "statuses_count": "posts",
    "favourites_count": "likes",
    "listed_count": "listed",
    "verified": "verified",
    "protected": "protected",
    "default_profile": "default profile",
    "default_profile_image": "default image",
    "geo_enabled": "geo",
    "lang_hint": "bio script",
    "desc_length": "bio length",
    "emoji_count": "emoji",
    "has_url_in_desc": "link",
    "has_mention_in_desc": "mention",
    "has_hashtag_in_desc": "hashtag",
    "has_email_in_desc": "email",
    "has_phone_in_desc": "phone",
    "has_promo_keyword_in_desc": "promotion",
    "url_category_desc": "link type",
    "has_url_in_bio": "website",
    "url_category_bio": "website type",
    "name_length": "name length",
    "name_digit_ratio": "name digits",
    "name_special_char_ratio": "name symbols",
    "screen_name_length": "handle length",
    "screen_name_digit_ratio": "handle digits",
    "screen_name_underscore_ratio": "underscores",
    "name_screen_name_similarity": "name match",
    "location_present": "location",
    "profile_banner_url_present": "banner",
    "profile_use_background_image": "background",
    "time_zone_present": "time zone",
    "profile_background_tile": "tile",
    "utc_offset_present": "offset",
    "lang_timezone_mismatch": "zone mismatch",
    "location_generic_flag": "vague location",
}
# The description, the last of the 39 fields, is kept apart so that it can be shortened alone.
MEASURES = FIELDS[:-1]
_SLOTS = "".join(f"{_WORDS[field.name]} %s, " for field in MEASURES) + "bio"
_VALUES = [field.value for field in MEASURES]


def _ratio(value: float) -> str:
    return f"{value:.2f}" if 0 < value < 100 else f"{value:.0f}"


def spell(values: Iterable[Value]) -> list[object]:
    """Each value as `str` should show it. A call for each would be much of `render`'s time."""
    return [
        UNAVAILABLE
        if value is None
        else "no"
        if value is False
        else "yes"
        if value is True
        else _ratio(value)
        if type(value) is float
        else value
        for value in values
    ]


def measure_slots(profile: Profile) -> str:
    """The first 38 slots, and the name of the last."""
    return _SLOTS % tuple(spell([value(profile) for value in _VALUES]))


def description_slot(profile: Profile) -> str:
    return f'"{one_line(profile["description"])}"' if "description" in profile else UNAVAILABLE
