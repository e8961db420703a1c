"""The table of feature blocks."""

from collections.abc import Iterable, Mapping
from importlib import import_module
from typing import Any

from botkit.errors import UsageError
from botkit.features import extra
from botkit.features.block import Block, Runtime

# The name that --with takes, and the module of this package that builds the block.
BLOCKS = {
    "profile": "profile",
    "meta": "meta",
}

# Block names, each with the options that differ from its defaults.
Wanted = Mapping[str, Mapping[str, Any]]


def blocks_named(names: Iterable[str]) -> dict[str, dict[str, Any]]:
    """The blocks that --with names, each with its default options."""
    wanted: dict[str, dict[str, Any]] = {name if name.startswith(extra.PREFIX) else name.lower(): {} for name in names}
    if unknown := [name for name in wanted if name not in BLOCKS and not name.startswith(extra.PREFIX)]:
        raise UsageError(f"there is no block {unknown[0]}. Choose from {', '.join(BLOCKS)} and extra.COLUMN")
    return wanted


def build_blocks(wanted: Wanted, runtime: Runtime) -> dict[str, Block]:
    return {
        name: import_module(f"botkit.features.{BLOCKS[name]}").build(options, runtime)
        if name in BLOCKS
        else extra.build(name)
        for name, options in zip(blocks_named(wanted), wanted.values(), strict=True)
    }
