"""Reads a whole column at once where every cell is written the usual way, and otherwise gives None.

Each function gives what the reader of single cells would, and learns nothing about the column's conventions.
"""

import re
from collections.abc import Sequence
from datetime import datetime
from unicodedata import normalize

from botkit.errors import MalformedError
from botkit.sources import values
from botkit.sources.tables.cells import NULLS, SPREADSHEET_ERRORS

_NO_TEXT = NULLS | SPREADSHEET_ERRORS


def all_match(pattern: str, found: Sequence[str]) -> bool:
    joined = "\n".join(found) + "\n"
    return joined.count("\n") == len(found) and bool(re.fullmatch(rf"(?:{pattern}\n)*+", joined, re.ASCII))


def numeric_ids(found: Sequence[str]) -> list[str] | None:
    joined = "".join(found)
    return list(found) if joined.isascii() and joined.encode().isdigit() and all(found) else None


def counts(found: Sequence[str]) -> list[int | None] | None:
    return [int(cell) if cell else None for cell in found] if all_match(r"\d{0,15}", found) else None


def long_texts(found: Sequence[str]) -> list[str] | None:
    return [normalize("NFC", cell) for cell in found] if _NO_TEXT.isdisjoint(found) else None


def short_texts(found: Sequence[str]) -> list[str] | None:
    texts = long_texts(found)
    return texts and [text.replace("\xa0", " ").strip() for text in texts]


def handles(found: Sequence[str]) -> list[str] | None:
    return list(found) if all_match(r"[\w.-]+", found) and _NO_TEXT.isdisjoint(found) else None


def iso_times(found: Sequence[str], zone: str) -> list[str | None] | None:
    """Whole times that end in the pattern `zone`, which must stand for UTC. Some cells may be empty."""
    if not any(found) or not all_match(
        rf"(?:[12]\d{{3}}-\d\d-\d\d[T ](?:[01]\d|2[0-3]):\d\d:\d\d(?:\.\d+)?{zone})?", found
    ):
        return None
    try:
        return [f"{cell[:10]}T{cell[11:19]}Z" if cell and datetime.fromisoformat(cell) else None for cell in found]
    except ValueError:
        return None


def twitter_times(found: Sequence[str]) -> list[str | None] | None:
    if not all_match(r"(?:\w{3} \w{3} \d\d (?:[01]\d|2[0-3]):\d\d:\d\d \+0000 \d{4})?", found):
        return None
    try:
        return [values.platform_time(cell, "the cell") if cell else None for cell in found]
    except MalformedError:
        return None
