"""Reads a generated corpus in TwiBot-22's layout, and one a tenth its size.

python benchmarks/unify_twibot22.py [--users 100000] [--tweets 5000000] [--folder DIR]

The full corpus takes 4 GB of disk, and as much again in scratch files.
"""

import argparse
import random
import tempfile
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

import msgspec
from measuring import BOTKIT, measure

TWEET_FILES = 9
FOLLOWS_PER_USER = 4
FIRST_USER, FIRST_TWEET = 10**9, 15 * 10**17
_encode = msgspec.json.Encoder().encode


def moment(seconds: int) -> str:
    return str(datetime.fromtimestamp(seconds, UTC))


def user(number: int, chance: random.Random) -> dict[str, object]:
    counts = ("followers_count", "following_count", "tweet_count", "listed_count")
    return {
        "created_at": moment(chance.randrange(1_200_000_000, 1_600_000_000)),
        "description": f"The bio of simulated user {number}, who writes about this and that.",
        "entities": None,
        "id": f"u{FIRST_USER + number}",
        "location": chance.choice([None, "Lisbon", "Osaka"]),
        "name": f"User {number}",
        "pinned_tweet_id": None,
        "profile_image_url": f"https://pbs.twimg.com/profile_images/{number}/picture_normal.jpg",
        "protected": False,
        "public_metrics": {name: chance.randrange(5000) for name in counts},
        "url": "",
        "username": f"user_{number}",
        "verified": False,
        "withheld": None,
    }


def tweet(number: int, author: int, other: int, words: str) -> dict[str, object]:
    """A quarter each are reposts and replies. Every one mentions another user."""
    opening = (f"RT @user_{other}: ", f"@user_{other} ", f"Thanks @user_{other}! ", f"With @user_{other}: ")[number % 4]
    mention = {"screen_name": f"user_{other}", "name": f"User {other}", "id": FIRST_USER + other, "indices": [3, 14]}
    return {
        "attachments": None,
        "author_id": FIRST_USER + author,
        "context_annotations": None,
        "conversation_id": FIRST_TWEET + number,
        "created_at": moment(1_600_000_000 + number * 7919 % 40_000_000),
        "entities": {"hashtags": [{"text": "news"}], "symbols": [], "user_mentions": [mention], "urls": []},
        "geo": None,
        "id": f"t{FIRST_TWEET + number}",
        "in_reply_to_user_id": FIRST_USER + other if number % 4 == 1 else None,
        "lang": "en",
        "possibly_sensitive": False,
        "public_metrics": {"retweet_count": number % 7, "reply_count": None, "like_count": number % 31},
        "referenced_tweets": None,
        "reply_settings": None,
        "source": '<a href="https://mobile.twitter.com" rel="nofollow">Twitter Web App</a>',
        "text": f"{opening}{words} #news",
        "withheld": None,
    }


def write_array(path: Path, records: Iterable[object]) -> None:
    with path.open("wb") as file:
        file.write(b"[")
        for number, record in enumerate(records):
            file.write(b", " * bool(number) + _encode(record))
        file.write(b"]")


def generate(folder: Path, users: int, tweets: int) -> None:
    """Each tweet's author is drawn at random, which is the worst order for the join."""
    chance = random.Random(22)
    vocabulary = [f"word{number}" for number in range(5000)]
    texts = [" ".join(chance.choices(vocabulary, k=12)) for _ in range(10_000)]
    folder.mkdir(parents=True)
    write_array(folder / "user.json", (user(number, chance) for number in range(users)))
    for name, choices in (("label", ["bot", *["human"] * 6]), ("split", [*["train"] * 7, "val", "val", "test"])):
        rows = (f"u{FIRST_USER + number},{chance.choice(choices)}\n" for number in range(users))
        (folder / f"{name}.csv").write_text(f"id,{name}\n{''.join(rows)}")
    with (folder / "edge.csv").open("w") as edges:
        edges.write("source_id,relation,target_id\n")
        for _ in range(users * FOLLOWS_PER_USER):
            start, end = (FIRST_USER + chance.randrange(users) for _ in range(2))
            edges.write(f"u{start},{chance.choice(['following', 'followers'])},u{end}\n")

        def posted() -> Iterator[dict[str, object]]:
            for number in range(tweets):
                author = chance.randrange(users)
                edges.write(f"u{FIRST_USER + author},post,t{FIRST_TWEET + number}\n")
                yield tweet(number, author, chance.randrange(users), chance.choice(texts))

        remaining = posted()
        for number in range(TWEET_FILES):
            write_array(folder / f"tweet_{number}.json", islice(remaining, tweets // TWEET_FILES + 1))


def counted(stream: Path) -> tuple[int, int]:
    with stream.open("rb") as lines:
        posts = [len(msgspec.json.decode(line)["posts"]) for line in lines]
    return len(posts), sum(posts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--users", type=int, default=100_000)
    parser.add_argument("--tweets", type=int, default=5_000_000)
    parser.add_argument("--folder", type=Path, help="keep the corpora here, and use them again")
    options = parser.parse_args()
    measures = []
    with tempfile.TemporaryDirectory() as scratch:
        for users, tweets in ((options.users // 10, options.tweets // 10), (options.users, options.tweets)):
            corpus, output = (options.folder or Path(scratch)) / f"{users}-{tweets}", Path(scratch, "accounts.jsonl")
            if not corpus.exists():
                generate(corpus, users, tweets)
            measures.append(measure([BOTKIT, "unify", "--quiet", corpus], output))
            if counted(output) != (users, tweets):
                raise SystemExit(f"expected {users} accounts and {tweets} posts, and found {counted(output)}")
            size = sum(file.stat().st_size for file in corpus.iterdir())
            print(f"{users:,} users, {tweets:,} tweets, {size / 1e6:,.0f} MB: {measures[-1]}", flush=True)
    small, large = measures
    wall, cpu = large.wall_seconds / small.wall_seconds, large.cpu_seconds / small.cpu_seconds
    print(f"ten times the size takes {wall:.1f} times the wall time and {cpu:.1f} times the CPU time")


if __name__ == "__main__":
    main()
