"""Keeps a detector from learning which fields a collector saved.

Bots and humans are often gathered by different means. If one class lacks a field more often, no way of filling the
gaps hides that from a tree, and a new account is then judged by how it was collected.
"""

import logging

import numpy as np

from botkit.features.post_fields import with_post_field, without_post_field
from botkit.streams.features import Features
from botkit.streams.rows import BOT, Indices, Mask

log = logging.getLogger(__name__)

# Between the shares of the two classes that have a field.
_TOLERATED = 0.05


def evened(features: Features, *parts: Indices) -> Features:
    """The table with fields blanked until bots and humans lack them equally often, and in the same combinations.

    Each part has both classes, and its rows come in a random order.
    """
    learnt, is_bot = np.concatenate(parts), features.rows.label == BOT
    known = {source: features.known(source) for source in features.recipe.sources()}
    sources = {source: has for source, has in known.items() if _is_uneven(source, has[learnt], is_bot[learnt])}
    posting = learnt[known["posts"][learnt]] if "posts" in known else learnt[:0]
    of_posts = {
        field: has
        for field, has in with_post_field(features).items()
        if _is_uneven(f"posts.{field}", has[posting], is_bot[posting])
    }
    if not sources and not of_posts:
        return features
    had = np.column_stack([*sources.values(), *of_posts.values()])
    # Those that never had a field are blanked too, since some columns make do without it, and then show its absence.
    lost = np.zeros_like(had)
    for part in parts:
        lost[part] = ~_matched(had[part], is_bot[part])
    for source, rows in zip(sources, lost.T, strict=False):
        features = features.without(source, rows)
    for field, rows in zip(of_posts, lost.T[len(sources) :], strict=True):
        features = without_post_field(features, field, rows)
    return features


def _is_uneven(field: str, has: Mask, is_bot: Mask) -> bool:
    if is_bot.all() or not is_bot.any():
        return False
    of_bots, of_humans = has[is_bot].mean(), has[~is_bot].mean()
    if abs(of_bots - of_humans) <= _TOLERATED:
        return False
    log.info(
        "%s is known for %.0f%% of bots and %.0f%% of humans, so it is learnt from equal shares of them",
        field,
        100 * of_bots,
        100 * of_humans,
    )
    return True


def _matched(had: Mask, is_bot: Mask) -> Mask:
    """[accounts, fields]: what each keeps. A collector drops fields together, so it is their pattern that must match.

    The share of a pattern that both classes have stays. Each other account is paired with one of the other class,
    and keeps the fields that both have.
    """
    patterns, pattern_of = np.unique(had, axis=0, return_inverse=True)
    classes = [np.flatnonzero(is_bot), np.flatnonzero(~is_bot)]
    shares = [np.bincount(pattern_of[rows], minlength=len(patterns)) / len(rows) for rows in classes]
    common = np.minimum(*shares)
    kept = had.copy()
    for rows, own, theirs in zip(classes, shares, shares[::-1], strict=True):
        rows = rows[np.argsort(pattern_of[rows], kind="stable")]
        ordered = pattern_of[rows]
        # Where each account lies among those of its pattern that have no match, as a share of its class.
        beyond = (np.arange(len(rows)) - np.searchsorted(ordered, ordered) + 0.5) / len(rows) - common[ordered]
        places = (np.cumsum(own - common) - (own - common))[ordered] + beyond
        unmatched = beyond > 1e-9
        partners = np.searchsorted(np.cumsum(theirs - common), places[unmatched])
        kept[rows[unmatched]] &= patterns[partners]
    return kept
