"""Batches that mix classes and domains, so that nearly every account has a cross-domain positive."""

from collections.abc import Iterator
from itertools import chain, count, islice

import numpy as np
from numpy.typing import NDArray

Codes = NDArray[np.intp]

# In one epoch. More would teach the model a rare group's accounts by heart.
_MOST_DRAWS = 3


def _even_shares(total: int, sizes: Codes) -> Codes:
    """`total` divided equally among groups, save that a small one gives what it can and the others make it up."""
    shares = np.zeros_like(sizes)
    for done, group in enumerate(np.argsort(sizes, kind="stable")):
        shares[group] = min((total - shares.sum()) // (len(sizes) - done), _MOST_DRAWS * sizes[group])
    return shares


def mixed_batches(labels: Codes, domains: Codes, size: int, seed: int) -> Iterator[list[Codes]]:
    """Epochs without end, each of as many draws as there are accounts: evenly by class, then by domain.

    No account is drawn again before the rest of its class and domain have been.
    """
    random = np.random.default_rng(seed)

    def endless(members: Codes) -> Iterator[int]:
        return chain.from_iterable(random.permutation(members) for _ in count())

    quotas = []
    for label, total in enumerate(_even_shares(len(labels), np.bincount(labels))):
        shares = _even_shares(total, np.bincount(domains[labels == label]))
        quotas += [
            (endless(np.flatnonzero((labels == label) & (domains == domain))), int(share))
            for domain, share in enumerate(shares)
        ]
    while True:
        drawn = np.concatenate([np.fromiter(islice(members, share), np.intp) for members, share in quotas])
        places = np.concatenate([(np.arange(share) + random.random(share)) / max(share, 1) for _, share in quotas])
        yield np.array_split(drawn[np.argsort(places, kind="stable")], -(-len(drawn) // size))
