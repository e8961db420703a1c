"""A fitted model: what `model.json` says of it, and the verdicts that it gives."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

import msgspec
import numpy as np

from botkit.detectors.calibration import Calibration
from botkit.detectors.evidence import Evidence, Reliance
from botkit.detectors.method import Detector, Prepare, method_named
from botkit.features.block import Runtime
from botkit.streams.features import Features, Recipe
from botkit.streams.inputs import DAMAGE, PathLike
from botkit.streams.model_folder import damaged_model, open_folder
from botkit.streams.rows import BOT, UNKNOWN, Indices, Rows
from botkit.streams.scores import Run, Score
from botkit.streams.seen import Seen

_PASSED_ON = ("id", "platform", "handle", "dataset", "also_in", "domain", "split", "observed_at")


class ClassCounts(msgspec.Struct, frozen=True):
    bots: int
    humans: int


class Manifest(msgspec.Struct, frozen=True):
    # What its scores are called, and the entry of METHODS that loads it.
    method: str
    detector: str
    options: dict[str, Any]
    seed: int
    recipe: Recipe
    # The accounts that it was fitted and validated on, by dataset. One in several datasets counts in each.
    training: dict[str, ClassCounts]
    platforms: list[str]
    validation: dict[str, float]
    calibration: Calibration
    threshold: float
    reliance: dict[str, Reliance]
    versions: dict[str, str]
    fingerprint: str = ""


def read_manifest(folder: PathLike) -> tuple[Manifest, Path]:
    """The manifest of a saved model, and the folder of its weights."""
    described, weights = open_folder(Path(folder))
    try:
        return msgspec.convert(described, Manifest), weights
    except msgspec.ValidationError as error:
        raise damaged_model(Path(folder), error) from None


def who_is_scored(rows: Rows) -> Iterator[Any]:
    """The start of each row's score: the fields that are passed on from its account."""
    for label, *known in zip(rows.label.tolist(), *(getattr(rows, key) for key in _PASSED_ON), strict=True):
        record = {key: value for key, value in zip(_PASSED_ON, known, strict=True) if value}
        if "also_in" in record:
            record["also_in"] = list(record["also_in"])
        if label != UNKNOWN:
            record["label"] = "bot" if label == BOT else "human"
        yield record


class Model:
    def __init__(self, manifest: Manifest, detector: Detector, weights: Path, prepare: Prepare) -> None:
        self.manifest = manifest
        # The detector, and so `verdicts`, reads only tables that have been through this.
        self.prepare = prepare
        self.detector = detector
        self.weights = weights
        self._seen = Seen(weights)

    @classmethod
    def load(cls, folder: PathLike, runtime: Runtime | None = None) -> Self:
        manifest, weights = read_manifest(folder)
        method, runtime = method_named(manifest.detector), runtime or Runtime()
        try:
            return cls(manifest, method.load(weights, runtime), weights, method.preparer(weights, runtime))
        except (*DAMAGE, ValueError, KeyError, FileNotFoundError) as error:
            raise damaged_model(Path(folder), error) from error

    def verdicts(self, features: Features, chosen: Indices, run: Run, evidence: Evidence) -> Iterator[Score]:
        """The scores of some rows. The detector has done its work by the time this returns."""
        if not len(chosen):
            return iter(())
        part = features.take(chosen)
        judged = evidence.judge(part)
        scorable = np.array([bool(kinds) for kinds, _ in judged])
        scores = np.full(len(chosen), np.nan)
        if scorable.any():
            scores[scorable] = self.manifest.calibration.scores(self.detector(features, chosen[scorable]))
        rows, manifest = part.rows, self.manifest
        seen = rows.seen | self._seen.among(rows)

        def verdict(record: Any, score: float, was_seen: bool, judgement: tuple[list[str], list[str]]) -> Any:
            kinds, lacking = judgement
            warnings = [] if kinds else ["too little is known of this account to score it"]
            if lacking:
                warnings.append(f"lacks what the model relies on: {', '.join(lacking)}")
            record |= {
                "score": score if kinds else None,
                "prediction": ("bot" if score >= manifest.threshold else "human") if kinds else None,
                "threshold": manifest.threshold,
                "evidence": list(kinds),
                "warnings": warnings,
                "method": manifest.method,
                "model": manifest.fingerprint,
                "run": dict(run),
            }
            return record | {"seen": True} if was_seen else record

        return map(verdict, who_is_scored(rows), scores.tolist(), seen.tolist(), judged)
