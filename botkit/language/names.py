"""The shapes of names and handles."""

import re
import sys
import unicodedata

import numpy as np

from botkit.streams.characters import Numbers, Texts, Trait, distinct
from botkit.streams.rows import Indices

_DOMAIN = re.compile(r"(?<=.)@.*|(?<=.)(\.[\w-]+){2,}$|(?<=.)\.[a-z]{2,3}$")
_CODE_BITS = sys.maxunicode.bit_length()

DIGIT = Trait(str.isdigit)
UNDERSCORE = Trait("_".__eq__)
# Combining marks are how many scripts write their vowels.
SPECIAL = Trait(lambda one: not (one.isalnum() or one.isspace() or unicodedata.category(one)[0] == "M"))


def own_parts(handles: Texts) -> Texts:
    """On Bluesky and Mastodon a handle ends in a domain, which is no choice of letters by its owner."""
    return Texts([_DOMAIN.sub("", handle) if "." in handle else handle for handle in handles.strings])


def share(texts: Texts, trait: Trait) -> Numbers:
    return texts.count(trait) / np.maximum(texts.lengths, 1)


def _characters(texts: Texts) -> Indices:
    """Each text's characters in lower case, as numbers whose high bits are the row."""
    lowered = Texts(list(map(str.lower, texts.strings)))
    keys = lowered.spread(np.arange(len(texts)) << _CODE_BITS) | lowered.codes
    return np.delete(keys, np.cumsum(lowered.lengths + 1) - 1)


def similarity(names: Texts, handles: Texts) -> Numbers:
    """The Jaccard index of the two sets of characters."""
    # The lowest bit says whose character it is, so that one sort brings a shared character's two keys together.
    keys = distinct(np.concatenate([_characters(names) << 1, _characters(handles) << 1 | 1])) >> 1
    rows = keys >> _CODE_BITS
    shared = np.bincount(rows[1:][keys[1:] == keys[:-1]], minlength=len(names))
    index: Numbers = shared / np.maximum(np.bincount(rows, minlength=len(names)) - shared, 1)
    return index
