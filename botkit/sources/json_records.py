"""The objects in a JSON file, one at a time, however it is laid out: lines, one huge array, or whole documents."""

import codecs
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from botkit.errors import MalformedError
from botkit.sources.json_documents import Documents, broken
from botkit.sources.reader import Source
from botkit.streams import jsonl
from botkit.streams.inputs import HEAD_BYTES, Input

# A record, with the line on which it starts.
Numbered = tuple[int, Any]

_JSON_START = re.compile(rb"\s*(\{|\[\s*([{\[\]]|$))")
_LINE_OF_JSON = re.compile(rb'(?m)^\{"[^\n]*\}\s*$')


def _head(opened: Input) -> bytes:
    return opened.head.removeprefix(codecs.BOM_UTF8).lstrip()


def looks_like_json(opened: Input) -> bool:
    return bool(_JSON_START.match(_head(opened)))


def _is_line_by_line(opened: Input) -> bool:
    head = _head(opened)
    first, newline, _ = head.partition(b"\n")
    if not head.startswith(b"{"):
        return False
    if newline:
        return first.rstrip().endswith(b"}") or bool(_LINE_OF_JSON.search(head))
    return len(opened.head) == HEAD_BYTES or head.endswith(b"}")


def json_records(source: Source) -> Iterator[Numbered]:
    return as_objects(written_records(source), source)


def written_records(source: Source) -> Iterator[Numbered]:
    """Each as `JsonText`, so that a reader may parse only what it needs, and in another process."""
    return jsonl.lines(source.input) if _is_line_by_line(source.input) else _unpaged(source)


def _unpaged(source: Source) -> Iterator[Numbered]:
    """A list of an API's pages is a list of lists."""
    for line, text in Documents(source.input).records():
        page = _parsed(source, line, text) if text.startswith(b"[") else None
        if page is not None and all(type(item) is dict for item in page):
            yield from ((line, bytearray(json.dumps(item).encode())) for item in page)
        else:
            yield line, text


def _parsed(source: Source, line: int, text: bytearray) -> Any:
    """A fault in a value is one of the whole document, which cannot be set aside."""
    try:
        return jsonl.decode(bytes(text))
    except MalformedError as error:
        raise broken(source.name, line, error) from None


def as_objects(written: Iterable[Numbered], source: Source) -> Iterator[Numbered]:
    for number, record in written:
        if (parsed := as_object(number, record, source)) is not None:
            yield number, parsed


def as_object(number: int, written: object, source: Source) -> dict[str, Any] | None:
    """None for a record that was set aside."""
    if isinstance(written, bytearray):
        written = _parsed(source, number, written)
    try:
        record = jsonl.decode(written) if isinstance(written, bytes) else written
    except MalformedError as error:
        jsonl.reject_line(source.name, number, as_written(written), error, source.rejects)
        return None
    if isinstance(record, dict):
        jsonl.raise_upstream_failure(record)
        return record
    source.rejects.add(f"{source.name}, line {number}", "expected a JSON object", as_written(written))
    return None


def as_written(record: object) -> bytes:
    """On one line."""
    if isinstance(record, bytearray):
        record = jsonl.decode(bytes(record))
    return record if isinstance(record, bytes) else jsonl.encode(record)
