"""Checks all the lines of a chunk at once, which is quicker than one by one where none is at fault."""

from functools import cache
from types import GenericAlias
from typing import Any, Required, get_args, get_origin, get_type_hints, is_typeddict

import msgspec

from botkit.streams import jsonl, limits

_decode = msgspec.json.Decoder().decode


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
