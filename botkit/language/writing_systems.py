"""The writing system of each of some texts."""

import unicodedata

import numpy as np

from botkit.streams.characters import Texts, Trait
from botkit.streams.rows import Indices
from botkit.streams.text import replace_urls

# By the first word of a letter's name in Unicode.
_BY_NAME = {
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
SCRIPTS = (*dict.fromkeys(_BY_NAME.values()), "other", "none")
_LATIN, _HAN, _KANA, _NONE = map(SCRIPTS.index, ("latin", "han", "kana", "none"))
_IS_LETTER = Trait(str.isalpha)


@Trait
def _script_of(character: str) -> int:
    name = unicodedata.name(character, "?").split()[0]
    return SCRIPTS.index(_BY_NAME.get(name, "other")) if character.isalpha() else _NONE


def _commonest(texts: Texts) -> Indices:
    """Of scripts with equally many letters, the one that comes first in the text."""
    cells = texts.spread(np.arange(len(texts)) * len(SCRIPTS)) + _script_of(texts.codes)
    counts = np.bincount(cells, minlength=len(texts) * len(SCRIPTS)).reshape(-1, len(SCRIPTS))
    first = np.full(counts.shape, len(cells))
    np.minimum.at(first.reshape(-1), cells, np.arange(len(cells)))
    japanese = counts[:, _KANA] > 0
    counts[japanese, _KANA] += counts[japanese, _HAN]
    counts[japanese, _HAN] = counts[:, _NONE] = 0
    return np.where(counts.any(axis=1), (counts * (len(cells) + 1) - first).argmax(axis=1), _NONE)


def scripts_of(texts: Texts) -> Indices:
    """The position in SCRIPTS of that of most of the letters. Any kana marks Japanese, which also uses Han."""
    found = np.where(texts.count(_IS_LETTER), _LATIN, _NONE)
    mixed = ~np.fromiter(map(str.isascii, texts.strings), bool, len(texts))
    found[mixed] = _commonest(Texts([replace_urls(text, "") for text in texts.chosen(mixed)]))
    return found


def script_names(texts: list[str]) -> list[str]:
    return [SCRIPTS[position] for position in scripts_of(Texts(texts)).tolist()]
