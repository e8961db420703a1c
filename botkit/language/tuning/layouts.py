"""Arranges prompts for one pass through the model, so that little is padded and nothing shared is computed twice."""

from collections.abc import Iterator, Sequence
from itertools import takewhile
from operator import eq
from typing import NamedTuple

import torch
from torch import Tensor

from botkit.language.encoding import batches_by_length
from botkit.language.tuning.tokens import Tokens


class Layout(NamedTuple):
    inputs: dict[str, Tensor]
    # For each prompt, where its tokens are once the [rows, columns] of the inputs are flattened.
    places: dict[Tokens, Tensor]


def padded(prompts: Sequence[Tokens], budget: int, pad: int) -> Iterator[Layout]:
    """A row for each prompt, beside others of like length. Any model takes this."""
    for batch in batches_by_length(list(map(len, prompts)), budget):
        rows = [prompts[index] for index in batch]
        width = len(rows[0])
        inputs = {"input_ids": torch.tensor([[*row, *[pad] * (width - len(row))] for row in rows])}
        if len(rows[-1]) < width:
            inputs["attention_mask"] = (torch.arange(width) < torch.tensor(list(map(len, rows)))[:, None]).long()
        yield Layout(inputs, {row: number * width + torch.arange(len(row)) for number, row in enumerate(rows)})


def prefix_trees(prompts: Sequence[Tokens], budget: int, dtype: torch.dtype) -> Iterator[Layout]:
    """One row for several prompts, in which a start that they share stands once. For causal models only.

    There a token's state depends on the tokens before it alone, so a mask that shows it just those changes nothing.
    """
    tokens: list[int] = []
    paths: dict[Tokens, list[int]] = {}
    previous: Tokens = ()
    for prompt in sorted(prompts):
        shared = sum(takewhile(bool, map(eq, previous, prompt)))
        if paths and len(tokens) + len(prompt) - shared > budget:
            yield _tree(tokens, paths, dtype)
            tokens, paths, shared = [], {}, 0
        start = len(tokens)
        tokens += prompt[shared:]
        paths[prompt] = [*paths.get(previous, [])[:shared], *range(start, len(tokens))]
        previous = prompt
    if paths:
        yield _tree(tokens, paths, dtype)


def _tree(tokens: list[int], paths: dict[Tokens, list[int]], dtype: torch.dtype) -> Layout:
    places = {prompt: torch.tensor(path) for prompt, path in paths.items()}
    positions = torch.zeros(len(tokens), dtype=torch.long)
    together = torch.zeros(len(tokens), len(tokens), dtype=torch.bool)
    for path in places.values():
        positions[path] = torch.arange(len(path))
        together[path[:, None], path] = True
    mask = torch.zeros(together.shape, dtype=dtype).masked_fill(~together.tril(), torch.finfo(dtype).min)
    inputs = {"input_ids": torch.tensor([tokens]), "position_ids": positions[None], "attention_mask": mask[None, None]}
    return Layout(inputs, places)
