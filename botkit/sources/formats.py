"""The table of readers, and the choice among them by a file's content."""

from collections.abc import Generator
from functools import cache
from importlib import import_module
from itertools import chain, islice
from typing import Any, TypeVar

from botkit.sources.converting import converted
from botkit.sources.json_records import Numbered, as_object, as_objects, looks_like_json, written_records
from botkit.sources.reader import FileReader, JsonReader, Pack, Source
from botkit.sources.tables.json_shapes import is_row

T = TypeVar("T")

# The name that --format takes, and the module in `readers`. The first reader that recognises a file reads it.
# A file that none recognises is read as the user's own table.
FORMATS = {
    "botkit": "own_stream",
    "cresci": "cresci",
    "bot-repository": "bot_repository",
    "bot-repository-labels": "bot_repository_labels",
    "midterm-2018": "midterm",
    "fox8-23": "fox8",
    "pan": "pan",
    "pan-truth": "pan_truth",
    "twibot-20": "twibot20",
    "twibot-22": "twibot22",
    "twibot-22-tables": "twibot22_tables",
    "zeeschuimer": "zeeschuimer",
    "x-graphql": "x_graphql",
    "twitter-v1": "twitter_v1",
    "twitter-v2": "twitter_v2",
    "bluesky": "bluesky",
    "mastodon": "mastodon",
    "reddit": "reddit",
}
TABLE = "table"

# A stream may open with notices and errors before its first real record.
_RECORDS_TRIED = 25


@cache
def _reader(name: str) -> FileReader | JsonReader:
    reader: FileReader | JsonReader = import_module(f"botkit.sources.readers.{FORMATS[name]}").READER
    return reader


def read(source: Source, pack: Pack[T]) -> Generator[T, None, None]:
    """What `pack` makes of the file's pieces, in their order."""
    forced = None if source.role else source.options.format
    readers = [_reader(name) for name in FORMATS if forced in (None, name)]
    for reader in readers:
        if isinstance(reader, FileReader) and (forced or reader.recognises(source)):
            yield from pack(reader.read(source))
            return
    json_readers = [reader for reader in readers if isinstance(reader, JsonReader)]
    if not looks_like_json(source.input) and not (forced and json_readers):
        from botkit.sources.readers.table import read_file

        yield from read_file(source, pack)
        return
    records = written_records(source)
    tried: list[Numbered] = []
    record = None
    for line, written in islice(records, _RECORDS_TRIED):
        if (record := as_object(line, written, source)) is None:
            continue
        # A whole document may be large, and is not parsed again. A line is kept as it was written.
        tried.append((line, written if isinstance(written, bytes) else record))
        for json_reader in json_readers:
            if forced or json_reader.recognises(record):
                yield from converted(json_reader, chain(tried, records), source, pack, source.jobs)
                return
    tried += islice(records, 1)
    if len(tried) == 1 and record and not is_row(record, source) and (wrapped := _wrapped(record, json_readers)):
        json_reader, items = wrapped
        yield from converted(json_reader, ((tried[0][0], item) for item in items), source, pack, jobs=1)
        return
    from botkit.sources.readers.table import read_json

    yield from read_json(as_objects(chain(tried, records), source), source, pack)


def _wrapped(document: dict[str, Any], readers: list[JsonReader]) -> tuple[JsonReader, list[Any]] | None:
    """A platform's records in lists under keys of the collector's own, such as "tweets" or each account's handle."""
    lists = [value for value in document.values() if isinstance(value, list) and value]
    for reader in readers:
        if lists and all(isinstance(items[0], dict) and reader.recognises(items[0]) for items in lists):
            return reader, list(chain.from_iterable(lists))
    return None
