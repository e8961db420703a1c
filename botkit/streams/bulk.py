"""Reads a botkit stream a chunk at a time, for commands that do little with each of very many lines."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import Any, TypeVar

import msgspec

from botkit.streams import jsonl, limits
from botkit.streams.inputs import Input
from botkit.streams.rejects import Rejects
from botkit.streams.workers import chunks

T = TypeVar("T")

# The records of a chunk this small stay in the processor's cache while they are used.
_CHUNK_BYTES = 1 << 16
_decode = msgspec.json.Decoder().decode


def read_in_bulk(
    inputs: Iterable[Input], shape: type[T], check: Callable[[Any], T], rejects: Rejects | None = None
) -> Iterator[T]:
    """As `jsonl.read_records` gives them. `check` must pass what has the `shape`, and sees only chunks that lack it."""
    return chain.from_iterable(_batches(inputs, shape, check, rejects or Rejects()))


def _batches(inputs: Iterable[Input], shape: type[T], check: Callable[[Any], T], rejects: Rejects) -> Iterator[list[T]]:
    for opened in inputs:
        jsonl.check_start(opened)
        reading = jsonl.Reading(rejects)
        on_fault = partial(reading.reject, opened.name)
        for chunk in chunks(opened, _CHUNK_BYTES):
            records = _flawless(chunk.data, shape) or list(jsonl.checked(chunk.lines(), check, on_fault))
            reading.used |= bool(records)
            yield records
        reading.end(opened.name)


def _flawless(data: bytes, shape: Any) -> list[Any] | None:
    if len(data) > limits.RECORD_BYTES or jsonl.ERROR_KEY.encode() in data:
        return None
    try:
        records = list(map(_decode, data.removesuffix(b"\n").split(b"\n")))
        msgspec.convert(records, list[shape])
    except (msgspec.MsgspecError, ValueError, RecursionError):
        return None
    return records
