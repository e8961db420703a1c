"""Files as R, pandas, scrapers and the platforms' client libraries leave them."""

import json
import logging
from pathlib import Path

import pytest

from tests.running import jsonl
from tests.sources.samples import v1_tweet, v1_user
from tests.sources.tables import EXPECTED, read, saved

ANN_AND_BOB = "id,screen_name\n12,Ann\n13,bob\n"


def as_json(content):
    return saved("export.json", json.dumps(content))


@pytest.mark.parametrize("name", ["accounts.xls", "accounts.ods"])
def test_older_and_open_workbooks(name):
    """They hold `tables.ROWS`, as xlwt and odfpy write them."""
    assert read(Path(__file__).with_name("workbooks") / name) == EXPECTED


@pytest.mark.parametrize(
    "labels",
    [
        {"12": "bot", "13": "human"},
        {"ann": 1, "bob": 0},
        {"bots": [12], "humans": ["13"]},
        {"12": {"label": "bot"}, "13": {"label": "human"}},
        {"label": {"ann": "bot", "bob": "human"}},
        [{"account": "https://x.com/ann?s=20", "label": "bot"}, {"account": "twitter.com/Bob/", "label": "human"}],
    ],
)
def test_labels_in_json(labels):
    found = read(ANN_AND_BOB, labels=as_json(labels))
    assert {name: account["label"] for name, account in found.items()} == {"12": "bot", "13": "human"}


@pytest.mark.parametrize(
    "frame",
    [
        {"columns": ["id", "followers"], "index": [0, 1], "data": [[12, 5], [13, 7]]},
        {"0": {"id": 12, "followers": 5}, "1": {"id": 13, "followers": 7}},
        {"id": [12, 13], "followers": [5, 7]},
        {"12": {"followers": 5}, "13": {"followers": 7}},
        {"followers": {"12": 5, "13": 7}},
    ],
)
def test_the_layouts_of_a_data_frame(frame):
    assert read(as_json(frame)) == {"12": {"profile": {"followers": 5}}, "13": {"profile": {"followers": 7}}}


def test_a_lone_object_of_objects_may_be_one_account():
    found = read(as_json({"profile": {"username": "ann"}, "metrics": {"followers": 3}}))
    assert found == {"ann": {"profile": {"handle": "ann", "followers": 3}}}


def test_r_gives_row_names_no_header():
    found = read('"id"\t"followers"\n"1"\t12\t1e+05\n"2"\t13\t5\n')
    assert {name: account["profile"]["followers"] for name, account in found.items()} == {"12": 100000, "13": 5}


@pytest.mark.parametrize(
    ("mentions", "hashtags", "expected"),
    [
        ('c("13", "14")', 'c("a", "b")', (["13", "14"], ["a", "b"])),
        ("character(0)", "character(0)", ([], [])),
        ([{"id": 13, "url": "https://x.com/bob"}], [{"name": "a", "url": "https://m.example/a"}], (["13"], ["a"])),
    ],
)
def test_lists_of_r_and_of_scrapers(mentions, hashtags, expected):
    [post] = read(as_json([{"user_id": 12, "text": "hi", "mentions": mentions, "hashtags": hashtags}]))["12"]["posts"]
    assert (post["mentions"], post["hashtags"]) == expected


def test_a_column_of_flags_is_no_text():
    found = read("username,external URL,bio\nann,0,1\nbob,1,1\n")
    assert found["ann"] == {"profile": {"handle": "ann"}, "extra": {"bio": 1, "external_url": 0}}


def test_a_profiles_own_address_is_not_its_link():
    found = read("username,url\nann,https://twitter.com/Ann\nbob,https://twitter.com/ann\n")
    assert [account["profile"].get("url") for account in found.values()] == [None, "https://twitter.com/ann"]


def test_a_table_of_tweets_with_their_authors_columns_unprefixed():
    found = read("user_id,text,name,description,location,followers_count\n12,hi,Ann,Cook,Rome,5\n")
    assert found["12"]["profile"] == {"name": "Ann", "description": "Cook", "location": "Rome", "followers": 5}
    assert "profile" not in read("user_id,text,location\n12,hi,Rome\n")["12"]


@pytest.mark.parametrize(("flag", "likes"), [("is_retweet", None), ("is_repost", 900)])
def test_a_retweets_counts_are_the_originals(flag, likes):
    [post] = read(f"user_id,text,{flag},likes\n12,hi,TRUE,900\n")["12"]["posts"]
    assert (post["kind"], post.get("likes")) == ("repost", likes)


def test_mentions_find_authors_whose_column_does_not_say_that_it_holds_handles():
    found = read("user,text\nAnn,hi @bob\nBob,RT @ANN: hi\n")
    assert (found["Ann"]["edges"], found["Bob"]["edges"]) == ({"mentions": ["Bob"]}, {"reposts": ["Ann"]})


def test_reddit_posts_without_an_author_are_by_deleted_accounts():
    assert list(read("id,author,subreddit,body\na,ann,cats,hi\nb,,cats,yo\nc,None,cats,ho\n")) == ["ann"]


@pytest.mark.parametrize("label", [{"label": "bot"}, {"bot": 1}, {"account_type": "bot"}])
def test_a_labelled_user_with_their_latest_tweet_is_an_account(label):
    user = v1_user(12) | label | {"description": "Cook", "status": {"id": 9, "text": "hi"}}
    account = read(as_json([user]))["12"]
    assert (account["label"], account["profile"]["description"]) == ("bot", "Cook")


def test_a_label_on_a_tweet_is_not_dropped_in_silence(caplog):
    with caplog.at_level(logging.INFO):
        read(as_json([v1_tweet(9, 12) | {"label": "bot"}]))
    assert "1 label(s) inside a platform's records" in caplog.text


def test_tweets_in_pages_or_under_the_collectors_own_keys():
    first, second = v1_tweet(9, 12), v1_tweet(10, 13)
    expected = read(as_json([first, second]))
    for layout in ([[first], [second], []], {"tweets": [first, second]}, {"ann": [first], "bob": [second]}):
        assert read(as_json(layout)) == expected


def test_bare_v2_tweets_keep_their_kind():
    tweet = {"id": "9", "text": "a &amp; b", "author_id": "12", "edit_history_tweet_ids": ["9"]}
    tweet["referenced_tweets"] = [{"type": "replied_to", "id": "8"}]
    [post] = read(saved("export.jsonl", jsonl([tweet])))["12"]["posts"]
    assert (post["text"], post["kind"]) == ("a & b", "reply")


def test_twibot_22s_edges_saved_again_by_pandas():
    edges = saved("edge.csv", ",source_id,relation,target_id\n0,u12,followers,u14\n7,u12,like,t8\n")
    assert read(ANN_AND_BOB, edges=edges)["12"]["edges"] == {"followed_by": ["14"]}


def test_posts_and_labels_with_ids_join_accounts_that_have_only_handles():
    found = read(
        "username,followers\nAnn,5\nbob,6\n",
        posts="user_id,username,text\n12,ann,hi\n12,ann,ho\n13,bob,one Bob\n14,bob,another\n",
        labels="user_id,username,label\n12,ann,bot\n",
    )
    assert ([post["text"] for post in found["Ann"]["posts"]], found["Ann"]["label"]) == (["hi", "ho"], "bot")
    assert found["bob"]["posts"] == []


def test_a_handle_does_not_give_an_account_the_label_of_another_id():
    assert "label" not in read(ANN_AND_BOB, labels="user_id,username,label\n99,ann,bot\n")["12"]
