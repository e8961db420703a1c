"""Gives accounts their parts and folds. `split` writes these into the stream, and trainers make the same ones."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from botkit.detectors.sampling import divided, lined_up
from botkit.errors import BotkitError, UsageError
from botkit.streams.rows import BOT, HUMAN, UNKNOWN, Indices, Mask, Rows, identity_hashes

PARTS = ("train", "val", "test")
DEFAULT_RATIO = (8.0, 1.0, 1.0)


def labelled(rows: Rows, context: bool = False) -> Mask:
    """The accounts that can be learnt from or tested on."""
    mask: Mask = (rows.label != UNKNOWN) & (context | ~rows.context)
    return mask


def class_counts(rows: Rows, chosen: Indices | Mask) -> str:
    labels = rows.label[chosen]
    return f"{(labels == BOT).sum():,} bots, {(labels == HUMAN).sum():,} humans"


def refuse_after_synthesis(rows: Rows, what: str) -> None:
    if rows.synthetic.any():
        raise UsageError(
            f"{what} would test on accounts that `synth-graph` learnt from. Split first, and keep that split"
        )


def members(rows: Rows, datasets: Sequence[str]) -> Mask:
    names = rows.dataset_names()
    if unknown := [name for name in datasets if name not in names]:
        raise UsageError(f"no account is in the dataset {unknown[0]}. The input has: {', '.join(names) or 'none'}")
    return rows.members(datasets)


def with_parts(rows: Rows, among: Mask, ratio: Sequence[float], seed: int) -> Rows:
    """The rows `among` divided into train, val and test. Those that an upstream model learnt from are never tested."""
    split = rows.split.copy()
    split[among & rows.seen] = "train"
    for name, part in zip(
        PARTS, divided(rows, np.flatnonzero(among & ~rows.seen), ratio, f"split {seed}"), strict=False
    ):
        split[part] = name
    return replace(rows, split=split)


def with_folds(rows: Rows, among: Mask, folds: int, seed: int) -> Rows:
    """Stratified folds for the rows `among`. Any other row gets a fold too, which says whose model scores it."""
    if (fewest := min((rows.label[among] == label).sum() for label in (BOT, HUMAN))) < folds:
        advice = "Use fewer folds" if fewest > 1 else "Add labelled accounts of both classes"
        raise BotkitError(
            f"{folds} folds need {folds} accounts of each class, and there are {class_counts(rows, among)}. {advice}"
        )
    fold = np.empty(len(rows), np.int32)
    fold[~among] = identity_hashes(rows.take(~among).identities(), f"folds {seed}") % folds
    line = lined_up(rows, np.flatnonzero(among), f"folds {seed}")
    fold[line] = np.arange(len(line)) % folds
    return replace(rows, fold=fold)
