"""Generated tables of accounts and of posts, and the plain pandas script that runs beside `unify` on them.

python benchmarks/tables.py TABLE.csv

The script writes the rows as JSON lines. It checks nothing, finds no mentions or links, and holds everything in
memory, so it is a floor and not an equal.
"""

import random
import sys
from collections.abc import Iterable, Iterator

WORDS = ["the", "a", "news", "today", "buy", "now", "great", "game", "love", "vote", "free", "click", "here", "thanks"]


def account_id(number: int) -> int:
    return 10**17 + number * 7_919_000_003


def time(rng: random.Random) -> str:
    day = f"{rng.randint(2010, 2023)}-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}"
    return f"{day} {rng.randrange(24):02}:{rng.randrange(60):02}:{rng.randrange(60):02}"


def accounts(rows: int, rng: random.Random) -> Iterator[Iterable[object]]:
    yield "user_id", "username", "name", "bio", "created_at", "followers", "following", "verified", "label", "risk"
    for number in range(rows):
        texts = f"user{number}", f"Name {number}", " ".join(rng.choices(WORDS, k=10))
        counts = rng.randrange(10**5), rng.randrange(3000)
        label = rng.choice(["bot", "human"])
        yield account_id(number), *texts, time(rng), *counts, rng.random() < 0.1, label, round(rng.random(), 4)


def posts(rows: int, rng: random.Random) -> Iterator[Iterable[object]]:
    yield "tweet_id", "user_id", "created_at", "text", "likes", "retweets", "is_retweet", "source"
    for number in range(rows):
        author = rng.randrange(rows // 20)
        ending = rng.choice(["", "", " #news", f" @user{author // 2}", " https://example.org/a"])
        text = " ".join(rng.choices(WORDS, k=14)) + ending
        counts = rng.randrange(50), rng.randrange(10)
        yield account_id(number), account_id(author), time(rng), text, *counts, rng.random() < 0.2, "web"


def convert(path: str) -> None:
    import pandas

    table = pandas.read_csv(path, dtype={"user_id": str, "tweet_id": str}, parse_dates=["created_at"])
    if "text" in table:
        table = table.sort_values(["user_id", "created_at"])
    table.to_json(sys.stdout, orient="records", lines=True, date_format="iso")


if __name__ == "__main__":
    convert(sys.argv[1])
