"""Noises node embeddings and denoises them again (§2.2.4), which gives nodes like the real ones and yet new."""

import warnings
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.random import Generator
from scipy.special import softmax

from botkit.streams.features import Matrix

STEPS = 6
_MOST_COMPONENTS = 48
_NODES_PER_COMPONENT = 16
_ROUNDS = 10


@dataclass(frozen=True)
class Denoiser:
    """A mixture of round Gaussians, for which the best denoiser has a closed form."""

    centres: Matrix  # [components, dimensions]
    variances: Matrix  # [components], in each dimension
    shares: Matrix  # [components]

    @classmethod
    def fit(cls, vectors: Matrix) -> Self:
        """By k-means, which starts from the first vectors: give them in random order."""
        from scipy.cluster.vq import kmeans2

        wanted = int(np.clip(len(vectors) // _NODES_PER_COMPONENT, 1, _MOST_COMPONENTS))
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            # Equal vectors leave some components empty, and those are dropped.
            centres, component = kmeans2(vectors, vectors[:wanted], _ROUNDS, minit="matrix")
        sizes = np.bincount(component, minlength=wanted)
        spread = np.bincount(component, np.square(vectors - centres[component]).mean(axis=1), wanted)
        used = sizes > 0
        variances, shares = spread[used] / sizes[used], sizes[used] / len(vectors)
        return cls(centres[used], variances.astype(np.float32), shares.astype(np.float32))

    def clean(self, noisy: Matrix, sigma: float) -> Matrix:
        """The expected vector, given that Gaussian noise of deviation `sigma` made it `noisy`."""
        spread = self.variances + sigma**2
        lengths = np.einsum("ij,ij->i", noisy, noisy)[:, None]
        distances = lengths - 2 * (noisy @ self.centres.T) + np.square(self.centres).sum(axis=1)
        belief = softmax(np.log(self.shares) - (noisy.shape[1] * np.log(spread) + distances / spread) / 2, axis=1)
        # Beliefs too small to matter would be denormal, and slow the product a hundredfold.
        belief[belief < 1e-9] = 0
        trust = self.variances / spread
        cleaned: Matrix = (belief @ trust)[:, None] * noisy + (belief * (1 - trust)) @ self.centres
        return cleaned

    def diffused(self, vectors: Matrix, sigma: float, rng: Generator, steps: int = STEPS) -> Matrix:
        """The forward process in one step, then the reverse one in several (DDIM)."""
        noisy = vectors + sigma * rng.standard_normal(vectors.shape, np.float32)
        for now, then in pairwise((sigma * np.linspace(1, 0, steps + 1) ** 2).tolist()):
            cleaned = self.clean(noisy, now)
            noisy = cleaned + then / now * (noisy - cleaned)
        return noisy
