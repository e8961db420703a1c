"""The labels of PAN author profiling, `truth.txt`: `id:::bot:::bot` or `id:::human:::female`."""

import logging
import re
from collections.abc import Iterator

from botkit.errors import MalformedError
from botkit.sources import values
from botkit.sources.reader import FileReader, Piece, Source
from botkit.streams import jsonl
from botkit.streams.accounts import Account, Part

log = logging.getLogger(__name__)

_FIRST_LINE = re.compile(rb"(\xef\xbb\xbf)?\s*[\w-]+:::")
_BOT_LABEL = re.compile(rb":::(bot|human)\b", re.IGNORECASE)
_SPLITS: dict[str, Part] = {"truth-train": "train", "truth-dev": "val"}


def _recognises(source: Source) -> bool:
    return bool(_FIRST_LINE.match(source.input.head))


def _read(source: Source) -> Iterator[Piece]:
    if not _BOT_LABEL.search(source.input.head):
        log.warning("skipped %s: it labels something other than bots and humans", source.name)
        return
    for number, line in jsonl.lines(source.input):
        author, _, labels = line.decode(errors="replace").partition(":::")
        try:
            account: Account = {"id": values.account_id(author), "label": values.published_label(labels.split(":")[0])}
        except MalformedError as error:
            source.rejects.add(f"{source.name}, line {number}", error, line)
            continue
        if split := _SPLITS.get(source.path[-1]):
            account["split"] = split
        yield Piece(account, part=True)


READER = FileReader(_recognises, _read)
