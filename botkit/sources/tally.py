"""What became of every input record."""

import logging
from collections import Counter, defaultdict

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
        # Datasets whose newest time is only that at which an account was made.
        self.dated_by_creation: dict[str, str] = {}

    def total(self, what: str) -> int:
        return sum(counts[what] for counts in self.by_dataset.values())

    def report(self) -> None:
        for dataset, counts in sorted(self.by_dataset.items()):
            left_out = "".join(f"; {count:,} {what}, left out" for what, count in self.left_out[dataset].items())
            log.info("%s: %s%s", dataset, _sentence(counts), left_out)
        if len(self.by_dataset) > 1:
            log.info("in all: %s", _sentence(sum(map(Counter, self.by_dataset.values()), Counter())))
        for dataset, time in self.dated_by_creation.items():
            log.warning(
                "%s does not say when it was collected, so ages are measured to %s, when its newest account was made. "
                "If it was collected much later, give --observed-at",
                dataset,
                time[:10],
            )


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
