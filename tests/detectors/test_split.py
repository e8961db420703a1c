import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from botkit.detectors.split import SplitOptions, split
from botkit.errors import BotkitError, UsageError
from tests.running import botkit
from tests.simulated import by_id, tally


def accounts(**datasets):
    """For each dataset, its numbers of bots and of humans."""
    return [
        {"id": f"{name}-{label}-{number}", "dataset": name, "label": label}
        for name, sizes in datasets.items()
        for label, size in zip(("bot", "human"), sizes, strict=True)
        for number in range(size)
    ]


def parts(records, **options):
    return list(split(records, SplitOptions(**options)))


def test_the_command_keeps_order_and_fields_and_stratifies():
    given = [account | {"mine": {"note": 1}} for account in accounts(a=(70, 30), b=(30, 70))]
    done = botkit("split", "--ratio", "7:1:2", stdin=given)
    assert [{key: value for key, value in one.items() if key != "split"} for one in done.records] == given
    counts = tally(done.records, "dataset", "label", "split")
    assert [counts["a", "bot", part] for part in ("train", "val", "test")] == [49, 7, 14]
    assert [counts["b", "bot", part] for part in ("train", "val", "test")] == [21, 3, 6]
    assert "train: 70 bots, 70 humans; val: 10 bots, 10 humans; test: 20 bots, 20 humans" in done.stderr


@given(
    sizes=st.tuples(st.integers(5, 40), st.integers(5, 40)),
    options=st.sampled_from(
        [{}, {"folds": 3}, {"test": ["b"]}, {"sample": 9}, {"balance": True}, {"balance_all": True}]
    ),
    order=st.randoms(),
)
def test_no_choice_depends_on_row_order(sizes, options, order):
    given = accounts(a=sizes, b=(4, 9))
    first = parts(given, **options)
    order.shuffle(given)
    assert sorted(parts(given, **options), key=lambda one: one["id"]) == sorted(first, key=lambda one: one["id"])


def test_old_marks_are_replaced_where_they_stand_and_a_user_s_own_are_left():
    marks = [{}, {"split": "test"}, {"fold": 7}, {"fold": 7, "split": "val"}]
    given = [marks[row % 4] | one | {"extra": {"split": "test"}} for row, one in enumerate(accounts(a=(8, 8)))]
    for options, mark, other in (([], "split", "fold"), (["--folds", 2], "fold", "split")):
        done = botkit("split", *options, stdin=given)
        assert done.stdout.count(f'"{mark}":'.encode()) == (32 if mark == "split" else 16)
        for before, after in zip(given, done.records, strict=True):
            expected = {key: value for key, value in before.items() if key != other} | {mark: after[mark]}
            assert list(after.items()) == list(expected.items())


def test_another_seed_gives_another_split():
    given = accounts(a=(50, 50))
    assert by_id(parts(given, seed=1), "split") != by_id(parts(given, seed=2), "split")


def test_folds_are_even_in_each_class():
    counts = tally(parts(accounts(a=(50, 25)), folds=5), "label", "fold", "split")
    assert counts == {(label, fold, None): size for label, size in (("bot", 10), ("human", 5)) for fold in range(5)}


def test_an_account_is_a_member_of_every_dataset_it_is_in():
    given = [*accounts(a=(20, 20), b=(5, 5)), {"id": "both", "dataset": "a", "also_in": ["b"], "label": "bot"}]
    tested = {one["id"] for one in parts(given, test=["b"]) if one["split"] == "test"}
    assert tested == {"both", *by_id(accounts(b=(5, 5)))}


def test_balance_thins_training_only_and_balance_all_every_part():
    given = accounts(a=(100, 20))
    expected = {("bot", "train"): 16, ("human", "train"): 16, ("human", "val"): 2, ("human", "test"): 2}
    assert tally(parts(given, balance=True), "label", "split") == expected | {("bot", "val"): 10, ("bot", "test"): 10}
    assert tally(parts(given, balance_all=True), "label", "split") == expected | {("bot", "val"): 2, ("bot", "test"): 2}


