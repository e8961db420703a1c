from tests.sources.samples import (
    listing,
    read,
    reddit_post,
    redditor,
    sky_author,
    sky_post,
    sky_profile,
    toot,
    toot_account,
    unified,
    write,
)


def test_a_bluesky_author_has_no_counts_until_its_profile_is_read():
    posts = write("posts.json", {"posts": [sky_post("1", "ann")]})
    assert unified(posts)["did:plc:ann"]["profile"].keys() == {
        "handle", "name", "created_at", "default_image", "platform_labels",
    }  # fmt: skip
    account = unified(write("profiles.json", {"profiles": [sky_profile("ann")]}), posts)["did:plc:ann"]
    assert (account["profile"]["followers"], account["profile"]["description"], len(account["posts"])) == (10, "", 1)


def test_bluesky_handles_labels_and_embedded_profiles():
    accounts = read(
        sky_profile("ann", handle="handle.invalid", viewer={"knownFollowers": {"followers": [sky_profile("eve")]}}),
        sky_profile("bob", handle="bob.example.ap.brid.gy", labels=[{"val": "bot"}], createdAt="0001-01-01T00:00:00Z"),
        sky_profile("cat", handle="handle.invalid"),
    )
    assert list(accounts) == ["did:plc:ann", "did:plc:bob", "did:plc:cat"]
    assert "handle" not in accounts["did:plc:ann"]["profile"]
    assert accounts["did:plc:bob"]["profile"]["platform_labels"] == ["automated", "bridged"]
    assert "created_at" not in accounts["did:plc:bob"]["profile"]


def test_a_bluesky_feed():
    quoted, parent = sky_post("3", "cat"), sky_post("4", "dan")
    features = [{"did": "did:plc:eve"}, {"tag": "tea"}, {"uri": "https://example.org"}, {"$type": "odd"}]
    record = {
        "facets": [{"features": features}],
        "embed": {"record": {"record": {"uri": quoted["uri"]}}, "media": {"images": [{}, {}]}},
        "reply": {"parent": {"uri": parent["uri"]}},
    }
    shown = {"record": {"record": {**quoted, "value": quoted["record"], "record": None}}}
    reason = {"by": sky_author("ann"), "indexedAt": "2025-04-02T17:00:19.684Z"}
    feed = [
        {"post": sky_post("2", "bob", "Bob's words"), "reason": reason},
        {
            "post": sky_post("1", "ann", record=record, embed=shown),
            "reply": {"parent": parent, "root": {"uri": "at://gone", "notFound": True}},
        },
    ]
    accounts = {key.removeprefix("did:plc:"): account for key, account in read({"feed": feed}).items()}
    assert {key for key, account in accounts.items() if account.get("context")} == {"bob", "cat", "dan"}
    repost, reply = accounts["ann"]["posts"]
    assert (repost["kind"], repost["created_at"], "likes" in repost) == ("repost", "2025-04-02T17:00:19Z", False)
    assert [reply[key] for key in ("kind", "media", "hashtags", "urls")] == [
        "reply",
        2,
        ["tea"],
        ["https://example.org"],
    ]
    assert accounts["ann"]["edges"] == {
        relation: [f"did:plc:{name}"]
        for relation, name in {"mentions": "eve", "quotes": "cat", "replies": "dan", "reposts": "bob"}.items()
    }
    assert accounts["bob"]["posts"][0]["likes"] == 5


def test_a_post_dated_in_the_future_ages_nobody():
    account = read(sky_post("1", "ann", record={"createdAt": "2099-01-01T00:00:00Z"}))["did:plc:ann"]
    assert account["observed_at"] == account["posts"][0]["created_at"] == "2025-03-16T16:09:07Z"


def test_bluesky_follows_and_threads():
    subject = sky_author("ann")
    thread = {"post": sky_post("1", "dan"), "replies": [{"post": sky_post("2", "eve")}, {"blocked": True}]}
    accounts = read(
        {"subject": subject, "follows": [sky_author("bob")]},
        {"subject": subject, "followers": [sky_author("cat")]},
        {"thread": thread},
    )
    assert accounts["did:plc:ann"]["edges"] == {"follows": ["did:plc:bob"], "followed_by": ["did:plc:cat"]}
    assert len(accounts) == 5


def test_a_mastodon_account_keeps_only_what_means_the_same_elsewhere():
    account = read(toot_account(1, "Ann", bot=True, following_count=-1))["ann@home.example"]
    assert account["observed_at"] == "2024-05-06T00:00:00Z"
    assert account["profile"] == {
        "handle": "Ann@home.example", "name": "Name", "description": "One\ntwo & three\n\nFour",
        "created_at": "2022-11-05T00:00:00Z", "followers": 10, "posts": 40, "default_image": True, "banner": True,
        "platform_labels": ["automated"],
    }  # fmt: skip


