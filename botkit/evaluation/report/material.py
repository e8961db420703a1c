"""What a report is made from: scores and summaries, told apart line by line."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple, cast

from botkit.errors import BotkitError
from botkit.language.categories import SUMMARY, has_summary
from botkit.streams import jsonl
from botkit.streams.accounts import Account, Identity, Label, check_account, datasets_of, identity
from botkit.streams.inputs import Input
from botkit.streams.rejects import Rejects
from botkit.streams.scores import Score, check_score

Record = Score | Account
Labels = Mapping[Identity, Label]

_ONLY_IN_SCORES = frozenset({"score", "prediction", "threshold"})
_ONLY_IN_ACCOUNTS = frozenset({"profile", "posts", "edges", "summary"})


class Summarised(NamedTuple):
    label: Label | None
    datasets: tuple[str, ...]
    # Pairs of a dimension and a category.
    categories: frozenset[tuple[str, str]]
    model: str


class Material(NamedTuple):
    # By the name of their file.
    scores: dict[str, list[Score]]
    summaries: dict[Identity, Summarised]


def _is_score(record: Any) -> bool:
    return isinstance(record, dict) and not _ONLY_IN_SCORES.isdisjoint(record) and _ONLY_IN_ACCOUNTS.isdisjoint(record)


def condition_of(record: Score) -> str:
    """Empty, unless the score is from `stress`."""
    return record.get("run", {}).get("condition", "")


def records_in(opened: Input, rejects: Rejects | None = None) -> Iterator[Record]:
    def check(record: Any) -> Record:
        return check_score(record) if _is_score(record) else check_account(record)

    return jsonl.read_records(opened, check, rejects)


def collect(files: Mapping[str, Iterable[Record]], labels: Labels | None, threshold: float | None) -> Material:
    """`labels` and `threshold` replace the records' own. Of an account, little but its summary is kept."""
    material = Material({}, {})
    label_of = _finder(labels)
    for file, records in files.items():
        scores: list[Score] = []
        summaries: dict[Identity, Summarised] = {}
        for record in records:
            if _is_score(record):
                score = cast(Score, record)
                # A stress test chose whom to disguise by the labels that it had, so those stay.
                if labels is not None and not condition_of(score):
                    score = {**score, "label": label_of(score)}
                scores.append(score if threshold is None else _judged_at(threshold, score))
            elif has_summary(account := cast(Account, record)) and not account.get("synthetic"):
                summaries[identity(account)] = _summarised(account, label_of(account))
        if not scores and not summaries:
            raise BotkitError(
                f"{file} holds neither scores nor summaries. "
                "Pipe its accounts through `botkit score` or `botkit summarize` first"
            )
        if scores:
            material.scores[file] = scores
        material.summaries.update(summaries)
    return material


def _finder(labels: Labels | None) -> Callable[[Record], Label | None]:
    """As in `eval`, an id with no platform, on either side, means the one account that has that id."""
    if labels is None:
        return lambda record: record.get("label")
    copies = Counter(name for _, name in labels)
    by_id = {("", name): label for (_, name), label in labels.items() if copies[name] == 1}
    return lambda record: labels.get(key := identity(record)) or labels.get(("", record["id"])) or by_id.get(key)


def _judged_at(threshold: float, record: Score) -> Score:
    changed = record.copy()
    changed["threshold"] = threshold
    # It was measured at the model's threshold.
    changed.pop("false_positive_rate", None)
    if changed.get("prediction"):
        del changed["prediction"]
    return changed


def _summarised(account: Account, label: Label | None) -> Summarised:
    summary: Mapping[str, Any] = account["summary"]
    categories = frozenset((dimension, category) for dimension in SUMMARY for category in summary.get(dimension, ()))
    return Summarised(label, datasets_of(account), categories, summary.get("model", ""))
