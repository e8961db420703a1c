"""The user's own tables."""

from collections.abc import Iterator

from botkit.sources.json_records import Numbered
from botkit.sources.reader import Piece, Source, UnrecognisedError


def read_file(source: Source) -> Iterator[Piece]:
    raise UnrecognisedError(f"{source.name} is in no format that botkit reads. docs/input.md lists them")


def read_json(records: Iterator[Numbered], source: Source) -> Iterator[Piece]:
    return read_file(source)
