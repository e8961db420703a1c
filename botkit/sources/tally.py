"""What became of every input record."""

import logging
from collections import Counter, defaultdict

from botkit.streams.accounts import Account

log = logging.getLogger(__name__)

Counts = dict[str, int]

_NOTES = {
    "context": "bystander(s), marked as context",
    "conflicting": "with conflicting labels, written without a label",
    "unlabelled": "without a label",
    "split_conflict": "in two published splits, written without one",
    "stray_labels": "label(s) without a profile",
    "stray_posts": "post(s) by no listed account, left out",
    "stray_edges": "edge(s) from no listed account, left out",
    "repeated_posts": "repeated post(s), kept once",
}


class Tally:
    def __init__(self) -> None:
        self.by_dataset: defaultdict[str, Counts] = defaultdict(lambda: defaultdict(int))
        # What readers passed over, in their own words.
        self.left_out: defaultdict[str, Counter[str]] = defaultdict(Counter)

    def count_written(self, account: Account, split_conflict: bool, repeated_posts: int) -> None:
        counts = self.by_dataset[account["dataset"]]
        counts["written"] += 1
        counts[account.get("label") or ("conflicting" if "label_conflict" in account else "unlabelled")] += 1
        if "context" in account:
            counts["context"] += 1
        if split_conflict:
            counts["split_conflict"] += 1
        if "posts" in account:
            counts["posts"] += len(account["posts"])
            counts["repeated_posts"] += repeated_posts
        if account.get("edges"):
            counts["edges"] += outgoing(account)

    def count_lone(self, dataset: str, label: str | None, context: bool, accounts: int) -> None:
        """Accounts that are one record each, with no posts or edges."""
        for what in ("records", "written", label or "unlabelled", *["context"] * context):
            self.by_dataset[dataset][what] += accounts

    def total(self, what: str) -> int:
        return sum(counts[what] for counts in self.by_dataset.values())

    def report(self) -> None:
        for dataset in sorted({*self.by_dataset, *self.left_out}):
            log.info("%s: %s%s", dataset, _sentence(self.by_dataset[dataset]), passed_over(self.left_out[dataset]))
        if len(self.by_dataset) > 1:
            log.info("in all: %s", _sentence(sum(map(Counter, self.by_dataset.values()), Counter())))


def outgoing(account: Account) -> int:
    edges = account["edges"]
    return sum(map(len, edges.values())) - len(edges.get("followed_by", ()))


def passed_over(left_out: Counter[str]) -> str:
    return "".join(f"; {count:,} {what}, left out" for what, count in left_out.items())


def _sentence(counts: Counts) -> str:
    written = f"{counts['written']:,} written"
    labelled = counts["bot"] + counts["human"]
    if labelled:
        written += f" ({counts['bot']:,} bots, {counts['human']:,} humans)"
    parts = [f"{counts['records']:,} account records = {written} + {counts['records'] - counts['written']:,} merged"]
    parts += [
        f"{counts[key]:,} {note}" for key, note in _NOTES.items() if counts[key] and (key != "unlabelled" or labelled)
    ]
    parts += [f"{counts[key]:,} {key}" for key in ("posts", "edges") if counts[key]]
    return "; ".join(parts)
