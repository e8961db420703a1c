"""Where a profile points: its links, its location and its time zone."""

import math
import re
from functools import lru_cache

import numpy as np

from botkit.streams.characters import Numbers, Texts

_SITES = {
    "shortener": "bit.ly goo.gl tinyurl.com ow.ly buff.ly is.gd j.mp dlvr.it cutt.ly rb.gy adf.ly t.cn ift.tt",
    "social": "twitter.com x.com facebook.com fb.me fb.com instagram.com linkedin.com tiktok.com snapchat.com t.me "
    "pinterest.com reddit.com vk.com weibo.com bsky.app ask.fm about.me linktr.ee myspace.com",
    "media": "youtube.com youtu.be twitch.tv vimeo.com soundcloud.com spotify.com flickr.com bandcamp.com",
    "blog": "blogspot.com wordpress.com tumblr.com medium.com substack.com ameblo.jp wixsite.com",
    "shop": "amazon.com amzn.to ebay.com etsy.com myshopify.com aliexpress.com patreon.com onlyfans.com gumroad.com",
    "code": "github.com github.io gitlab.com glitch.me",
}
URL_CATEGORIES = (*_SITES, "other", "none")
_OTHER, _NONE = map(URL_CATEGORIES.index, ("other", "none"))
_CATEGORY_OF_SITE = {
    **{site: position for position, sites in enumerate(_SITES.values()) for site in sites.split()},
    # Twitter wraps every link in t.co, which hides where it leads.
    "t.co": math.nan,
}
_HOST = re.compile(r"(?:\w+://)?([^/?#:\s]*)")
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
    r"(?:the |planet |my |your )?(?:earth|world ?(?:wide)?|global|international|(?:every|some|no|any)where.*|internet"
    r"|online|web|cloud|home|here|there|universe|space|moon|mars|heaven|hell|bed|heart|unknown|none|n/?a|其他|海外)"
)


def _url_category(url: str) -> float:
    host = _HOST.match(url.lower())
    return _CATEGORY_OF_SITE.get(".".join(host[1].split(".")[-2:]), _OTHER) if host else _OTHER


def url_categories(urls: Texts) -> Numbers:
    """Positions in URL_CATEGORIES."""
    return urls.measured(_url_category, urls.lengths > 0, _NONE)


def _is_generic(location: str) -> bool:
    place = location.lower().strip(" .!")
    return not any(map(str.isalpha, place)) or bool(_GENERIC_PLACE.fullmatch(place))


def is_generic(locations: Texts) -> Numbers:
    return locations.measured(_is_generic, locations.lengths > 0)


@lru_cache(1024)
def _is_away_from_home(lang: str, utc_offset: float) -> bool:
    earliest, latest = _HOME_OFFSETS.get(lang.lower().split("-")[0], (-24, 24))
    return not earliest <= utc_offset / 3600 <= latest


def is_away_from_home(langs: Texts, utc_offsets: Numbers) -> Numbers:
    timed = ~np.isnan(utc_offsets)
    away = np.zeros(len(langs))
    away[timed] = list(map(_is_away_from_home, langs.chosen(timed), utc_offsets[timed].tolist()))
    return away
