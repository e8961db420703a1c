"""`botkit unify` beside twarc-csv, on the same pages of Twitter's API v2.

python -m venv ../twarc && ../twarc/bin/pip install twarc-csv 'pandas<3'
python benchmarks/unify_twarc.py PAGES.jsonl --twarc ../twarc/bin/twarc2 [--megabytes 200]

PAGES.jsonl is any output of `twarc2 search`. It is repeated to the size asked for, with new ids in each copy, so that
neither program can pass over a tweet or a user as already seen.
"""

import argparse
import re
import tempfile
from pathlib import Path

from measuring import BOTKIT, measure

_ID = re.compile(rb'("(?:id|author_id|conversation_id|in_reply_to_user_id|pinned_tweet_id|username)": ?"\w+)"')


def repeat(pages: Path, target: Path, megabytes: int) -> None:
    original = pages.read_bytes().rstrip() + b"\n"
    with target.open("wb") as file:
        copy = 0
        while file.tell() < megabytes * 1e6:
            file.write(_ID.sub(rb'\g<1>%05d"' % copy, original))
            copy += 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", type=Path)
    parser.add_argument("--twarc", type=Path, required=True, help="twarc2, in an environment with twarc-csv")
    parser.add_argument("--megabytes", type=int, default=200)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        pages, table, stream = (Path(scratch, name) for name in ("pages.jsonl", "tweets.csv", "accounts.jsonl"))
        repeat(options.pages, pages, options.megabytes)
        print(f"{pages.stat().st_size / 1e6:.0f} MB of pages")
        ours = measure([BOTKIT, "unify", pages], stream)
        print(f"botkit unify: {ours}", flush=True)
        # twarc2 wants a token before it runs any command, though this one contacts nothing.
        log = Path(scratch, "twarc.log")
        theirs = measure(
            [options.twarc, "--bearer-token", "none", "--log", log, "csv", "--hide-progress", pages, table]
        )
        print(f"twarc-csv: {theirs}, {table.stat().st_size / 1e6:.0f} MB written")
    wall, cpu = theirs.wall_seconds / ours.wall_seconds, theirs.cpu_seconds / ours.cpu_seconds
    print(f"unify is {wall:.1f} times as fast by wall time, and {cpu:.1f} times by CPU time")


if __name__ == "__main__":
    main()
