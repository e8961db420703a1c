"""Settles every labelled account's part, for a stage that uses labels before the trainer does."""

import logging
from dataclasses import replace

import numpy as np

from botkit.detectors import parts
from botkit.errors import BotkitError, UsageError
from botkit.streams.rows import BOT, HUMAN, UNKNOWN, Rows

log = logging.getLogger(__name__)


def with_fixed_parts(rows: Rows, seed: int) -> Rows:
    """The input's own split, with what a trainer would add: 8:1:1 where there is none, and a validation part."""
    labelled = parts.labelled(rows)
    if not labelled.any():
        raise BotkitError("no account has a label, so there is nothing to learn from. Add labels with `unify --labels`")
    unsplit = labelled & (rows.split == "")
    if unsplit.any() and not (rows.split == "test").any():
        if (rows.fold != UNKNOWN).any():
            raise UsageError("the input has folds, and this needs one training part. Use `botkit split --ratio 7:1:2`")
        log.info("the input has no test part, so it is split 8:1:1, as `botkit split` would")
        rows = parts.with_parts(rows, unsplit, parts.DEFAULT_RATIO, seed)
    rows = replace(rows, split=np.where(labelled & (rows.split == ""), "train", rows.split))
    if not {BOT, HUMAN} <= set(rows.label[labelled & (rows.split == "val")].tolist()):
        log.info("the input has no validation part with both classes, so a ninth of the training part is set aside")
        rows = parts.with_parts(rows, labelled & (rows.split == "train"), parts.DEFAULT_RATIO[:2], seed)
    return rows
