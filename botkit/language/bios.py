"""What each of some bios holds. A pass over all their characters finds the few that a pattern must then read."""

import re
from functools import partial

import numpy as np

from botkit.streams.characters import Numbers, Texts, Trait
from botkit.streams.rows import Indices, Mask
from botkit.streams.text import HASHTAG, MENTION, URL, may_hold_url, replace_urls

_PICTURE = re.compile("[\U0001f300-\U0001f3fa\U0001f400-\U0001faff\u2600-\u27bf\u2b50\u2b55]")
_FLAG_LETTERS = "\U0001f1e6", "\U0001f1ff"
_FLAG = re.compile("[{0}-{1}][{0}-{1}]".format(*_FLAG_LETTERS))
_EMAIL = re.compile(r"@(?<=\w@)[\w-]+\.\w")
_PHONE_DIGITS = 9, 15
_PHONE = re.compile(rf"\d(?<!\d\d)(?:[ ().-]{{0,2}}\d){{{_PHONE_DIGITS[0] - 1},{_PHONE_DIGITS[1] - 1}}}(?!\d)")
_SALES_WORDS = (
    "buy|sale|sales|discount|discounts|promo|promotion|promotions|coupon|coupons|deal|deals|offer|offers|giveaway"
    "|giveaways|free|cheap|earn|subscribe|click|shop|order now|sign up|followback|follow back|f4f|dm me|dm for"
    "|make money|airdrop|airdrops"
)
_PROMOTION = re.compile(rf"\b(?:{_SALES_WORDS})\b")
# Their first four bytes, as one number each.
_OPENINGS = np.unique(np.array(_SALES_WORDS.replace(" ", "\0").split("|"), "S4").view("<u4"))
_IS_PICTURE = Trait(lambda character: bool(_PICTURE.match(character)))
_IS_DECIMAL = Trait(str.isdecimal)


@Trait
def _lowered_ascii(character: str) -> int:
    """Zero for all but letters and digits."""
    lowered = character.lower()
    return ord(lowered) if lowered.isascii() and lowered.isalnum() else 0


def emoji(bios: Texts) -> Numbers:
    first, last = map(ord, _FLAG_LETTERS)
    flagged = bios.count_places(np.flatnonzero((bios.codes >= first) & (bios.codes <= last))) > 1
    return bios.count(_IS_PICTURE) + bios.measured(lambda bio: len(_FLAG.findall(bio)), flagged)


def first_urls(bios: Texts) -> Texts:
    """Empty where there is none."""
    return Texts([found[0] if may_hold_url(bio) and (found := URL.search(bio)) else "" for bio in bios.strings])


def _outside_links(pattern: re.Pattern[str], bio: str) -> bool:
    return bool(pattern.search(replace_urls(bio, " ")))


def has_mention(bios: Texts) -> Numbers:
    return bios.measured(partial(_outside_links, MENTION), bios.holding("@", "＠"))


def has_hashtag(bios: Texts) -> Numbers:
    return bios.measured(partial(_outside_links, HASHTAG), bios.holding("#", "＃"))


def has_email(bios: Texts) -> Numbers:
    return bios.measured(lambda bio: bool(_EMAIL.search(bio)), bios.holding("@"))


def has_phone(bios: Texts) -> Numbers:
    return bios.measured(lambda bio: bool(_PHONE.search(bio)), bios.count(_IS_DECIMAL) >= _PHONE_DIGITS[0])


def _may_promote(bios: Texts) -> Mask:
    """Whether a word begins as a sales word does."""
    letters = np.pad(_lowered_ascii(bios.codes), (1, 4))
    starts: Indices = np.flatnonzero((letters[1:] > 0) & (letters[:-1] == 0))
    openings = np.ndarray(len(bios.codes), "<u4", letters, offset=1, strides=1)[starts]
    return bios.count_places(starts[np.isin(openings, _OPENINGS)]) > 0


def has_promotion(bios: Texts) -> Numbers:
    return bios.measured(lambda bio: bool(_PROMOTION.search(bio.lower())), _may_promote(bios))
