"""The labels in any file that `unify` reads, for judging scores that have none."""

import logging
from collections.abc import Sequence

from botkit.errors import BotkitError
from botkit.sources import formats
from botkit.sources.reader import Origin, ReadOptions, Role, Source, UnrecognisedError
from botkit.sources.walk import walk
from botkit.streams.accounts import Identity, Label, identity
from botkit.streams.inputs import PathLike
from botkit.streams.rejects import Rejects

log = logging.getLogger(__name__)


def read_labels(
    paths: Sequence[PathLike], options: ReadOptions | None = None, rejects: Rejects | None = None
) -> dict[Identity, Label]:
    """An account that has both labels has none."""
    labels: dict[Identity, Label] = {}
    conflicting = set()
    for entry in (entry for path in paths for entry in walk(path)):
        role: Role | None = "labels" if entry.named else None
        source = Source(
            entry.input, entry.path, Origin(entry.dataset), options or ReadOptions(), rejects or Rejects(), role
        )
        try:
            for piece in formats.read(source, iter):
                if (label := piece.account.get("label")) and labels.setdefault(identity(piece.account), label) != label:
                    conflicting.add(identity(piece.account))
        except UnrecognisedError:
            if entry.named:
                raise
    if not labels:
        raise BotkitError(f"there are no labels in {', '.join(map(str, paths))}. Give a table of ids and labels")
    if conflicting:
        log.info("%s accounts have both labels, and are given none", f"{len(conflicting):,}")
    return {account: label for account, label in labels.items() if account not in conflicting}
