import gzip

import pytest

from botkit.errors import BotkitError
from tests.running import botkit
from tests.sources import samples
from tests.sources.samples import read, tarred, unified, v1_tweet, v1_user, without, write, write_all, zipped


def test_a_repository_archive_reads_the_same_packed_unpacked_and_piped():
    files = samples.repository("celebrity-2019", [(1, "human"), (2, "political_Bot")])
    packed = botkit("unify", write("download.tar.gz", tarred(files)))
    assert packed.records[0] == {
        "id": "1", "platform": "twitter", "dataset": "celebrity-2019", "domain": "2019", "label": "human",
        "observed_at": "2019-01-02T03:04:05Z",
        "profile": {
            "handle": "user1", "name": "Name 1", "description": "A bio", "location": "", "url": "",
            "created_at": "2008-11-18T10:27:25Z", "followers": 10, "following": 20, "posts": 40, "likes": 3,
            "listed": 1, "verified": True, "default_image": False, "protected": False, "default_profile": True,
            "geo_enabled": False, "banner": False,
        },
    }  # fmt: skip
    assert packed.records[1]["label"] == "bot"
    folder = write_all("unpacked", files)
    assert list(unified(folder).values()) == list(unified(*folder.iterdir()).values()) == packed.records
    assert botkit("unify", stdin=zipped(files)).stdout == packed.stdout


def test_a_dormant_account_is_observed_at_the_archives_newest_time():
    files = samples.repository("gilani-2017", [(1, "bot"), (2, "human")])
    files["gilani-2017_tweets.json"][0]["created_at"] = "Fri Jan 02 03:04:05 +0000 2009"
    assert {account["observed_at"] for account in unified(write_all("data", files)).values()} == {
        "2019-01-02T03:04:05Z"
    }


def test_labels_alone_are_refused_with_the_remedy():
    result = botkit("unify", write("astroturf.tar.gz", tarred({"astroturf.tsv": "1\tpolitical_Bot\n"})), status=1)
    assert "1 labels but no profiles" in result.stderr


def test_cresci_has_labels_tweets_and_edges():
    result = botkit("unify", write_all("datasets_full.csv", samples.cresci_files()))
    one, two, three = result.records
    assert [(a["dataset"], a["domain"], a["label"]) for a in (one, three)] == [
        ("cresci-2017", "2015-2017", label) for label in ("human", "bot")
    ]
    assert one["observed_at"] == "2015-02-14T10:54:49Z"
    assert without(one["profile"], "handle", "name", "followers", "following", "posts") == {
        "description": "Two\nlines", "url": "", "created_at": "2008-11-18T10:27:25Z", "verified": False,
        "protected": False, "geo_enabled": True, "utc_offset": -3600, "time_zone": "",
    }  # fmt: skip
    assert three["profile"]["created_at"] == "2007-07-04T12:30:03Z"
    reply, repost, original = one["posts"]
    assert (reply["kind"], original["text"]) == ("reply", "Tea & cake with @USER3 #food")
    assert (original["mentions"], original["hashtags"], original["likes"]) == (["3"], ["food"], 5)
    assert repost["kind"] == "repost" and not {"mentions", "likes", "reposts"} & repost.keys()
    assert one["edges"] == {
        "followed_by": ["77"], "follows": ["3"], "mentions": ["3", "2"], "replies": ["2"], "reposts": ["2"],
    }  # fmt: skip
    # A group with a tweets.csv lists all its posts; for one without, they are unknown.
    assert (two["posts"], two["edges"]) == ([], {})
    assert "posts" not in three
    assert "1 post(s) by no listed account" in result.stderr
    assert "1 edge(s) from no listed account" in result.stderr


def test_cresci_reads_the_same_from_its_nested_archives():
    files = samples.cresci_files()
    groups = {name.partition("/")[0] for name in files} - {"__MACOSX"}
    inner = {
        f"datasets_full.csv/{group}.zip": zipped({name: files[name] for name in files if group in name})
        for group in groups
    }
    assert unified(write("cresci-2017.csv.zip", zipped(inner))) == unified(write_all("unpacked", files))


def test_midterm_has_its_own_times():
    files = {
        "midterm-2018.tsv": "5\tbot\n",
        "midterm-2018_processed_user_objects.json": [samples.midterm_user(5)],
    }
    account = unified(write("midterm-2018.tar.gz", tarred(files)))["5"]
    assert (account["domain"], account["label"], account["observed_at"]) == ("2018", "bot", "2018-11-06T20:35:08Z")
    assert (account["profile"]["created_at"], account["profile"]["description"]) == ("2015-01-05T01:02:03Z", "")
    assert not {"location", "banner", "default_image"} & account["profile"].keys()


def test_fox8_takes_the_newest_profile_and_hides_where_an_account_came_from():
    newer = v1_tweet(12, 1, created_at="Sat Apr 01 00:00:00 +0000 2023", user=v1_user(1, followers_count=11))
    repost = v1_tweet(13, 1, "RT @user7: hi", retweeted_status=v1_tweet(70, 7))
    lines = [
        {"user_id": 1, "label": "bot", "dataset": "fox8", "user_tweets": [v1_tweet(11, 1), newer, repost]},
        {"user_id": 2, "label": "human", "dataset": "gilani-17", "user_tweets": []},
    ]
    accounts = unified(write("fox8_23_dataset.ndjson.gz", gzip.compress(samples.jsonl(lines))))
    assert [(a["id"], a["dataset"], a["label"], len(a["posts"])) for a in accounts.values()] == [
        ("1", "fox8-23", "bot", 3),
        ("2", "fox8-23", "human", 0),
    ]
    assert (accounts["1"]["profile"]["followers"], accounts["1"]["edges"]) == (11, {"reposts": ["7"]})


