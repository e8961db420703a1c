"""CB-MTE's cleaning of a post (§4.2.1): its words, without stop words, punctuation or emoji."""

import unicodedata
from functools import cache

from botkit.streams.text import URL

# English function words, and the pieces that an apostrophe leaves. A saved model depends on this list.
_STOP_WORDS = """
a an the this that these those some any each all both few more most other such same own no nor not only
i me my myself we our ours ourselves you your yours yourself yourselves he him his himself she her hers herself
it its itself they them their theirs themselves what which who whom when where why how here there
am is are was were be been being have has had having do does did doing can will should
and but or if because as until while so than then too very just now once again further
of at by for with about against between into through during before after above below to from up down in out on off
over under s t d ll m re ve don didn doesn isn aren wasn weren hasn haven hadn couldn wouldn shouldn ain
"""
_STOPS = frozenset(_STOP_WORDS.split())


@cache
def _kept(character: str) -> str:
    # Many scripts write their vowels as marks. Emoji use variation selectors and keycaps, which are marks too.
    is_vowel = unicodedata.category(character) in ("Mn", "Mc") and not "\ufe00" <= character <= "\ufe0f"
    return character if character.isalnum() or is_vowel else " "


def cleaned(text: str) -> str:
    """A link leaves the word "http". Case is kept, for the encoders that read it."""
    words = "".join(map(_kept, URL.sub(" http ", text))).split()
    return " ".join(word for word in words if word.lower() not in _STOPS)
