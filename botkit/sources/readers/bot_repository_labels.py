"""The labels of a Bot Repository archive, `<name>.tsv`: an id, a tab and a label, with no header."""

import io
import re
from collections.abc import Iterator

from botkit.sources import delimited, values
from botkit.sources.reader import FileReader, Piece, Source

_FIRST_LINE = re.compile(rb"\d+\t(human|(\w+_)?bot)[ \r]*(\n|$)", re.IGNORECASE)


def _recognises(source: Source) -> bool:
    return bool(_FIRST_LINE.match(source.input.head))


def _label(row: delimited.Row) -> list[Piece]:
    cells = delimited.by_column(["id", "label"], row)
    return [Piece({"id": values.account_id(cells["id"]), "label": values.published_label(cells["label"])}, part=True)]


def _read(source: Source) -> Iterator[Piece]:
    text = io.TextIOWrapper(source.input.stream, "utf-8", "replace", newline="")
    return delimited.converted(source, delimited.rows(source.name, text, "\t"), _label)


READER = FileReader(_recognises, _read)
