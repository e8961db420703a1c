"""`eval`: how well each method did on each dataset, how sure that is, and what guessing would get."""

import math
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from botkit.detectors.method import Floats
from botkit.evaluation import metrics
from botkit.evaluation.gathering import Gathered, Verdict, gather
from botkit.evaluation.metrics import METRICS, Outcomes
from botkit.streams.accounts import Identity, Label
from botkit.streams.scores import Score

ALL, MEAN = "all", "mean"
_COUNTS = ("n", "bots", "unscored")


class _Figures(NamedTuple):
    """Of one seed's run."""

    counts: Floats
    values: Floats
    baseline: Floats
    replicates: Floats


def evaluate(
    scores: Iterable[Score] | Mapping[str, Iterable[Score]],
    *,
    labels: Mapping[Identity, Label] | None = None,
    threshold: float | None = None,
    seed: int = 42,
) -> Iterator[dict[str, Any]]:
    """For each method, a line per dataset, one for all accounts, and one for the mean over datasets.

    `scores` is one stream, or several under their names. `labels` and `threshold` replace the scores' own.
    """
    files = scores if isinstance(scores, Mapping) else {"scores": scores}
    yield from evaluate_gathered(gather(files, labels, threshold), seed)


def evaluate_gathered(gathered: Gathered, seed: int) -> Iterator[dict[str, Any]]:
    for (method, condition), runs in gathered.items():
        by_dataset: defaultdict[str, list[_Figures]] = defaultdict(list)
        pooled, means = [], []
        for verdicts in filter(None, runs.values()):
            figures = {name: _figures(members, name, seed) for name, members in _by_dataset(verdicts).items()}
            for name, found in figures.items():
                by_dataset[name].append(found)
            pooled.append(_figures(_pooled(verdicts), ALL, seed))
            means.append(_mean_over_datasets(list(figures.values()) or pooled[-1:]))
        named = {"method": method} | ({"condition": condition} if condition else {})
        for dataset, per_seed in (*sorted(by_dataset.items()), (ALL, pooled), (MEAN, means)):
            yield named | {"dataset": dataset} | _line(per_seed)


def _by_dataset(verdicts: Iterable[Verdict]) -> dict[str, list[Verdict]]:
    groups: defaultdict[str, list[Verdict]] = defaultdict(list)
    for verdict in verdicts:
        for name in (verdict.left_out,) if verdict.left_out else verdict.datasets:
            groups[name].append(verdict)
    groups.pop("", None)
    return {f"{name} (dataset)" if name in (ALL, MEAN) else name: members for name, members in groups.items()}


def _pooled(verdicts: list[Verdict]) -> list[Verdict]:
    """An account in two left-out datasets has two scores. The first dataset by name gives the one that counts."""
    if not verdicts[0].left_out:
        return verdicts
    return list({one.account: one for one in sorted(verdicts, key=lambda one: one.left_out, reverse=True)}.values())


def outcomes_by_dataset(verdicts: list[Verdict]) -> dict[str, Outcomes]:
    """What one run's lines are worked out from: all accounts, then each dataset."""
    groups = {ALL: _pooled(verdicts), **_by_dataset(verdicts)}
    return {name: _scored(members) for name, members in groups.items()}


def _scored(verdicts: Sequence[Verdict]) -> Outcomes:
    everyone = Outcomes(
        np.array([verdict.label == "bot" for verdict in verdicts]),
        np.array([verdict.score for verdict in verdicts], float),
        np.array([verdict.flagged for verdict in verdicts]),
    )
    return everyone.take(~np.isnan(everyone.score))


def _figures(verdicts: Sequence[Verdict], name: str, seed: int) -> _Figures:
    scored = _scored(verdicts)
    values = metrics.measure(scored)
    return _Figures(
        np.array([len(scored.score), scored.is_bot.sum(), len(verdicts) - len(scored.score)]),
        values,
        metrics.baseline(scored.is_bot),
        metrics.replicates(scored, values, np.random.default_rng([seed, *name.encode()])),
    )


def _mean_over_datasets(datasets: Sequence[_Figures]) -> _Figures:
    """Over those that have both classes. The counts are their sums."""
    both = [figures for figures in datasets if 0 < figures.counts[1] < figures.counts[0]]
    if not both:
        return _Figures(np.zeros(len(_COUNTS)), *(np.full_like(part, np.nan) for part in datasets[0][1:]))
    counts, *others = zip(*both, strict=True)
    return _Figures(np.sum(counts, axis=0), *(np.mean(part, axis=0) for part in others))


def _number(value: float) -> float | None:
    return None if math.isnan(value) else round(value, 10)


def _named(values: Floats) -> dict[str, float | None]:
    return dict(zip(METRICS, map(_number, values.tolist()), strict=True))


def _line(per_seed: Sequence[_Figures]) -> dict[str, Any]:
    """Means over seeds. An interval is that of a single run, so it shows the luck of the sample, not of the seed."""
    counts, values, baselines, replicates = (np.array(part) for part in zip(*per_seed, strict=True))
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        bounds = np.nanquantile(replicates, [0.025, 0.975], axis=1).mean(axis=1).T.tolist()
    line: dict[str, Any] = dict(zip(_COUNTS, counts.mean(axis=0).round().astype(int).tolist(), strict=True))
    line |= _named(values.mean(axis=0))
    line["ci"] = {
        metric: None if line[metric] is None or math.isnan(low) else [_number(low), _number(high)]
        for metric, (low, high) in zip(METRICS, bounds, strict=True)
    }
    line |= {"baseline": _named(baselines.mean(axis=0)), "seeds": len(per_seed)}
    return line | {"std": _named(values.std(axis=0, ddof=1))} if len(per_seed) > 1 else line
