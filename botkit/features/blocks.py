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
    "text": "text",
    "graph": "graph",
    "structure": "structure",
    "activity": "activity",
    "neighbours": "neighbours",
    "prompt": "prompt",
    "llm": "llm",
}

# Block names, each with the options that differ from its defaults.
Wanted = Mapping[str, Mapping[str, Any]]


def blocks_named(names: Iterable[str]) -> dict[str, dict[str, Any]]:
    """The blocks that --with names, each with its default options."""
    wanted: dict[str, dict[str, Any]] = {name if name.startswith(extra.PREFIX) else name.lower(): {} for name in names}
    if unknown := [name for name in wanted if name not in BLOCKS and not name.startswith(extra.PREFIX)]:
        raise UsageError(f"there is no block {unknown[0]}. Choose from {', '.join(BLOCKS)} and extra.COLUMN")
    return wanted


def with_options(names: Iterable[str], text: Mapping[str, Any], graph: Mapping[str, Any]) -> Wanted:
    """The named blocks, or else CB-MTE's three, with the options that a command has for two of them."""
    wanted = blocks_named(list(names) or ["meta", "text", "graph"])
    if text and "text" not in wanted:
        raise UsageError(f"--{next(iter(text)).replace('_', '-')} is an option of the text block. Add text to --with")
    return {name: {"text": text, "graph": graph}.get(name, {}) for name in wanted}


def build_blocks(wanted: Wanted, runtime: Runtime) -> dict[str, Block]:
    return {
        name: import_module(f"botkit.features.{BLOCKS[name]}").build(options, runtime)
        if name in BLOCKS
        else extra.build(name)
        for name, options in zip(blocks_named(wanted), wanted.values(), strict=True)
    }
