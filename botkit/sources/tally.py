"""What became of every input record."""

import logging
from collections import Counter, defaultdict

log = logging.getLogger(__name__)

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
        self.by_dataset: defaultdict[str, Counter[str]] = defaultdict(Counter)

    def total(self, what: str) -> int:
        return sum(counts[what] for counts in self.by_dataset.values())

    def report(self) -> None:
        for dataset, counts in sorted(self.by_dataset.items()):
            log.info("%s: %s", dataset, _sentence(counts))
        if len(self.by_dataset) > 1:
            log.info("in all: %s", _sentence(sum(self.by_dataset.values(), Counter())))


def _sentence(counts: Counter[str]) -> str:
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