def test_mastodon_accounts_are_told_apart_by_address_not_by_a_servers_number():
    accounts = read(toot_account(1, "ann"), toot_account(1, "bob", "far.example"), toot_account(7, "ann@home.example"))
    assert list(accounts) == ["ann@home.example", "bob@far.example"]


def test_mastodon_labels_may_use_the_servers_numbers():
    labels = write("labels.csv", "id,label\n1,bot\nbob@home.example,human\n")
    accounts = read(toot_account(1, "ann"), toot_account(2, "bob"), labels=[labels])
    assert [account["label"] for account in accounts.values()] == ["bot", "human"]


def test_mastodon_statuses():
    ann, bob, cat = toot_account(1, "ann"), toot_account(2, "bob@far.example"), toot_account(3, "cat")
    content = (
        '<p><a href="https://far.example/@bob" class="u-url mention">@<span>bob</span></a> see '
        '<a href="https://example.org/?a=1&amp;b=2"><span>example.org</span></a></p>'
    )
    answer = {"in_reply_to_id": "9", "in_reply_to_account_id": "2", "mentions": [bob], "spoiler_text": "Food"}
    page = [
        toot(1, ann, content, **answer, quote={"quoted_status": toot(4, cat)}),
        toot(2, ann, "", reblog=toot(3, bob)),
    ]
    accounts = unified(write("pages.jsonl", [page, page]))
    repost, reply = accounts["ann@home.example"]["posts"]
    assert (repost["kind"], repost["text"], "likes" in repost) == ("repost", "Hello", False)
    assert (reply["text"], reply["urls"]) == ("Food\n\n@bob see example.org", ["https://example.org/?a=1&b=2"])
    assert accounts["ann@home.example"]["edges"] == {"quotes": ["cat@home.example"]} | {
        relation: ["bob@far.example"] for relation in ("mentions", "replies", "reposts")
    }
    assert accounts["bob@far.example"]["context"] is True


def test_reddit_replies_find_their_parents_across_files():
    submission = reddit_post("s1", "Ann", title="Tea &amp; cake", selftext="", url="https://example.org", is_self=False)
    comments = [
        reddit_post("c2", "Cat", body="Yes u/ann", parent_id="t1_c1", link_id="t3_s1"),
        reddit_post("c1", "Bob", body="[removed]", parent_id="t3_s1", link_id="t3_s1", created_utc="1700000001"),
        reddit_post("c3", "Dan", body="To a comment not collected", parent_id="t1_c9", link_id="t3_s1"),
        reddit_post("c4", "[deleted]", body="[deleted]", parent_id="t1_c1", link_id="t3_s1"),
    ]
    accounts = unified(write("RC.jsonl", comments), write("RS.jsonl", [submission]))
    assert {key: account["edges"] for key, account in accounts.items()} == {
        "Cat": {"mentions": ["Ann"], "replies": ["Bob"]}, "Bob": {"replies": ["Ann"]}, "Dan": {}, "Ann": {},
    }  # fmt: skip
    post = accounts["Ann"]["posts"][0]
    assert (post["text"], post["kind"], post["urls"]) == ("Tea & cake", "original", ["https://example.org"])
    assert "text" not in accounts["Bob"]["posts"][0]


def test_reddit_listings_and_users():
    answer = reddit_post("c2", "Ann", body="No", parent_id="t1_c1", link_id="t3_s1", replies="")
    comment = reddit_post("c1", "Bob", body="Hi", parent_id="t3_s1", replies=listing(("t1", answer), ("more", {})))
    crosspost = reddit_post("s1", "Ann", title="Look", crosspost_parent_list=[reddit_post("s0", "Eve", title="Look")])
    users = [{"kind": "t2", "data": user} for user in (redditor("Ann"), {"name": "Gone", "is_suspended": True})]
    thread = [listing(("t3", crosspost)), listing(("t1", comment))]
    accounts = unified(write("about.jsonl", users), write("thread.json", thread))
    assert (list(accounts), accounts["Eve"]["context"]) == (["Ann", "Eve", "Bob"], True)
    assert accounts["Ann"]["profile"] == {
        "handle": "Ann", "name": "A name", "description": "A bio", "created_at": "2017-07-14T02:40:00Z",
        "banner": False,
    }  # fmt: skip
    assert accounts["Ann"]["extra"] == {"link_karma": 7, "comment_karma": -3}
    assert accounts["Ann"]["edges"] == {"replies": ["Bob"], "reposts": ["Eve"]}
