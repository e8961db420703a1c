"""The options of `gnn`."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, get_args

import msgspec

from botkit.errors import UsageError
from botkit.streams.settings import settings_from

Architecture = Literal["rgcn", "rgt"]
_Positive = Annotated[int, msgspec.Meta(ge=1)]


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    method: Architecture = "rgcn"
    # Without messages the network is the same, and sees only each account's own inputs.
    messages: bool = True
    hidden: Annotated[int, msgspec.Meta(ge=2, le=1024, multiple_of=2)] = 64
    layers: Annotated[int, msgspec.Meta(ge=1, le=4)] = 2
    dropout: Annotated[float, msgspec.Meta(ge=0, lt=1)] = 0.1
    # Drawn for each account at each layer while training. Zero takes all of them.
    neighbors: Annotated[int, msgspec.Meta(ge=0, le=10**9)] = 16
    batch_size: _Positive = 256
    learning_rate: Annotated[float, msgspec.Meta(gt=0, le=1)] = 0.005
    epochs: _Positive = 200
    patience: _Positive = 6


def checked(options: Mapping[str, Any]) -> Settings:
    if options["method"] not in get_args(Architecture):
        raise UsageError(f"there is no method {options['method']}. Choose from {', '.join(get_args(Architecture))}")
    return settings_from(options, Settings)
