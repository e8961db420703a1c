"""Texts as bags of hashed words."""

import zlib
from collections.abc import Iterator, Sequence
from itertools import count, pairwise

import numpy as np

from botkit.streams.characters import Texts, Trait, distinct, text_of
from botkit.streams.rows import Indices
from botkit.streams.text import replace_urls

# Words are hashed, so a model folder holds no account's words.
BUCKETS = 1 << 18
# Each character costs some tens of bytes while its part is cut into words.
_CHARACTERS_AT_ONCE = 1 << 18
_SPACE, _IN_A_WORD, _ALONE = range(3)


@Trait
def _role(character: str) -> int:
    # Chinese and Japanese put no space between words, so each character stands for one.
    if "\u3040" <= character <= "\u30ff" or "\u3400" <= character <= "\u9fff":
        return _ALONE
    return _IN_A_WORD if character.isalnum() or character == "_" else _SPACE if character.isspace() else _ALONE


def _words(texts: Sequence[str]) -> tuple[Indices, list[str]]:
    """Every word and sign in lower case, after the row of each. Every link is the word "http"."""
    lowered = Texts([replace_urls(text, "http").lower() for text in texts])
    roles = _role(lowered.codes)
    before = np.pad(roles[:-1], (1, 0))
    starts = np.flatnonzero((roles == _ALONE) | ((roles == _IN_A_WORD) & (before != _IN_A_WORD)))
    spaced = np.insert(lowered.codes, starts[before[starts] != _SPACE], ord(" "))
    return np.repeat(np.arange(len(texts)), lowered.count_places(starts)), text_of(spaced).split()


def _bags(texts: Sequence[str]) -> Indices:
    rows, words = _words(texts)
    # A word is known by the place where it first comes, and is hashed once.
    firsts: dict[str, int] = {}
    places = np.fromiter(map(firsts.setdefault, words, count()), np.intp, len(words))
    buckets = np.zeros(len(words), np.intp)
    buckets[list(firsts.values())] = [zlib.crc32(word.encode("utf-8", "replace")) for word in firsts]
    rows, places = np.divmod(distinct(rows * len(words) + places), len(words))
    # In an order that does not depend on the other texts, so that neither does a sum.
    return np.sort(rows * BUCKETS + buckets[places] % BUCKETS)


def _parts(texts: Sequence[str]) -> Iterator[tuple[int, int]]:
    part_of = np.cumsum(Texts(texts).lengths) // _CHARACTERS_AT_ONCE
    return pairwise([0, *(np.flatnonzero(np.diff(part_of)) + 1).tolist(), len(texts)])


def bags_of(texts: Sequence[str]) -> tuple[Indices, Indices]:
    """The row and the bucket of each distinct word of each text."""
    entries = np.concatenate([_bags(texts[start:end]) + start * BUCKETS for start, end in _parts(texts)])
    return entries // BUCKETS, entries % BUCKETS
