"""Cuts a stream of accounts into batches that fit in memory, however many posts each account has."""

from collections.abc import Iterable, Iterator

from botkit.streams.accounts import Account

_ACCOUNTS = 2048
POSTS = 50_000


def batches(accounts: Iterable[Account], most_posts: int = POSTS) -> Iterator[list[Account]]:
    batch: list[Account] = []
    posts = 0
    for account in accounts:
        batch.append(account)
        posts += len(account.get("posts", ()))
        if len(batch) == _ACCOUNTS or posts >= most_posts:
            yield batch
            batch, posts = [], 0
    if batch:
        yield batch
