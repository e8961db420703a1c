"""Files of each released format open, and give the scores that they gave. All are made from the demo corpus."""

import json

import pytest

from botkit.detectors.model import Model
from botkit.detectors.policy import Policy
from botkit.detectors.scoring import score
from botkit.evaluation.evaluate import evaluate
from botkit.features.reading import read_examples
from botkit.streams.scores import read_scores
from tests.running import ROOT
from tests.simulated import by_id

STORED = ROOT / "tests" / "stored"
MODELS = sorted(path.parent for path in STORED.glob("*/*/model.json"))


@pytest.mark.parametrize("examples", ["accounts.jsonl.gz", "features.npz"])
@pytest.mark.parametrize("folder", MODELS, ids=lambda path: f"{path.parent.name}-{path.name}")
def test_a_stored_model_gives_its_stored_scores(folder, examples):
    stored = list(read_scores([folder.with_suffix(".jsonl.gz")]))
    found = list(score(read_examples([folder.with_name(examples)]), Model.load(folder), explain=True))
    assert by_id(found) == pytest.approx(by_id(stored), abs=1e-4)
    assert by_id(found, "seen") == by_id(stored, "seen")
    assert Model.load(folder).under(Policy(max_fpr=0.5)).manifest.false_positive_rate <= 0.5
    assert next(evaluate(stored))["n"] > 0


def test_every_version_is_stored():
    assert {json.loads((folder / "model.json").read_bytes())["format_version"] for folder in MODELS} == {1}
