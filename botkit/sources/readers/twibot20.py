"""TwiBot-20: `train.json`, `dev.json`, `test.json` and `support.json`, each an array of whole accounts."""

import re
from typing import Any

from botkit.errors import MalformedError
from botkit.sources import tweets, twitter_users, values
from botkit.sources.reader import JsonReader, Piece, Source
from botkit.streams.accounts import Account, Part, Profile

_KEYS = {"ID", "profile", "tweet", "neighbor"}
_SPLITS: dict[str, Part] = {"train": "train", "dev": "val", "val": "val", "test": "test"}
_RELATIONS = {"follows": "following", "followed_by": "follower"}
# `entities` is Python's repr of a dict, in which the profile's own link comes first.
_EXPANDED_URL = re.compile(r"\{'url': \{'urls': \[\{'url': '[^']*', 'expanded_url': '([^']+)'")


def _recognises(record: dict[str, Any]) -> bool:
    return "ID" in record and len(record.keys() & _KEYS) > 2


def _profile(spelt: dict[str, Any]) -> Profile:
    """Every value was printed, and given a trailing space."""
    user = {key: value.removesuffix(" ") if isinstance(value, str) else value for key, value in spelt.items()}
    user.update({key: None for key, value in user.items() if value == "None" and key not in ("name", "screen_name")})
    if expanded := _EXPANDED_URL.match(str(user.get("entities"))):
        user["url"] = expanded[1]
    profile = twitter_users.profile(user)
    if "profile_banner_url" not in user:
        # The publishers dropped this key from every profile, so here its absence says nothing.
        profile.pop("banner", None)
    return profile


def _convert(record: dict[str, Any], source: Source) -> list[Piece]:
    if missing := sorted(_KEYS - record.keys()):
        raise MalformedError(f"the account has no {' or '.join(missing)}, so it is not laid out as in TwiBot-20")
    account: Account = {"id": values.account_id(record["ID"], "ID"), "platform": twitter_users.PLATFORM}
    if record.get("label") is not None:
        account["label"] = "bot" if values.flag(str(record["label"]).strip(), "label") else "human"
    if split := _SPLITS.get(source.path[-1]):
        account["split"] = split
    if record["profile"] is not None:
        account["profile"] = _profile(values.mapping(record["profile"], "profile"))
    if record["tweet"] is not None:
        texts = (values.text(text, "a tweet") for text in values.sequence(record["tweet"], "tweet"))
        account["posts"] = [tweets.from_text(text.removesuffix("\n")) for text in texts]
    if record["neighbor"] is not None:
        neighbours = values.mapping(record["neighbor"], "neighbor")
        account["edges"] = {
            ours: [values.account_id(other, theirs) for other in values.sequence(neighbours.get(theirs), theirs)]
            for ours, theirs in _RELATIONS.items()
        }
    return [Piece(account)]


READER = JsonReader(_recognises, _convert)
