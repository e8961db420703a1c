"""Cuts a stream of accounts into batches that fit in memory, however many posts each account has."""

from collections.abc import Iterable, Iterator

from botkit.streams.accounts import Account

ACCOUNTS = 2048
POSTS = 50_000


def batches(accounts: Iterable[Account], most_posts: int = POSTS, most: int = ACCOUNTS) -> Iterator[list[Account]]:
    batch: list[Account] = []
    posts = 0
    for account in accounts:
        batch.append(account)
        posts += len(account.get("posts", ()))
        if len(batch) == most or posts >= most_posts:
            yield batch
            batch, posts = [], 0
    if batch:
        yield batch
