"""What a prompt's template can show, and the parts that a template is made of."""

from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from string import Formatter
from typing import Any, NamedTuple

from botkit.errors import UsageError
from botkit.language.categories import SUMMARY, has_summary
from botkit.language.excerpts import one_line, sample_posts
from botkit.language.profile_fields import BIO, MEASURES
from botkit.language.profiles import Profiles
from botkit.language.slots import description_slots, measure_slots, spelt
from botkit.language.wording import INSTRUCTION, UNAVAILABLE, Kind
from botkit.streams.accounts import Account


class Part(NamedTuple):
    kind: Kind
    # One for each account.
    texts: Callable[[Profiles], list[str]]
    # The keys of the profile that it is made from.
    keys: tuple[str, ...] = ()


@lru_cache(4096)
def _listed(*labels: str) -> str:
    return one_line(", ".join(labels)) or UNAVAILABLE


def _dimension(name: str, account: Any) -> str:
    return _listed(*account.get("summary", {}).get(name, ()))


def _summary(account: Account) -> str:
    if not has_summary(account):
        return UNAVAILABLE
    return "; ".join([f"{name} {_dimension(name, account)}" for name in SUMMARY])


def _posts(budget: int, account: Account) -> str:
    return "".join([f"\n- {post}" for post in sample_posts(account, budget)]) or UNAVAILABLE


def _of_each(kind: Kind, text: Callable[[Account], str]) -> Part:
    return Part(kind, lambda profiles: list(map(text, profiles.accounts)))


def _placeholders(max_posts: int) -> dict[str, list[Part | str]]:
    """All that a template can show. Label, dataset and id are not here, nor the handle, which may be the id."""
    measures = Part("profile", measure_slots, tuple(key for field in MEASURES for key in field.sources))
    description = Part("description", description_slots, (BIO,))
    return {
        "instruction": [INSTRUCTION],
        "profile": [measures, " ", description],
        "summary": [_of_each("summary", _summary)],
        "posts": [_of_each("posts", partial(_posts, max_posts))],
        **{name: [_of_each("summary", partial(_dimension, name))] for name in SUMMARY},
        **{field.name: [Part("profile", partial(spelt, field), field.sources)] for field in MEASURES},
        BIO: [description],
    }


def parsed(template: str, max_posts: int) -> Iterator[Part | str]:
    placeholders = _placeholders(max_posts)
    braces = "Write {{ and }} for braces of your own"
    try:
        fragments = list(Formatter().parse(template))
    except ValueError as error:
        raise UsageError(f"the template has an unmatched brace ({error}). {braces}") from None
    for wording, name, layout, conversion in fragments:
        yield wording
        if name is None:
            continue
        if name not in placeholders:
            raise UsageError(f"a template cannot show {{{name}}}. {braces}, or use: {', '.join(placeholders)}")
        if layout or conversion:
            raise UsageError(f"the template's {{{name}}} takes nothing after its name. Remove the rest")
        yield from placeholders[name]
