"""UMAP's layout of the training vectors (Eqs. 13 and 14). Only this file imports umap-learn, and only to fit."""

import hashlib
import logging
import warnings
from contextlib import closing
from functools import cache
from importlib.metadata import version
from typing import Any

import numpy as np

from botkit.detectors.fusion.nearest import nearest
from botkit.detectors.fusion.settings import Settings
from botkit.features.block import Runtime
from botkit.language.result_cache import ResultCache, cache_key
from botkit.streams.extras import require_extra
from botkit.streams.features import Matrix

log = logging.getLogger(__name__)


@cache
def _umap() -> Any:
    """Importing it compiles, once: numba keeps the code beside the package, or else in the user's cache."""
    from numba.core import event

    class Announcer(event.Listener):
        said = False

        def on_start(self, _: object) -> None:
            if not self.said:
                log.info("compiling UMAP, which takes a minute or two, once for this install")
            self.said = True

        def on_end(self, _: object) -> None:
            pass

    with event.install_listener("numba:compile", Announcer()):
        import umap
    return umap


def layout(anchors: Matrix, settings: Settings, seed: int, runtime: Runtime) -> Matrix:
    """[anchors, dimensions], for distinct anchors. It is cached, as ablations repeat the same folds."""
    require_extra("fusion", "--reducer umap", "umap")
    options = {
        "n_components": settings.dimensions,
        "n_neighbors": min(settings.neighbors, len(anchors) - 1),
        "min_dist": settings.min_dist,
        "random_state": seed,
        # The spectral start, UMAP's default, is slow and unsteady where the neighbours fall into many components.
        "init": "pca" if settings.dimensions <= min(anchors.shape) else "random",
        # The optimiser of the UMAP paper. The newer ones take minutes more to compile.
        "compatibility_layout": True,
    }
    key = cache_key(hashlib.sha256(anchors.tobytes()).hexdigest(), anchors.shape, options, version("umap-learn"))
    with closing(ResultCache("umap-layouts" if runtime.cached else None)) as layouts:
        if not (found := layouts.get(key)):
            layouts.put(key, found := _fitted(anchors, options, runtime.jobs).tobytes())
    return np.frombuffer(found, np.float32).reshape(len(anchors), -1)


def _fitted(anchors: Matrix, options: dict[str, Any], jobs: int) -> Matrix:
    # Given the neighbours, umap-learn never compiles its own search for them.
    found, distances = nearest(anchors, anchors, options["n_neighbors"] - 1, jobs)
    with_self = np.c_[np.arange(len(anchors)), found].astype(np.int32), np.pad(distances, ((0, 0), (1, 0))).astype("f4")
    with warnings.catch_warnings(action="ignore"):
        model = _umap().UMAP(**options, n_jobs=1, precomputed_knn=with_self, force_approximation_algorithm=True)
        return np.asarray(model.fit_transform(anchors), np.float32)
