from pathlib import Path

import pytest

from botkit.evaluation.inspection.describe import describe_survey, inspect
from botkit.evaluation.inspection.survey import survey_accounts
from tests.running import DATA, botkit, jsonl, needs_data, shell
from tests.simulated import corpus, trained


def flags(accounts):
    return describe_survey(survey_accounts(accounts))["flags"]


def test_an_account_stream_is_counted():
    accounts = [
        {
            "id": "1",
            "dataset": "a",
            "also_in": ["b"],
            "label": "bot",
            "posts": [{}] * 3,
            "edges": {"follows": ["2", "9"]},
        },
        {"id": "2", "dataset": "a", "label": "human", "posts": [], "edges": {"followed_by": ["1"]}},
        {"id": "3", "dataset": "b", "profile": {"followers": 0}, "edges": {"follows": ["3"]}, "context": True},
        {"id": "4", "extra": {"note": "x"}},
    ]
    (found,) = botkit("inspect", stdin=accounts).records
    assert [found[key] for key in ("kind", "accounts", "bots", "humans", "context")] == ["accounts", 4, 1, 1, 1]
    assert found["datasets"]["b"] == {"accounts": 2, "bots": 1, "humans": 0, "unlabelled": 1}
    assert found["fields"] == {"edges": 0.75, "extra.note": 0.25, "posts": 0.5, "profile.followers": 0.25}
    assert found["posts"] == {"total": 3, "per_account": {"min": 0, "median": 1.5, "max": 3}}
    assert found["edges"] == {"total": 2, "relations": {"follows": 2}, "isolated_share": pytest.approx(1 / 3, abs=1e-6)}
    assert "profile.followers" in botkit("inspect", "--table", stdin=accounts).stdout.decode()


def test_a_fair_corpus_raises_no_flag():
    assert flags(corpus(600)) == []


@pytest.mark.parametrize(
    ("for_bots", "flag"),
    [
        (lambda one: one["profile"].pop("likes"), "the mere presence of profile.likes predicts the label"),
        (lambda one: one["profile"].update(description=""), "merely having a non-empty profile.description"),
        (lambda one: one["profile"].update(protected=True), "profile.protected alone all but gives the label away"),
        (lambda one: one.update(observed_at="2024-01-01T00:00:00Z"), "collected at different times"),
        (lambda one: one.update(dataset="bots"), "dataset alone predicts its label"),
        (lambda one: one.update(id=f"renamed-{one['id']}"), "no edge runs from a human to a bot"),
        (lambda one: one.update(id="same"), "lines repeat an account"),
        (lambda one: one.update(split="test"), "the test part has one class only"),
        (lambda one: one.pop("label"), "too few of one class"),
    ],
)
def test_what_would_mislead_is_flagged(for_bots, flag):
    accounts = corpus(600)
    for account in [one for one in accounts if one["label"] == "bot"]:
        for_bots(account)
    assert any(flag in found for found in flags(accounts))


def test_features_scores_and_models_are_recognised():
    Path("scores.jsonl").write_bytes(jsonl(trained(corpus(), save="model")))
    botkit("embed", "--with", "profile", "-o", "features.npz", stdin=corpus())
    features, scores, model = (inspect([path]) for path in ("features.npz", "scores.jsonl", "model"))
    assert (features["kind"], features["accounts"], features["blocks"].keys()) == ("features", 300, {"profile"})
    assert (scores["kind"], scores["methods"]["logistic"]["scores"]) == ("scores", 30)
    assert (model["kind"], model["method"], len(model["training"])) == ("model", "logistic", 3)
    assert "relies_on" in botkit("inspect", "model", "--table").stdout.decode()


@needs_data
def test_botsim_s_known_flaws_are_found():
    (found,) = shell(f"botkit unify {DATA}/botsim-24 | botkit inspect").records
    assert (
        "non-empty profile.description predicts the label (100% of bots, 15% of humans; AUC 0.93)" in found["flags"][0]
    )
    assert "no edge runs from a human to a bot" in found["flags"][1]
