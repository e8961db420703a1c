"""A fitted model: what `model.json` says of it, and the verdicts that it gives."""

from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Self

import msgspec
import numpy as np

from botkit.detectors.calibration import DECIMALS, Calibration
from botkit.detectors.evidence import Evidence, Reliance
from botkit.detectors.familiar import Familiar
from botkit.detectors.method import Detector, Floats, Prepare, method_named
from botkit.detectors.newcomers import newcomers
from botkit.detectors.policy import EVEN, Humans, Policy, at_prevalence
from botkit.detectors.ranges import load_ranges
from botkit.detectors.reasons import reasons
from botkit.features.block import Runtime
from botkit.streams.features import Features, Recipe
from botkit.streams.inputs import DAMAGE, PathLike
from botkit.streams.model_folder import damaged_model, open_folder
from botkit.streams.rows import BOT, LISTS, UNKNOWN, Indices, Rows
from botkit.streams.scores import Run, Score
from botkit.streams.seen import Seen

Share = Annotated[float, msgspec.Meta(ge=0, le=1)]

NO_BETTER_THAN_CHANCE = "the model was not shown to do better than chance"
_PASSED_ON = ("id", "platform", "handle", "dataset", "also_in", "domain", "split", "observed_at", "platform_labels")


class ClassCounts(msgspec.Struct, frozen=True):
    bots: int
    humans: int


class Manifest(msgspec.Struct, frozen=True):
    # What its scores are called, and the entry of METHODS that loads it.
    method: str
    detector: str
    options: dict[str, Any]
    # A hash of the detector, options and features asked for. Runs that share it may be averaged.
    setup: str
    seed: int
    recipe: Recipe
    # The accounts that it was fitted and validated on, by dataset. One in several datasets counts in each.
    training: dict[str, ClassCounts]
    platforms: list[str]
    # What was held out to calibrate it, choose its threshold and measure it.
    held_out: str
    validation: dict[str, float]
    calibration: Calibration
    prevalence: Share
    threshold: Share
    false_positive_rate: Share
    reliance: dict[str, Reliance]
    versions: dict[str, str]
    # Whether it learnt from enough humans who had only just joined to judge such accounts.
    knows_newcomers: bool
    # Of the training accounts' edges, the share that stayed within the stream; 0 if it reads no edges.
    edges_inside: float
    # What its training labels mean, where that is known.
    notes: list[str] = []
    fingerprint: str = ""

    @property
    def beats_chance(self) -> bool:
        """By a one-sided Mann-Whitney test at 5%."""
        size, bots = self.validation["n"], self.validation["bots"]
        return bool(self.validation["auc"] - 0.5 > 1.645 * ((size + 1) / (12 * bots * (size - bots))) ** 0.5)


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
        for key in record.keys() & LISTS:
            record[key] = list(record[key])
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
        self._familiar = Familiar(weights)

    @classmethod
    def load(cls, folder: PathLike, runtime: Runtime | None = None) -> Self:
        manifest, weights = read_manifest(folder)
        method, runtime = method_named(manifest.detector), runtime or Runtime()
        try:
            return cls(manifest, method.load(weights, runtime), weights, method.preparer(weights, runtime))
        except (*DAMAGE, ValueError, KeyError, FileNotFoundError) as error:
            raise damaged_model(Path(folder), error) from error

    def under(self, policy: Policy) -> Self:
        """The same model, for another prevalence or rate of false alarms."""
        changed, manifest = copy(self), self.manifest
        if policy != Policy():
            operating = Humans.load(self.weights).operating(policy, manifest.prevalence, manifest.threshold)
            changed.manifest = msgspec.structs.replace(manifest, **operating._asdict())
        return changed

    def _scores(self, features: Features, chosen: Indices) -> Floats:
        return at_prevalence(
            self.manifest.calibration.scores(self.detector(features, chosen)), self.manifest.prevalence
        )

    def verdicts(
        self, features: Features, chosen: Indices, run: Run, evidence: Evidence, explain: bool = False
    ) -> Iterator[Score]:
        """The scores of some rows. The detector has done its work by the time this returns."""
        if not len(chosen):
            return iter(())
        part, manifest = features.take(chosen), self.manifest
        judged = evidence.judge(part)
        too_new = newcomers(part) & (not manifest.knows_newcomers)
        scorable = np.flatnonzero(np.array([bool(kinds) for kinds, _ in judged]) & ~too_new)
        scores, explained = np.full(len(chosen), np.nan), {}
        if len(scorable):
            scores[scorable] = self._scores(features, chosen[scorable]).round(DECIMALS)
            if explain:
                method, ranges = method_named(manifest.detector), load_ranges(self.weights)
                # A batch does not carry the provenance, which says what the parts of a prompt are.
                noted = replace(features, recipe=Recipe(features.recipe.blocks, manifest.recipe.provenance))
                found = reasons(noted, chosen[scorable], self._scores, method, ranges)
                explained = dict(zip(scorable.tolist(), found, strict=True))
        seen = (part.rows.seen | self._seen.among(part.rows)).tolist()
        strange = self._familiar.strangers(part).tolist()
        of_model: dict[str, Any] = {
            "method": manifest.method,
            "model": manifest.fingerprint,
            "setup": manifest.setup,
            "trained_on": list(filter(None, manifest.training)),
        }
        of_model |= {"false_positive_rate": manifest.false_positive_rate}
        of_model |= {"prevalence": manifest.prevalence} if manifest.prevalence != EVEN else {}

        def verdict(row: int, record: Any, score: float) -> Any:
            kinds, lacking = judged[row]
            warnings = [] if kinds else ["too little is known of this account to score it"]
            if too_new[row]:
                kinds = []
                warnings.append("too new to score: it has hardly posted, and the model learnt from no such humans")
            if lacking:
                warnings.append(f"lacks what the model relies on: {', '.join(lacking)}")
            if kinds and not manifest.beats_chance:
                warnings.append(NO_BETTER_THAN_CHANCE)
            if kinds and strange[row]:
                warnings.append("unlike any account that the model learnt from")
            if manifest.platforms and (platform := record.get("platform")) and platform not in manifest.platforms:
                warnings.append(f"the model never saw the platform {platform}")
            record |= {
                "score": score if kinds else None,
                "prediction": ("bot" if score >= manifest.threshold else "human") if kinds else None,
                "threshold": manifest.threshold,
                "evidence": list(kinds),
                "warnings": warnings,
                **of_model,
                "run": dict(run),
            }
            if explain:
                record["reasons"] = explained.get(row, [])
            return record | {"seen": True} if seen[row] else record

        return map(verdict, range(len(chosen)), who_is_scored(part.rows), scores.tolist())
