"""An outside method's file may have ids alone. Their platforms, datasets and labels come from the other files."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import chain

import numpy as np

from botkit.errors import BotkitError
from botkit.evaluation.verdicts import Verdicts, numbered
from botkit.streams.accounts import Identity, Label
from botkit.streams.rows import LABEL_CODES, UNKNOWN, Indices, Mask, objects


def with_accounts(verdicts: Verdicts) -> Verdicts:
    platforms = set(verdicts.platform.tolist())
    return replace(verdicts, account=numbered(verdicts.identities() if len(platforms) > 1 else verdicts.id.tolist()))


def reconciled(verdicts: Verdicts, labels: Mapping[Identity, Label] | None) -> Verdicts:
    """`verdicts` are those of all runs. `labels` replace their own."""
    platforms = set(verdicts.platform.tolist()).union(platform for platform, _ in labels or ())
    if "" in platforms and len(platforms) > 1:
        placing = Placing(chain(verdicts.identities(), labels or ()))
        labels = labels and {placing.placed(account): label for account, label in labels.items()}
        verdicts = replace(verdicts, platform=objects([placing.placed(one)[0] for one in verdicts.identities()]))
    verdicts = with_accounts(verdicts)
    if labels is None:
        labelled = verdicts.label != UNKNOWN
        label = verdicts.label[_first_telling(verdicts.account, labelled)]
        for name in verdicts.id[labelled & (label != verdicts.label)][:1]:
            raise BotkitError(f"the files disagree on the label of account {name}. Settle it with --labels FILE")
    else:
        label = np.array([LABEL_CODES[labels.get(account)] for account in verdicts.identities()], np.int8)
    named = np.array([bool(names[0]) for names in verdicts.datasets.tolist()], bool)
    datasets = np.where(named, verdicts.datasets, verdicts.datasets[_first_telling(verdicts.account, named)])
    return replace(verdicts, label=label, datasets=datasets)


def _first_telling(account: Indices, tells: Mask) -> Indices:
    """For each row, its account's first row that tells, else itself."""
    first = np.full(len(account), len(account))
    np.minimum.at(first, account[tells], np.flatnonzero(tells))
    return np.where(first[account] < len(account), first[account], np.arange(len(account)))


class Placing:
    """Gives an id that has no platform the one platform on which it is known."""

    def __init__(self, known: Iterable[Identity]) -> None:
        self._platform: dict[str, str] = {}
        self._ambiguous: set[str] = set()
        for platform, name in known:
            if platform and self._platform.setdefault(name, platform) != platform:
                self._ambiguous.add(name)

    def placed(self, account: Identity) -> Identity:
        platform, name = account
        if not platform and name in self._ambiguous:
            raise BotkitError(f"the id {name} is an account on several platforms. Add a platform column")
        return platform or self._platform.get(name, ""), name