def test_a_sample_is_exact_stratified_and_takes_labelled_accounts_first():
    given = accounts(a=(300, 100)) + [{"id": str(number)} for number in range(500)]
    random.Random(0).shuffle(given)
    assert tally(parts(given, sample=100), "label") == {("bot",): 75, ("human",): 25}
    assert tally(parts(given, sample=100, balance_all=True), "label") == {("bot",): 50, ("human",): 50}
    assert parts(given, sample=0.2) == parts(given, sample=len(given) // 5)
    assert [len(parts(given, sample=amount)) for amount in (1, 1.0)] == [1, len(given)]
    assert tally(parts(given, sample=450), "label")[(None,)] == 50


def test_a_sample_leaves_a_named_test_dataset_whole():
    counts = tally(parts(accounts(a=(90, 90), b=(30, 30)), test=["b"], sample=18), "split")
    assert counts == {("train",): 16, ("val",): 2, ("test",): 60}


def test_a_published_split_survives_balancing_but_not_a_new_ratio():
    given = [one | {"split": "test" if one["id"].endswith("0") else "train"} for one in accounts(a=(40, 20))]
    assert by_id(parts(given, balance=True), "split").items() <= by_id(given, "split").items()
    assert tally(parts(given, ratio=[1, 0, 1]), "split") == {("train",): 30, ("test",): 30}


def test_a_split_without_a_test_part_survives_balancing():
    balanced = parts(parts(accounts(a=(40, 20)), ratio=[9, 1, 0]), balance=True)
    assert {one["split"] for one in balanced} == {"train", "val"}


@pytest.mark.parametrize(("typed", "kept"), [("Home Region", "home_region"), ("geo.Region", "geo.region")])
def test_domain_by_takes_a_column_as_its_header_spells_it(typed, kept):
    given = [{"id": "1", "extra": {kept: "north"}}, {"id": "2"}]
    assert by_id(parts(given, domain_by=f"extra.{typed}"), "domain") == {"1": "north", "2": "unknown"}


def test_domain_by_takes_any_field():
    given = [{"id": "1", "profile": {"lang": "it"}}, {"id": "2"}]
    assert by_id(parts(given, domain_by="profile.lang"), "domain") == {"1": "it", "2": "unknown"}


def test_accounts_that_a_model_has_seen_are_never_test_accounts():
    given = [one | {"seen": number % 2 == 0} for number, one in enumerate(accounts(a=(40, 40)))]
    assert {one["split"] for one in parts(given) if one["seen"]} == {"train"}


@pytest.mark.parametrize(
    ("given", "options", "error", "message"),
    [
        (accounts(a=(9, 9)), {"test": ["c"]}, UsageError, "no account is in the dataset c. The input has: a"),
        (accounts(a=(9, 9)), {"test": ["a"]}, BotkitError, "no labelled account to learn from"),
        (accounts(a=(9, 9)), {"folds": 3, "balance": True}, UsageError, "--balance-all"),
        (accounts(a=(9, 9)), {"domain_by": "colour"}, UsageError, "no account has that field"),
        (accounts(a=(9, 3)), {"folds": 5}, BotkitError, "9 bots, 3 humans"),
        (accounts(a=(9, 0)), {"balance": True}, BotkitError, "cannot be balanced"),
        (accounts(a=(9, 9)) * 2, {}, BotkitError, "comes 2 times"),
        ([{"id": "1"}], {}, BotkitError, "no account has a label"),
        ([{"id": "1", "label": "bot", "synthetic": True}], {"folds": 2}, UsageError, "synth-graph"),
    ],
)
def test_refusals(given, options, error, message):
    with pytest.raises(error, match=message):
        parts(given, **options)


@pytest.mark.parametrize("ratio", ["8:2", "0:1:1", "a:b:c", "8:-1:1", "nan:1:1"])
def test_a_bad_ratio_is_wrong_usage(ratio):
    assert "--ratio takes train:val:test" in botkit("split", "--ratio", ratio, status=2).stderr
