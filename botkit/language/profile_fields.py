"""The 39 profile fields of MGDIL's Table 6. Prompts show them as text, and the `profile` block as numbers.

A field is None when what it is made from was not collected. The paper names the derived fields without defining
them; docs/features.md gives the definitions used here.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from botkit.streams.accounts import Profile
from botkit.streams.text import URL, find_hashtags, find_mentions

Value = bool | int | float | str | None

_SCRIPTS = {
    "LATIN": "latin",
    "CYRILLIC": "cyrillic",
    "ARABIC": "arabic",
    "CJK": "han",
    "HIRAGANA": "kana",
    "KATAKANA": "kana",
    "HANGUL": "hangul",
    "DEVANAGARI": "devanagari",
    "THAI": "thai",
}
_SITES = {
    "shortener": "bit.ly goo.gl tinyurl.com ow.ly buff.ly is.gd j.mp dlvr.it cutt.ly rb.gy adf.ly t.cn ift.tt",
    "social": "twitter.com x.com facebook.com fb.me fb.com instagram.com linkedin.com tiktok.com snapchat.com t.me "
    "pinterest.com reddit.com vk.com weibo.com bsky.app ask.fm about.me linktr.ee myspace.com",
    "media": "youtube.com youtu.be twitch.tv vimeo.com soundcloud.com spotify.com flickr.com bandcamp.com",
    "blog": "blogspot.com wordpress.com tumblr.com medium.com substack.com ameblo.jp wixsite.com",
    "shop": "amazon.com amzn.to ebay.com etsy.com myshopify.com aliexpress.com patreon.com onlyfans.com gumroad.com",
    "code": "github.com github.io gitlab.com glitch.me",
}
_CATEGORY_OF_SITE = {site: category for category, sites in _SITES.items() for site in sites.split()}
# Hours from UTC at which a language is at home. English, Spanish, French and Portuguese are at home too widely to tell.
_HOME_OFFSETS = {
    **dict.fromkeys(["ja", "ko"], (9, 9)),
    **dict.fromkeys(["it", "de", "nl", "pl", "sv", "da", "no", "cs", "hu", "ca"], (0, 2)),
    **dict.fromkeys(["tr", "el", "fi", "ro", "uk", "he"], (2, 3)),
    **dict.fromkeys(["zh", "th", "id", "vi", "ms", "fil"], (7, 9)),
    "ru": (2, 12),
    "ar": (0, 4),
    "fa": (3, 5),
    "hi": (5, 6),
}
_GENERIC_PLACE = re.compile(
    r"(the |planet |my |your )?(earth|world ?(wide)?|global|international|(every|some|no|any)where.*|internet|online"
    r"|web|cloud|home|here|there|universe|space|moon|mars|heaven|hell|bed|heart|unknown|none|n/?a|其他|海外)"
)
_EMOJI = re.compile("[\U0001f1e6-\U0001f1ff]{2}|[\U0001f300-\U0001f3fa\U0001f400-\U0001faff\u2600-\u27bf\u2b50\u2b55]")
_EMAIL = re.compile(r"\w@[\w-]+\.\w")
_PHONE = re.compile(r"(?<!\d)\d(?:[ ().-]{0,2}\d){8,14}(?!\d)")
_PROMOTION = re.compile(
    r"\b(?:buy|sales?|discounts?|promo(?:tions?)?|coupons?|deals?|offers?|giveaways?|free|cheap|earn|subscribe|click"
    r"|shop|order now|sign up|follow ?back|f4f|dm (?:me|for)|make money|airdrops?)\b"
)
_DOMAIN = re.compile(r"(?<=.)@.*|(?<=.)(\.[\w-]+){2,}$|(?<=.)\.[a-z]{2,3}$")
_HOST = re.compile(r"(?:\w+://)?([^/?#:\s]*)")


@cache
def _script_of(letter: str) -> str:
    return _SCRIPTS.get(unicodedata.name(letter, "?").split()[0], "other")


def script(text: str) -> str:
    """The writing system of most of the letters. Any kana marks Japanese, which also uses Han characters."""
    if text.isascii():
        return "latin" if text.lower() != text.upper() else "none"
    counts = Counter(map(_script_of, filter(str.isalpha, URL.sub("", text))))
    counts["kana"] += counts.pop("han", 0) if counts["kana"] else 0
    name, letters = counts.most_common(1)[0]
    return name if letters else "none"


def url_category(url: str) -> str | None:
    if not url:
        return "none"
    labels = _HOST.findall(url.lower())[0].split(".")
    site = ".".join(labels[-2:])
    # Twitter wraps every link in t.co, which hides where it leads.
    return None if site == "t.co" else _CATEGORY_OF_SITE.get(site, "other")


def _first_url_category(text: str) -> str | None:
    found = URL.search(text)
    return url_category(found[0] if found else "")


def _share(test: Callable[[str], bool]) -> Callable[[str], float]:
    return lambda text: sum(map(test, text)) / len(text) if text else 0.0


def _is_special(character: str) -> bool:
    # Combining marks are how many scripts write their vowels.
    return not (character.isalnum() or character.isspace() or unicodedata.category(character)[0] == "M")


def _own_part(handle: str) -> str:
    """On Bluesky and Mastodon a handle ends in a domain, which is no choice of letters by its owner."""
    return _DOMAIN.sub("", handle) if "." in handle else handle


def _of_handle(derive: Callable[[str], Value]) -> Callable[[str], Value]:
    return lambda handle: derive(_own_part(handle))


def _similarity(name: str, handle: str) -> float:
    """The Jaccard index of the two sets of characters."""
    first, second = set(name.lower()), set(_own_part(handle).lower())
    return len(first & second) / max(len(first | second), 1)


def _is_away_from_home(lang: str, utc_offset: int) -> bool:
    earliest, latest = _HOME_OFFSETS.get(lang.lower().split("-")[0], (-24, 24))
    return not earliest <= utc_offset / 3600 <= latest


def _is_generic(location: str) -> bool:
    place = location.lower().strip(" .!")
    return bool(location) and (not any(map(str.isalpha, place)) or bool(_GENERIC_PLACE.fullmatch(place)))


def _has_utc_offset(profile: Profile) -> bool | None:
    if "utc_offset" in profile:
        return True
    return False if profile.get("time_zone") == "" else None


class Field(NamedTuple):
    name: str
    value: Callable[[Profile], Value]
    # The profile keys that it is made from.
    sources: tuple[str, ...]
    categories: tuple[str, ...] = ()


def _field(name: str, key: str, derive: Callable[[Any], Value] | None = None, *categories: str) -> Field:
    def derived(profile: Any) -> Value:
        return derive(profile[key]) if derive and key in profile else profile.get(key)

    return Field(name, derived, (key,), categories)


def _pair(name: str, first: str, second: str, derive: Callable[[Any, Any], Value]) -> Field:
    def derived(profile: Any) -> Value:
        return derive(profile[first], profile[second]) if first in profile and second in profile else None

    return Field(name, derived, (first, second))


_SCRIPT_NAMES = (*dict.fromkeys(_SCRIPTS.values()), "other", "none")
_URL_CATEGORIES = (*_SITES, "other", "none")

FIELDS = (
    _field("followers_count", "followers"),
    _field("friends_count", "following"),
    _pair("ff_ratio", "followers", "following", lambda followers, following: followers / max(following, 1)),
    _field("statuses_count", "posts"),
    _field("favourites_count", "likes"),
    _field("listed_count", "listed"),
    _field("verified", "verified"),
    _field("protected", "protected"),
    _field("default_profile", "default_profile"),
    _field("default_profile_image", "default_image"),
    _field("geo_enabled", "geo_enabled"),
    _field("lang_hint", "description", script, *_SCRIPT_NAMES),
    _field("desc_length", "description", len),
    _field("emoji_count", "description", lambda text: 0 if text.isascii() else len(_EMOJI.findall(text))),
    _field("has_url_in_desc", "description", lambda text: bool(URL.search(text))),
    _field("has_mention_in_desc", "description", lambda text: bool(find_mentions(text))),
    _field("has_hashtag_in_desc", "description", lambda text: bool(find_hashtags(text))),
    _field("has_email_in_desc", "description", lambda text: "@" in text and bool(_EMAIL.search(text))),
    _field("has_phone_in_desc", "description", lambda text: bool(_PHONE.search(text))),
    _field("has_promo_keyword_in_desc", "description", lambda text: bool(_PROMOTION.search(text.lower()))),
    _field("url_category_desc", "description", _first_url_category, *_URL_CATEGORIES),
    _field("has_url_in_bio", "url", bool),
    _field("url_category_bio", "url", url_category, *_URL_CATEGORIES),
    _field("name_length", "name", len),
    _field("name_digit_ratio", "name", _share(str.isdigit)),
    _field("name_special_char_ratio", "name", _share(cache(_is_special))),
    _field("screen_name_length", "handle", _of_handle(len)),
    _field("screen_name_digit_ratio", "handle", _of_handle(_share(str.isdigit))),
    _field("screen_name_underscore_ratio", "handle", _of_handle(_share("_".__eq__))),
    _pair("name_screen_name_similarity", "name", "handle", _similarity),
    _field("location_present", "location", lambda text: bool(text.strip())),
    _field("profile_banner_url_present", "banner"),
    _field("profile_use_background_image", "background_image"),
    _field("time_zone_present", "time_zone", bool),
    _field("profile_background_tile", "background_tile"),
    Field("utc_offset_present", _has_utc_offset, ("time_zone",)),
    _pair("lang_timezone_mismatch", "lang", "utc_offset", _is_away_from_home),
    _field("location_generic_flag", "location", _is_generic),
    _field("description", "description"),
)
