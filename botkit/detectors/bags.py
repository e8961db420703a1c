"""Texts as bags of hashed words."""

import zlib
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from botkit.streams.characters import CODING, Texts, Trait, distinct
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


def _words(texts: Sequence[str]) -> tuple[Indices, Indices, list[bytes]]:
    """The row of every word and sign, its position among the distinct ones, and those in UTF-8. A link is "http"."""
    lowered = Texts([replace_urls(text, "http").lower() for text in texts])
    roles = _role(lowered.codes)
    starts = (roles == _ALONE) | ((roles == _IN_A_WORD) & (np.roll(roles, 1) != _IN_A_WORD))
    rows = np.repeat(np.arange(len(texts)), lowered.count_places(np.flatnonzero(starts)))
    kept = np.flatnonzero(roles)
    codes = lowered.codes[kept]
    bounds = np.append(np.flatnonzero(starts[kept]), len(codes)) * codes.itemsize
    # Arrow finds the distinct words without making a Python string of each.
    words = pa.Array.from_buffers(pa.large_binary(), len(rows), [None, pa.py_buffer(bounds), pa.py_buffer(codes)])
    # Its own allocator would keep some tens of megabytes in every worker.
    numbered = pc.dictionary_encode(words, memory_pool=pa.system_memory_pool())
    spaced = " ".encode(CODING).join(numbered.dictionary.to_pylist()).decode(CODING, "surrogatepass")
    return rows, np.from_dlpack(numbered.indices).astype(np.intp), spaced.encode(errors="replace").split()


def _bags(texts: Sequence[str]) -> Indices:
    rows, positions, words = _words(texts)
    buckets = np.fromiter(map(zlib.crc32, words), np.intp, len(words)) % BUCKETS
    rows, positions = np.divmod(distinct(rows * len(words) + positions), len(words))
    # In an order that does not depend on the other texts, so that neither does a sum.
    return np.sort(rows * BUCKETS + buckets[positions])


def _parts(texts: Sequence[str]) -> Iterator[tuple[int, int]]:
    part_of = np.cumsum(Texts(texts).lengths) // _CHARACTERS_AT_ONCE
    return pairwise([0, *(np.flatnonzero(np.diff(part_of)) + 1).tolist(), len(texts)])


def bags_of(texts: Sequence[str]) -> tuple[Indices, Indices]:
    """The row and the bucket of each distinct word of each text."""
    entries = np.concatenate([_bags(texts[start:end]) + start * BUCKETS for start, end in _parts(texts)])
    return entries // BUCKETS, entries % BUCKETS
