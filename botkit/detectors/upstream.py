"""A model whose features come from another botkit model carries a copy of it, so that it can score on its own."""

import logging
import shutil
from pathlib import Path

from botkit.errors import BotkitError
from botkit.features.blocks import Wanted
from botkit.streams.features import Recipe
from botkit.streams.model_folder import MANIFEST, open_named

log = logging.getLogger(__name__)

_COPIES = "upstream"


def keep_upstream(recipe: Recipe, weights: Path) -> None:
    """A block names its model by the options `model` and `fingerprint`."""
    for name, block in recipe.blocks.items():
        if "fingerprint" not in block.options:
            continue
        try:
            _, theirs = open_named(Path(block.options["model"]), block.options["fingerprint"])
        except BotkitError as error:
            log.warning("to score new accounts, this model will need the one that made the block %s: %s", name, error)
            continue
        copy = weights / _COPIES / name
        shutil.copytree(theirs, copy / theirs.name, ignore=shutil.ignore_patterns(".*"))
        shutil.copyfile(theirs.with_name(MANIFEST), copy / MANIFEST)


def with_kept_upstream(recipe: Recipe, weights: Path) -> Wanted:
    """The options of each block, pointed at the copy of its model where there is one."""
    return {
        name: block.options | {"model": str(copy)} if (copy := weights / _COPIES / name).is_dir() else block.options
        for name, block in recipe.blocks.items()
    }
