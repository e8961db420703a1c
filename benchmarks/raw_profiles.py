"""Generates user objects of Twitter's API v1.1, as `users/lookup` gives them: every key, about 1.6 kB each."""

import json
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from random import Random
from typing import Any

from botkit.sources.simulation.corpus import simulate
from botkit.streams.accounts import Profile

# Real bios run to 160 characters, and many are not plain ASCII.
_BIO_WORDS = [
    "writer", "dad", "mum", "coffee", "runner", "views", "are", "my", "own", "she/her", "he/him", "#blessed", "#crypto",
    "@work", "|", "-", "&", "student", "founder", "teacher", "proud", "retired", "fan", "gamer", "artist", "engineer",
    "https://t.co/x7Yq2LmN0a", "fotógrafo", "música", "vida", "naïve", "🌱", "❤️", "東京", "Москва",
]  # fmt: skip
_NAME_ENDINGS = ["", "", "", "", "", "", " 🌻", " 🇧🇷", " Müller", " さくら"]
_THEME = "abs.twimg.com/images/themes/theme1/bg.png"
_NO_PICTURE = "abs.twimg.com/sticky/default_profile_images/default_profile_normal.png"


def user(profile: Profile, account_id: int, chance: Random) -> dict[str, Any]:
    bio = profile["description"] and " ".join(
        [profile["description"], *chance.choices(_BIO_WORDS, k=chance.randrange(16))]
    )
    token = f"{chance.getrandbits(40):010x}"
    short_url = f"https://t.co/{token}" if profile["url"] else None
    link = {"url": short_url, "expanded_url": profile["url"], "display_url": profile["url"][8:], "indices": [0, 23]}
    picture = (
        _NO_PICTURE if profile["default_image"] else f"pbs.twimg.com/profile_images/{account_id}/{token}_normal.jpg"
    )
    banner = {"profile_banner_url": f"https://pbs.twimg.com/profile_banners/{account_id}/{chance.getrandbits(30)}"}
    colours = ("background", "link", "sidebar_border", "sidebar_fill", "text")
    return {
        "id": account_id,
        "id_str": str(account_id),
        "name": profile["name"] + chance.choice(_NAME_ENDINGS),
        "screen_name": profile["handle"],
        "location": profile["location"],
        "description": bio[:160],
        "url": short_url,
        "entities": ({"url": {"urls": [link]}} if short_url else {}) | {"description": {"urls": []}},
        "protected": profile["protected"],
        "followers_count": profile["followers"],
        "friends_count": profile["following"],
        "listed_count": profile["listed"],
        "created_at": datetime.fromisoformat(profile["created_at"]).strftime("%a %b %d %H:%M:%S +0000 %Y"),
        "favourites_count": profile["likes"],
        "utc_offset": None,
        "time_zone": None,
        "geo_enabled": profile["geo_enabled"],
        "verified": profile["verified"],
        "statuses_count": profile["posts"],
        "lang": None,
        "contributors_enabled": False,
        "is_translator": False,
        "is_translation_enabled": False,
        "profile_background_image_url": f"http://{_THEME}",
        "profile_background_image_url_https": f"https://{_THEME}",
        "profile_background_tile": chance.random() < 0.15,
        "profile_image_url": f"http://{picture}",
        "profile_image_url_https": f"https://{picture}",
        **(banner if profile["banner"] else {}),
        **{f"profile_{part}_color": f"{chance.getrandbits(24):06X}" for part in colours},
        "profile_use_background_image": chance.random() < 0.8,
        "has_extended_profile": chance.random() < 0.3,
        "default_profile": profile["default_profile"],
        "default_profile_image": profile["default_image"],
        "following": False,
        "follow_request_sent": False,
        "notifications": False,
        "translator_type": "none",
    }


def labelled_users(count: int, seed: int) -> Iterator[tuple[dict[str, Any], str, str]]:
    """Each user, its label and its dataset. Ids are distinct, in no order, and short or long as Twitter's are."""
    chance = Random(seed)
    for number, account in enumerate(simulate(count, seed, max_posts=0)):
        account_id = chance.randrange(1, chance.choice([400, 10**11])) * 10**7 + number
        yield user(account["profile"], account_id, chance), account["label"], account["dataset"]


def write_users(path: Path, count: int, seed: int = 1) -> None:
    with path.open("w") as file:
        file.writelines(json.dumps(found) + "\n" for found, _, _ in labelled_users(count, seed))
