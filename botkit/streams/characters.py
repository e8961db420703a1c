"""Many texts as one array of characters, so that a pass over them all is one call of NumPy."""

import sys
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from botkit.streams.rows import Indices, Mask

Codes = NDArray[np.uint32]
Numbers = NDArray[np.float64]

CODING = "utf-32-le"


def distinct(keys: Indices) -> Indices:
    """Of numbers from zero up, in order. `np.unique` hashes them first, which takes several times as long."""
    keys = np.sort(keys)
    return keys[np.diff(keys, prepend=-1) > 0]


class Trait:
    """A number below 255 for each character. Python is asked once for each, so the answers are those of `str`."""

    def __init__(self, of_character: Callable[[str], int]) -> None:
        self._of_character = of_character
        # One more than the answer, and zero until the character is met.
        self._table = np.zeros(sys.maxunicode + 1, np.uint8)

    def __call__(self, codes: Codes) -> NDArray[np.uint8]:
        found = self._table.take(codes)
        if not found.all():
            new = list(set(codes[found == 0].tolist()))
            self._table[new] = [self._of_character(chr(code)) + 1 for code in new]
            found = self._table.take(codes)
        found -= 1
        return found


class Texts:
    def __init__(self, strings: Sequence[str]) -> None:
        self.strings = strings
        self.lengths: Indices = np.fromiter(map(len, strings), np.intp, len(strings))

    def __len__(self) -> int:
        return len(self.strings)

    @cached_property
    def codes(self) -> Codes:
        """Every character. A space follows each text, so that no word runs on into the next."""
        # JSON can spell half an emoji, which is a character like any other here.
        return np.frombuffer(" ".join([*self.strings, ""]).encode(CODING, "surrogatepass"), "<u4")

    @cached_property
    def _bounds(self) -> Indices:
        return np.concatenate([[0], np.cumsum(self.lengths + 1)])

    def spread(self, of_texts: Indices) -> Indices:
        """For each of `codes`, the value of its text."""
        return np.repeat(of_texts, self.lengths + 1)

    def count_places(self, places: Indices) -> Indices:
        """For each text, how many of these rising positions in `codes` lie in it."""
        return np.diff(np.searchsorted(places, self._bounds))

    def count(self, trait: Trait) -> Indices:
        """For each text, its characters that have the trait, which a space must lack."""
        return self.count_places(np.flatnonzero(trait(self.codes).view(bool)))

    def holding(self, *characters: str) -> Mask:
        found = np.logical_or.reduce([self.codes == ord(character) for character in characters])
        return self.count_places(np.flatnonzero(found)) > 0

    def chosen(self, mask: Mask) -> list[str]:
        return list(compress(self.strings, mask.tolist()))

    def measured(self, measure: Callable[[str], float], candidates: Mask, others: float = 0) -> Numbers:
        """A measure that is slow, as a regular expression is, of only those texts for which it may not be `others`."""
        found = np.full(len(self), others, np.float64)
        found[candidates] = list(map(measure, self.chosen(candidates)))
        return found
