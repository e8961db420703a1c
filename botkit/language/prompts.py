"""An account as a prompt: MGDIL's Eq. 7."""

from collections.abc import Callable, Iterator, Sequence
from string import Formatter
from typing import Annotated, Any, Literal, NamedTuple, TypeVar

import msgspec

from botkit.errors import UsageError
from botkit.language.categories import SUMMARY
from botkit.language.excerpts import one_line, sample_posts
from botkit.language.profile_fields import Field
from botkit.language.slots import MEASURES, UNAVAILABLE, description_slot, measure_slots, spell
from botkit.streams.accounts import Account

Cuttable = TypeVar("Cuttable", str, list[int])
Variant = Literal["meta", "meta-summary", "meta-posts"]
Kind = Literal["wording", "profile", "description", "summary", "posts"]

INSTRUCTION = "Is this social media account run by a bot or a human?"
TEMPLATES: dict[Variant, str] = {
    "meta": "{instruction}\nProfile: {profile}\nAnswer:",
    "meta-summary": "{instruction}\nProfile: {profile}\nSummary of posts: {summary}\nAnswer:",
    "meta-posts": "{instruction}\nProfile: {profile}\nPosts: {posts}\nAnswer:",
}
_CUT_FIRST: tuple[Kind, ...] = ("posts", "description", "profile", "wording")


class RenderOptions(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """All that decides an account's prompt. It is noted under `provenance.render`."""

    input: Variant = "meta-summary"
    # The text of the user's own template, which takes the place of `input`.
    template: str | None = None
    max_posts: Annotated[int, msgspec.Meta(ge=1)] = 20
    max_chars: Annotated[int, msgspec.Meta(ge=1)] = 8000
    # Goes up with any change of wording, because a model knows only the wording that it was trained on.
    version: Literal[1] = 1


class _Part(NamedTuple):
    kind: Kind
    text: Callable[[Account], str]
    # The keys of the profile that it is made from.
    keys: tuple[str, ...] = ()


def _dimension(account: Any, name: str) -> str:
    return one_line(", ".join(account.get("summary", {}).get(name, ()))) or UNAVAILABLE


def has_summary(account: Account) -> bool:
    return not SUMMARY.keys().isdisjoint(account.get("summary", ()))


def _summary(account: Account) -> str:
    return (
        "; ".join([f"{name} {_dimension(account, name)}" for name in SUMMARY]) if has_summary(account) else UNAVAILABLE
    )


def _posts(account: Account, budget: int) -> str:
    return "".join([f"\n- {post}" for post in sample_posts(account, budget)]) or UNAVAILABLE


def _placeholders(max_posts: int) -> dict[str, list[_Part | str]]:
    """All that a template can show. Label, dataset and id are not here, nor the handle, which may be the id."""

    def measure(field: Field) -> _Part:
        return _Part("profile", lambda account: str(*spell([field.value(account.get("profile", {}))])), field.sources)

    def dimension(name: str) -> _Part:
        return _Part("summary", lambda account: _dimension(account, name))

    keys = tuple(key for field in MEASURES for key in field.sources)
    measures = _Part("profile", lambda account: measure_slots(account.get("profile", {})), keys)
    description = _Part("description", lambda account: description_slot(account.get("profile", {})), ("description",))
    return {
        "instruction": [INSTRUCTION],
        "profile": [measures, " ", description],
        "summary": [_Part("summary", _summary)],
        "posts": [_Part("posts", lambda account: _posts(account, max_posts))],
        **{name: [dimension(name)] for name in SUMMARY},
        **{field.name: [measure(field)] for field in MEASURES},
        "description": [description],
    }


def _parse(template: str, max_posts: int) -> Iterator[_Part | str]:
    placeholders = _placeholders(max_posts)
    braces = "Write {{ and }} for braces of your own"
    try:
        parsed = list(Formatter().parse(template))
    except ValueError as error:
        raise UsageError(f"the template has an unmatched brace ({error}). {braces}") from None
    for wording, name, layout, conversion in parsed:
        yield wording
        if name is None:
            continue
        if name not in placeholders:
            raise UsageError(f"a template cannot show {{{name}}}. {braces}, or use: {', '.join(placeholders)}")
        if layout or conversion:
            raise UsageError(f"the template's {{{name}}} takes nothing after its name. Remove the rest")
        yield from placeholders[name]


def shorten(pieces: Sequence[Cuttable], kinds: Sequence[Kind], limit: int) -> list[Cuttable]:
    """Cut pieces of text, or of token ids, to `limit` in all: posts first, then the bio, then the other slots.

    The summary is never cut, so the result is over a limit that the summary alone exceeds.
    """
    kept = list(pieces)
    excess = sum(map(len, kept)) - limit
    for kind in _CUT_FIRST:
        for index in reversed(range(len(kept))):
            if excess > 0 and kinds[index] == kind:
                length = len(kept[index])
                kept[index] = kept[index][: max(length - excess, 0)]
                excess -= length
    return kept


class Prompter:
    """Writes prompts. Each is `prefix`, which all accounts share, then one piece for each of `kinds`.

    To fit a number of tokens, tokenize `pieces(account)` one by one and pass them to `shorten` with `kinds`.
    """

    def __init__(self, options: RenderOptions) -> None:
        self.options = options
        template = TEMPLATES[options.input] if options.template is None else options.template
        wordings, parts = [""], []
        for item in _parse(template, options.max_posts):
            if isinstance(item, str):
                wordings[-1] += item
            else:
                parts.append(item)
                wordings.append("")
        if not parts:
            raise UsageError("the template shows nothing of an account. Add {profile}, {summary} or {posts}")
        # Tokenizers join a space to the word after it, so the spaces before a part go with that part.
        bare = [*(wording.rstrip(" ") for wording in wordings[:-1]), wordings[-1]]
        spaces = [wording[len(kept) :] for wording, kept in zip(wordings[:-1], bare, strict=False)]
        self.prefix = bare[0]
        self.kinds: list[Kind] = [kind for part in parts for kind in (part.kind, "wording")]
        # For each of `kinds`, the keys of the profile that its piece is made from.
        self.keys = [keys for part in parts for keys in (part.keys, ())]
        self.profile_keys = {key for part in parts for key in part.keys}
        self._steps = list(zip(spaces, [part.text for part in parts], bare[1:], strict=True))

    def pieces(self, account: Account) -> list[str]:
        """What follows the prefix, within `max_chars`. A piece may be empty."""
        pieces: list[str] = []
        for space, text, wording in self._steps:
            pieces += space + text(account), wording
        limit = self.options.max_chars - len(self.prefix)
        return pieces if sum(map(len, pieces)) <= limit else shorten(pieces, self.kinds, limit)

    def prompt(self, account: Account) -> str:
        return self.prefix + "".join(self.pieces(account))
