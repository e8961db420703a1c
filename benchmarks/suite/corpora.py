"""Writes one input of the benchmark. It runs in a process of its own, so that the one that measures stays small.

python -m suite.corpora KIND SIZE [SOURCE.jsonl] > input
"""

import csv
import sys
from collections.abc import Iterable, Iterator
from itertools import count, islice
from random import Random
from typing import Any

import circles
import planted_graph
import tables

from botkit.sources.simulation.corpus import simulate
from botkit.streams.accounts import read_accounts
from botkit.streams.jsonl import write_records
from botkit.streams.scores import read_scores

Record = dict[str, Any]

SEED = 8
# What a real account must have, to be in each kind of input.
_NEEDS = {"profiles": "profile", "posts": "posts", "graph": "edges", "circles": "edges"}
# Simulating is slow, so larger inputs are varied copies of so many accounts.
_SIMULATED = 20_000
_POSTS_EACH = 10
_WORDS = ["runner", "she/her", "#crypto", "@work", "founder", "fotógrafo", "música", "🌱", "東京", "Москва"]


def _varied(record: Record, copy: int, chance: Random) -> Record:
    """Another account like it. Little stays equal, so that no cache is flattered."""
    # A score may be of an account that is a copy already.
    varied = record | {"id": f"{record['id']}{'+' if 'score' in record else '-'}{copy}"}
    if record.get("score") is not None:
        varied["score"] = round(record["score"] ** chance.uniform(0.9, 1.1), 6)
    if "edges" in record:
        varied["edges"] = {relation: [f"{other}-{copy}" for other in ids] for relation, ids in record["edges"].items()}
    if "profile" in record:
        profile = varied["profile"] = record["profile"].copy()
        number = chance.getrandbits(24)
        for key in ("followers", "following", "posts", "likes"):
            if key in profile:
                profile[key] = int(profile[key] * (0.5 + chance.random()))
        for key, ending in (("handle", number % 1000), ("name", f" {copy}"), ("description", _WORDS[number % 10])):
            if profile.get(key):
                profile[key] += f" {ending} {number}" if key == "description" else str(ending)
        if "created_at" in profile:
            profile["created_at"] = f"{profile['created_at'][:14]}{number % 60:02}:{number // 60 % 60:02}Z"
    return varied


def resized(records: Iterable[Record], size: int) -> Iterator[Record]:
    """A random sample, or all of them and then varied copies."""
    records, chance = list(records), Random(SEED)
    if size <= len(records) or not records:
        return (records[row] for row in sorted(chance.sample(range(len(records)), min(size, len(records)))))
    copies = (_varied(record, copy, chance) if copy else record for copy in count() for record in records)
    return islice(copies, size)


def _only(field: str, accounts: Iterable[Record]) -> Iterator[Record]:
    """The accounts that have the field. Posts cost so much more than the rest that they stay only where asked for."""
    for account in accounts:
        if field != "posts":
            account.pop("posts", None)
        if account.get(field):
            yield account


def _records(kind: str, size: int, source: str | None) -> Iterable[Record]:
    if kind == "scores":
        return resized(read_scores([source]), size)
    if source:
        return resized(_only(_NEEDS[kind], read_accounts([source])), size)
    match kind:
        case "profiles":
            simulated = simulate(min(size, _SIMULATED), SEED, max_posts=0)
            return resized(({key: one[key] for key in one if key not in ("posts", "edges")} for one in simulated), size)
        case "posts":
            return simulate(size, SEED, _POSTS_EACH)
        case "graph":
            return planted_graph.accounts(size)
    return circles.accounts(size)


def main(kind: str, size: str, source: str | None = None) -> None:
    with open(sys.stdout.fileno(), "w", encoding="utf-8", newline="", closefd=False) as file:
        if kind.endswith("_csv"):
            csv.writer(file).writerows(getattr(tables, kind.removesuffix("_csv"))(int(size), Random(SEED)))
        else:
            write_records(_records(kind, int(size), source), file.buffer)


if __name__ == "__main__":
    main(*sys.argv[1:])
