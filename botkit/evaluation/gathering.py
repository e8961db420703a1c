"""Decides which scores are judged, and as whose."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from botkit.errors import BotkitError
from botkit.evaluation.sharing import keep_shared
from botkit.streams.accounts import Identity, Label
from botkit.streams.scores import Score

log = logging.getLogger(__name__)


class Verdict(NamedTuple):
    account: Identity
    label: Label | None
    datasets: tuple[str, ...]
    score: float | None
    flagged: bool
    left_out: str


class Contender(NamedTuple):
    method: str
    condition: str


class Origin(NamedTuple):
    """The run and the model that gave a score."""

    seed: int | None
    fold: int | None
    left_out: str
    model: tuple[str, float | None]
    setup: str


class _Source(NamedTuple):
    file: str
    contender: Contender
    origin: Origin


# For each contender, the verdicts of each seed.
Gathered = dict[Contender, dict[int | None, list[Verdict]]]


def gather(
    files: Mapping[str, Iterable[Score]], labels: Mapping[Identity, Label] | None, threshold: float | None
) -> Gathered:
    by_source, seen = _read(files, threshold)
    gathered: Gathered = {}
    for source, contender in _told_apart(by_source).items():
        gathered.setdefault(contender, {}).setdefault(source.origin.seed, []).extend(by_source[source])
    runs = [verdicts for seeds in gathered.values() for verdicts in seeds.values()]
    if labels is not None or len(gathered) > 1:
        _share_what_is_known(runs, labels)
    unlabelled = {verdict.account for verdicts in runs for verdict in verdicts if not verdict.label}
    for verdicts in runs:
        verdicts[:] = _once_each([verdict for verdict in verdicts if verdict.label])
    for count, what in ((len(seen), "that the model learnt from"), (len(unlabelled), "without a label")):
        if count:
            log.info("left out %s accounts %s", f"{count:,}", what)
    if not any(runs):
        if unlabelled or not seen:
            raise BotkitError("no score can be judged: no account has a label. Give them with --labels FILE")
        raise BotkitError("no score can be judged: the model learnt from every account. Score others, or use --folds")
    if len(gathered) > 1:
        keep_shared(gathered)
    return gathered


def is_flagged(record: Score, threshold: float | None = None) -> bool:
    """By `threshold`, else by the record's prediction, else by its own threshold."""
    if threshold is None and record.get("prediction"):
        return record["prediction"] == "bot"
    score = record["score"]
    return score is not None and score >= (record.get("threshold", 0.5) if threshold is None else threshold)


def _read(
    files: Mapping[str, Iterable[Score]], threshold: float | None
) -> tuple[dict[_Source, list[Verdict]], set[Identity]]:
    by_source: defaultdict[tuple[object, ...], list[Verdict]] = defaultdict(list)
    seen = set()
    for file, scores in files.items():
        for record in scores:
            account, origin = (record.get("platform", ""), record["id"]), origin_of(record)
            verdicts = by_source[file, (record.get("method", file), record.get("run", {}).get("condition", "")), origin]
            if record.get("seen"):
                seen.add(account)
                continue
            flagged = is_flagged(record, threshold)
            datasets = (record.get("dataset", ""), *record.get("also_in", ()))
            verdicts.append(Verdict(account, record.get("label"), datasets, record["score"], flagged, origin.left_out))
    return {_Source._make(key): verdicts for key, verdicts in by_source.items()}, seen


def origin_of(record: Score) -> Origin:
    run, model = record.get("run", {}), record.get("model", "")
    # One model under another policy gives other verdicts.
    decider = model, record.get("threshold") if model else None
    return Origin(run.get("seed"), run.get("fold"), run.get("left_out", ""), decider, record.get("setup", ""))


def are_one_experiment(origins: set[Origin]) -> bool:
    """One setup, one way of testing, and one model for each seed and fold."""
    protocols = {(origin.setup, origin.fold is None, not origin.left_out) for origin in origins}
    return len(protocols) == 1 and len({origin[:3] for origin in origins}) == len(origins)


def _told_apart(sources: Iterable[_Source]) -> dict[_Source, Contender]:
    """Different models under one name are never pooled: each takes its file's name too."""
    namesakes: defaultdict[Contender, list[_Source]] = defaultdict(list)
    for source in sources:
        namesakes[Contender(*source.contender)].append(source)
    named: dict[_Source, Contender] = {}
    for (method, condition), group in namesakes.items():
        if are_one_experiment({source.origin for source in group}):
            named |= dict.fromkeys(group, Contender(method, condition))
            continue
        for source in group:
            if not are_one_experiment({other.origin for other in group if other.file == source.file}):
                raise BotkitError(
                    f"{source.file} holds scores of different models that are all called {method}. "
                    "Give each its own --name, or its own file"
                )
            named[source] = Contender(f"{method} ({source.file})", condition)
    return named


def _share_what_is_known(runs: list[list[Verdict]], labels: Mapping[Identity, Label] | None) -> None:
    """An outside method's file may have ids alone. Their platforms, datasets and labels come from the other files."""
    platforms: defaultdict[str, set[str]] = defaultdict(set)
    for platform, name in (*(verdict.account for verdicts in runs for verdict in verdicts), *(labels or ())):
        if platform:
            platforms[name].add(platform)

    def placed(account: Identity) -> Identity:
        if account[0] or not (candidates := platforms.get(account[1])):
            return account
        if len(candidates) > 1:
            raise BotkitError(f"the id {account[1]} is an account on several platforms. Add a platform column")
        return next(iter(candidates)), account[1]

    given = None if labels is None else {placed(account): label for account, label in labels.items()}
    own: dict[Identity, Label] = {}
    datasets: dict[Identity, tuple[str, ...]] = {}
    for verdicts in runs:
        verdicts[:] = [
            verdict if verdict.account[0] else verdict._replace(account=placed(verdict.account)) for verdict in verdicts
        ]
        for account, label, named, *_ in verdicts:
            if label and own.setdefault(account, label) != label and given is None:
                raise BotkitError(
                    f"the files disagree on the label of account {account[1]}. Settle it with --labels FILE"
                )
            if named[0]:
                datasets.setdefault(account, named)
    truth = own if given is None else given
    for verdicts in runs:
        verdicts[:] = [
            Verdict(
                account,
                truth.get(account),
                named if named[0] else datasets.get(account, named),
                score,
                flagged,
                left_out,
            )
            for account, _, named, score, flagged, left_out in verdicts
        ]


def _once_each(verdicts: list[Verdict]) -> list[Verdict]:
    distinct = list(dict.fromkeys(verdicts))
    for ((_, name), _), copies in Counter((verdict.account, verdict.left_out) for verdict in distinct).most_common(1):
        if copies > 1:
            raise BotkitError(f"account {name} has {copies} different scores or labels from one run. Keep one of them")
    return distinct