def test_twibot20_keeps_its_splits_and_unprints_its_values():
    entry = samples.twibot20_entry
    files = {
        "train.json": [entry(1)],
        "dev.json": [entry(2, label="0", tweet=None, neighbor=None)],
        "test.json": [entry(3, profile=None)],
        "support.json": [without(entry(4), "label")],
    }
    accounts = unified(write_all("Twibot-20", files))
    assert {key: (a.get("split"), a.get("label")) for key, a in accounts.items()} == {
        "1": ("train", "bot"), "2": ("val", "human"), "3": ("test", "bot"), "4": (None, None),
    }  # fmt: skip
    one = accounts["1"]
    assert (one["dataset"], one["domain"], one["observed_at"]) == ("twibot-20", "2020", "2020-09-28T00:00:00Z")
    plain = read(v1_user(1, url="https://example.org/it", name="None"))["1"]["profile"]
    assert one["profile"] == without(plain, "banner")
    assert [(post["kind"], post["text"]) for post in one["posts"]] == [
        ("repost", "RT @other: hi"),
        ("reply", "@user2 tea & cake"),
    ]
    assert (one["posts"][1]["mentions"], one["edges"]) == (["2"], {"follows": ["2"], "followed_by": ["9"]})
    assert not {"posts", "edges"} & accounts["2"].keys()
    assert "profile" not in accounts["3"]


def test_twibot22_joins_its_files():
    result = botkit("unify", write_all("TwiBot-22", samples.twibot22_files()))
    one, two, three = result.records
    assert [(a["id"], a["dataset"], a["label"], a["split"]) for a in result.records] == [
        ("1", "twibot-22", "bot", "train"), ("2", "twibot-22", "human", "val"), ("3", "twibot-22", "human", "test"),
    ]  # fmt: skip
    assert one["edges"] == {"follows": ["2"], "followed_by": ["3"], "mentions": ["2"], "replies": ["2"]}
    assert (two["edges"], three["edges"]) == ({"followed_by": ["1"], "reposts": ["1"]}, {"follows": ["1"]})
    assert [(post["id"], post["kind"], post["hashtags"]) for post in one["posts"]] == [("11", "reply", ["tea"])]
    assert (three["posts"], one["profile"]["location"], one["observed_at"]) == ([], "", "2022-02-27T04:59:35Z")
    assert "1 edge(s) of tweets, lists and hashtags, left out" in result.stderr


def test_the_node_form_finds_authors_through_edges_within_each_dataset():
    result = botkit("unify", write_all("first", samples.node_files(1)), write_all("second", samples.node_files(5)))
    accounts = result.by_id
    for number in (1, 5):
        account, gone = accounts[str(number)], accounts[str(number + 1)]
        assert [post["text"] for post in account["posts"]] == [f"Tweet {n} of u{number}" for n in (0, 1)]
        assert (account["label"], account["split"]) == ("bot", "val")
        assert account["edges"] == {"follows": [gone["id"]], "followed_by": ["9"]}
        assert [account["profile"][key] for key in ("handle", "url", "verified")] == [f"user{number}", "", False]
        assert not {"profile", "label", "split"} & gone.keys()
    assert "2 post(s) by no listed account" in result.stderr


def test_a_users_own_files_are_not_taken_for_twibot22s():
    files = {
        "accounts.csv": "id,handle,followers\nu1,ann,3\nu2,bob,4\n",
        "label.csv": "id,label\nu1,bot\nu2,human\n",
        "edges.csv": "source_id,relation,target_id\nu1,follow,u2\n",
    }
    one = unified(write_all("study", files))["u1"]
    assert (one["label"], one["edges"]) == ("bot", {"follows": ["u2"]})


def test_pan_keeps_its_published_splits():
    training, test = "pan19-author-profiling-training-2019-02-18", "pan19-author-profiling-test-2019-04-29"
    files = {
        f"{training}/en/a1.xml": samples.pan_author("Same", "Same", "Q&amp;A <b> https://t.co/x #tag"),
        f"{training}/en/b2.xml": samples.pan_author("RT @someone: hi"),
        f"{training}/en/truth.txt": "a1:::bot:::bot\nb2:::human:::female\n",
        f"{training}/en/truth-train.txt": "a1:::bot:::bot\n",
        f"{training}/en/truth-dev.txt": "b2:::human:::female\r\n",
        f"{test}/en/c3.xml": samples.pan_author("Hi"),
        f"{test}/en.txt": "c3:::human:::male\n",
    }
    accounts = unified(write("pan19.zip", zipped(files)))
    assert {key: (a["label"], a["split"]) for key, a in accounts.items()} == {
        "a1": ("bot", "train"), "b2": ("human", "val"), "c3": ("human", "test"),
    }  # fmt: skip
    assert [post["text"] for post in accounts["a1"]["posts"]] == ["Same", "Same", "Q&A <b> https://t.co/x #tag"]
    assert not {"profile", "edges", "observed_at"} & accounts["a1"].keys()


def test_pans_other_tasks_give_no_bot_labels():
    files = {"a1.xml": samples.pan_author("Hi"), "truth.txt": "a1:::1\n"}
    assert "label" not in unified(write_all("pan20", files))["a1"]


def test_a_cut_pan_file_is_named():
    with pytest.raises(BotkitError, match=r"a1\.xml: broken or cut XML"):
        unified(write("a1.xml", samples.pan_author("Hi")[:-12]))
