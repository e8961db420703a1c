"""Reads a botkit stream a chunk at a time, for commands that do little with each of very many lines."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from itertools import chain
from types import GenericAlias
from typing import Any, Required, TypeVar, get_args, get_origin, get_type_hints, is_typeddict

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
            records = flawless(chunk.data, shape) or list(jsonl.checked(chunk.lines(), check, on_fault))
            reading.used |= bool(records)
            yield records
        reading.end(opened.name)


@cache
def _as_structs(shape: Any) -> Any:
    """The same demands, with Structs for TypedDicts. They take half the time to check, as no dict is built."""
    if get_origin(shape) is list:
        return GenericAlias(list, _as_structs(*get_args(shape)))
    if not is_typeddict(shape):
        return shape
    fields: list[Any] = []
    for key, kind in get_type_hints(shape, include_extras=True).items():
        demand = _as_structs(get_args(kind)[0] if get_origin(kind) is Required else kind)
        fields.append((key, demand) if key in shape.__required_keys__ else (key, demand, None))
    return msgspec.defstruct(shape.__name__, fields, kw_only=True, gc=False)


def flawless(data: bytes, shape: Any) -> list[Any] | None:
    """The record on each line, if all have the shape."""
    if len(data) > limits.RECORD_BYTES or jsonl.ERROR_KEY.encode() in data:
        return None
    try:
        records = list(map(_decode, data.removesuffix(b"\n").split(b"\n")))
        msgspec.convert(records, _as_structs(list[shape]))
    except (msgspec.MsgspecError, ValueError, RecursionError):
        return None
    return records
