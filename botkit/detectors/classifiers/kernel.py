"""A support vector machine with a Gaussian kernel.

The exact machine takes time quadratic in the accounts. This one measures the kernel to a fixed number of training
accounts (Nyström's method), and is exact when there are no more than that.
"""

from pathlib import Path

import numpy as np

from botkit.detectors.classifiers import Classifier, Classify, Sample
from botkit.detectors.classifiers.scaling import fit_scale, scaled
from botkit.detectors.method import Floats
from botkit.streams.features import Matrix

_FILE = "classifier.npz"
_LANDMARKS = 400


def _fit(sample: Sample, weights: Path) -> None:
    from sklearn.kernel_approximation import Nystroem
    from sklearn.svm import LinearSVC

    scale = fit_scale(sample.train)
    gamma = 1 / sample.train.shape[1]
    kernel = Nystroem(gamma=gamma, n_components=min(_LANDMARKS, len(sample.train)), random_state=sample.seed)
    machine = LinearSVC(class_weight="balanced", dual=True, tol=0.1, random_state=sample.seed, **sample.settings)
    machine.fit(kernel.fit_transform(scaled(sample.train, scale)), sample.train_is_bot)
    pulls = kernel.normalization_.T @ machine.coef_[0]
    np.savez(weights / _FILE, landmarks=kernel.components_, gamma=gamma, pulls=pulls, bias=machine.intercept_, **scale)


def _load(weights: Path, jobs: int) -> Classify:
    with np.load(weights / _FILE) as file:
        arrays = dict(file)
    landmarks = arrays["landmarks"]

    def logits(matrix: Matrix) -> Floats:
        points = scaled(matrix, arrays)
        distances = (points**2).sum(axis=1)[:, None] - 2 * points @ landmarks.T + (landmarks**2).sum(axis=1)
        margins: Floats = np.exp(-arrays["gamma"] * distances) @ arrays["pulls"] + arrays["bias"]
        return margins

    return logits


SVM = Classifier(_fit, _load)
