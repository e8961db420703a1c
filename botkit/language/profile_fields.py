"""The 39 profile fields of MGDIL's Table 6. Prompts show them as text, and the `profile` block as numbers.

Each is worked out for a batch of accounts at once, and is NaN where what it is made from was not collected. The paper
names the derived fields without defining them; docs/features.md gives the definitions used here.
"""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from botkit.language import bios, names, places
from botkit.language.profiles import Profiles
from botkit.language.writing_systems import SCRIPTS, scripts_of
from botkit.streams.characters import Numbers, Texts, Trait

# A field's values are whole numbers, yes or no, fractions, or positions among some categories.
Kind = Literal["count", "flag", "ratio"] | tuple[str, ...]
Column = NDArray[Any]

_IS_VISIBLE = Trait(lambda character: not character.isspace())


class Field(NamedTuple):
    name: str
    kind: Kind
    values: Callable[[Profiles], Numbers]
    # The profile keys that it is made from.
    sources: tuple[str, ...]

    @property
    def categories(self) -> tuple[str, ...]:
        return () if isinstance(self.kind, str) else self.kind


def _plain(name: str, kind: Kind, key: str) -> Field:
    return Field(name, kind, lambda profiles: profiles.numbers(key), (key,))


def _derived(name: str, kind: Kind, derive: Callable[[Profiles], Column], *keys: str) -> Field:
    return Field(name, kind, lambda profiles: np.where(profiles.known(*keys), derive(profiles), np.nan), keys)


def _of_text(
    name: str, kind: Kind, key: str, derive: Callable[[Texts], Column], part: Callable[[Texts], Texts] | None = None
) -> Field:
    return _derived(name, kind, lambda profiles: derive(profiles.texts(key, part)), key)


def _length(texts: Texts) -> Column:
    return texts.lengths


def _is_set(texts: Texts) -> Column:
    return texts.lengths > 0


def _share(trait: Trait) -> Callable[[Texts], Column]:
    return lambda texts: names.share(texts, trait)


def _follower_ratio(profiles: Profiles) -> Column:
    return profiles.numbers("followers") / np.maximum(profiles.numbers("following"), 1)


def _similarity(profiles: Profiles) -> Column:
    return names.similarity(profiles.texts("name"), profiles.texts("handle", names.own_parts))


def _is_away_from_home(profiles: Profiles) -> Column:
    return places.is_away_from_home(profiles.texts("lang"), profiles.numbers("utc_offset"))


def _has_utc_offset(profiles: Profiles) -> Numbers:
    has_no_zone = profiles.known("time_zone") & ~_is_set(profiles.texts("time_zone"))
    return np.where(profiles.known("utc_offset"), 1, np.where(has_no_zone, 0, np.nan))


# The last of the 39 fields is the bio itself.
BIO = "description"
MEASURES = (
    _plain("followers_count", "count", "followers"),
    _plain("friends_count", "count", "following"),
    _derived("ff_ratio", "ratio", _follower_ratio, "followers", "following"),
    _plain("statuses_count", "count", "posts"),
    _plain("favourites_count", "count", "likes"),
    _plain("listed_count", "count", "listed"),
    _plain("verified", "flag", "verified"),
    _plain("protected", "flag", "protected"),
    _plain("default_profile", "flag", "default_profile"),
    _plain("default_profile_image", "flag", "default_image"),
    _plain("geo_enabled", "flag", "geo_enabled"),
    _of_text("lang_hint", SCRIPTS, BIO, scripts_of),
    _of_text("desc_length", "count", BIO, _length),
    _of_text("emoji_count", "count", BIO, bios.emoji),
    _of_text("has_url_in_desc", "flag", BIO, _is_set, bios.first_urls),
    _of_text("has_mention_in_desc", "flag", BIO, bios.has_mention),
    _of_text("has_hashtag_in_desc", "flag", BIO, bios.has_hashtag),
    _of_text("has_email_in_desc", "flag", BIO, bios.has_email),
    _of_text("has_phone_in_desc", "flag", BIO, bios.has_phone),
    _of_text("has_promo_keyword_in_desc", "flag", BIO, bios.has_promotion),
    _of_text("url_category_desc", places.URL_CATEGORIES, BIO, places.url_categories, bios.first_urls),
    _of_text("has_url_in_bio", "flag", "url", _is_set),
    _of_text("url_category_bio", places.URL_CATEGORIES, "url", places.url_categories),
    _of_text("name_length", "count", "name", _length),
    _of_text("name_digit_ratio", "ratio", "name", _share(names.DIGIT)),
    _of_text("name_special_char_ratio", "ratio", "name", _share(names.SPECIAL)),
    _of_text("screen_name_length", "count", "handle", _length, names.own_parts),
    _of_text("screen_name_digit_ratio", "ratio", "handle", _share(names.DIGIT), names.own_parts),
    _of_text("screen_name_underscore_ratio", "ratio", "handle", _share(names.UNDERSCORE), names.own_parts),
    _derived("name_screen_name_similarity", "ratio", _similarity, "name", "handle"),
    _of_text("location_present", "flag", "location", lambda texts: texts.count(_IS_VISIBLE) > 0),
    _plain("profile_banner_url_present", "flag", "banner"),
    _plain("profile_use_background_image", "flag", "background_image"),
    _of_text("time_zone_present", "flag", "time_zone", _is_set),
    _plain("profile_background_tile", "flag", "background_tile"),
    Field("utc_offset_present", "flag", _has_utc_offset, ("time_zone",)),
    _derived("lang_timezone_mismatch", "flag", _is_away_from_home, "lang", "utc_offset"),
    _of_text("location_generic_flag", "flag", "location", places.is_generic),
)
