import json
from dataclasses import replace
from random import Random

import numpy as np

from botkit.detectors.verdicts import ScoredBatch
from botkit.features.block import Runtime
from botkit.features.blocks import build_blocks
from botkit.features.embed import embed
from botkit.streams import jsonl
from botkit.streams.rows import Rows
from tests.odd_texts import odd_texts


def some_of(fields, random):
    return {key: value for key, value in fields.items() if random.random() < 0.6}


def verdicts_on(texts):
    random = Random(0)
    accounts = [
        {"id": f"%s{text}", "profile": some_of({"handle": text, "platform_labels": ["parody"]}, random)}
        | some_of({"platform": "x", "dataset": f'100%"{text[:1]}', "also_in": ["%d"], "label": "bot"}, random)
        | some_of({"observed_at": "2020-01-01T00:00:00Z", "split": "test"}, random)
        for text in texts
    ]
    flagged = [random.random() < 0.5 for _ in accounts]
    scores = [random.choice([None, 0.25, 1.0]) for _ in accounts]

    def ending(platform, flagged):
        return {"score": None, "warnings": [f"5% of {platform}"], **({"seen": True} if flagged else {})}

    return accounts, flagged, scores, ScoredBatch(Rows.of(accounts), ending, [flagged], {"score": scores})


def test_each_record_has_its_own_accounts_fields_and_shares_no_list():
    accounts, flagged, scores, verdicts = verdicts_on(odd_texts(500))
    for account, was_flagged, score, record in zip(accounts, flagged, scores, verdicts, strict=True):
        assert record.pop("warnings").pop() == f"5% of {account.get('platform', '')}"
        assert (record.pop("score"), record.pop("seen", False)) == (score, was_flagged)
        profile = account.pop("profile")
        assert record == {key: value for key, value in (account | profile).items() if value}
    assert verdicts.count("seen") == {True: sum(flagged), None: len(flagged) - sum(flagged)}


def test_the_lines_are_those_of_the_records():
    *_, verdicts = verdicts_on(odd_texts(500))
    assert verdicts.encoded() == b"".join(jsonl.encode(record) + b"\n" for record in verdicts)
    assert len(list(map(json.loads, verdicts.encoded().splitlines()))) == 500
    assert ScoredBatch(Rows.of([]), dict).encoded() == b""


def test_the_columns_that_a_detector_is_spared_hide_no_source_and_have_few_values():
    random, keys = Random(1), ("description", "url", "location")
    accounts = [{"id": "1", "profile": some_of(dict.fromkeys(keys, text), random)} for text in odd_texts(300)]
    whole, spared = (
        embed(accounts, build_blocks({"profile": {}}, replace(Runtime(), columns_read=read)), with_edges=False)
        for read in (None, ["lang_hint=thai"])
    )
    for source in whole.recipe.sources():
        np.testing.assert_equal(spared.known(source), whole.known(source))
    np.testing.assert_equal(spared.column("lang_hint=thai"), whole.column("lang_hint=thai"))
    lost = whole.blocks["profile"][np.isnan(spared.blocks["profile"]) & ~np.isnan(whole.blocks["profile"])]
    assert set(lost) == {0, 1}
