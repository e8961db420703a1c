"""The interface of a feature block. A block is one module with `build(options, runtime) -> Block`."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any

from botkit.language.server import Server
from botkit.streams.accounts import Account
from botkit.streams.batches import POSTS
from botkit.streams.features import BlockRecipe, Edges, Matrix
from botkit.streams.rows import Rows

# Takes a description and a number of steps, and yields the function that advances by some steps.
Progress = Callable[[str, int | None], AbstractContextManager[Callable[[int], None]]]


def _no_progress(description: str, total: int | None) -> AbstractContextManager[Callable[[int], None]]:
    return nullcontext(lambda _: None)


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass(frozen=True)
class Runtime:
    """How to do the work on this machine. None of it is kept in a recipe."""

    jobs: int = field(default_factory=available_cores)
    # The one server that may be contacted.
    server: Server | None = None
    progress: Progress = _no_progress
    # While a model is applied: what enrichers had noted on its training stream, for `Block.prepare` to redo.
    provenance: Mapping[str, Any] | None = None

    @property
    def base_url(self) -> str | None:
        return self.server.base_url if self.server else None


@dataclass(frozen=True)
class Block:
    """A block never reads a label, and fits nothing: what must be fitted on the training part is a detector's job."""

    # Its options are complete, defaults and revisions included: building from them again gives the same block.
    recipe: BlockRecipe
    # One of these two: [accounts, columns] for a batch, each row from its own account alone; or for the whole graph.
    from_accounts: Callable[[Sequence[Account]], Matrix] | None = None
    from_graph: Callable[[Rows, Edges], Matrix] | None = None
    # For each name in `recipe.texts`.
    texts: Mapping[str, Callable[[Account], str | None]] = field(default_factory=dict)
    # Runs the enrichers that the block needs, on the accounts that lack their work or have it made differently.
    prepare: Callable[[Iterable[Account]], Iterable[Account]] | None = None
    # A batch ends once it has so many posts. A slow block asks for few, so that progress shows and is kept.
    batch_posts: int = POSTS
