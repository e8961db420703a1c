"""What a table holds (accounts, posts, edges or labels), and in which columns."""

import re
from collections.abc import Sequence
from itertools import chain, islice
from typing import NamedTuple

from botkit.sources.delimited import Row
from botkit.sources.reader import Source, UnrecognisedError
from botkit.sources.tables import header, names
from botkit.sources.tables.cells import written
from botkit.sources.tables.headless import headless
from botkit.sources.tables.matching import Matching
from botkit.sources.tables.table import Table

_ROWS_SAMPLED = 200
_TITLES = {
    "labels": re.compile(r"label|truth|split|annotation"),
    "edges": re.compile(r"edge|graph|network|links"),
    "posts": re.compile(r"post|tweet|comment|status|message|timeline"),
    "accounts": re.compile(r"account|user|profile|node"),
}
_POST_MARKS = frozenset(names.POST_MARKS.split())
_WHOSE = {"id", "handle"}


class Layout(NamedTuple):
    role: str
    # Each field's column, by its place.
    columns: dict[str, int]


def sampled(table: Table, source: Source) -> list[Row]:
    """Find the header, and look at the first rows without using them up."""
    if not table.header:
        header.find_header(table, source.options.columns.values())
    sample = list(islice(table.rows, _ROWS_SAMPLED))
    table.rows = chain(sample, table.rows)
    return sample


def layout_of(table: Table, source: Source) -> Layout:
    sample = sampled(table, source)
    hint = next((role for role, title in _TITLES.items() if title.search(table.title)), None)
    # Of several tables in one file, each is what its own columns say.
    given = None if table.optional else source.role
    if not table.header:
        return Layout(*headless(table, sample, given or hint, source))
    matchings = {role: Matching(table, sample, role, source.options) for role in ("accounts", "posts", "edges")}
    role = given or _role(table, matchings, hint)
    chosen = matchings.get(role, matchings["accounts"])
    if role == "labels" and any(spelt.lower().startswith("labels.") for spelt in source.options.columns):
        chosen = Matching(table, sample, role, source.options)
    require(table, role, chosen.columns)
    chosen.check_distinct()
    source.mapped |= chosen.mapped
    return Layout(role, chosen.columns)


def _role(table: Table, matchings: dict[str, Matching], hint: str | None) -> str:
    account, post, edge = (matchings[role].columns for role in ("accounts", "posts", "edges"))
    keys = [names.key(name) for name in table.header]
    profile = {index for field, index in account.items() if field.startswith(("profile.", "edges."))}
    if {"source", "target"} <= edge.keys() and not _POST_MARKS.intersection(_texts(keys, post)):
        ends = {edge["source"], edge["target"]}
        # An edge may have an id and a time of its own, but not a handle or a count of followers.
        others = profile | {account[field] for field in _WHOSE & account.keys() if keys[account[field]] != "id"}
        is_label = account.get("label") in ends and keys[edge["source"]] in ("userid", "accountid")
        if not is_label and (hint == "edges" or not others - ends - {account.get("profile.created_at")}):
            return "edges"
    if _is_posts(keys, matchings, hint):
        return "posts"
    if account.keys() & {"label", "split"} and hint != "accounts" and not profile:
        plain = len(account) >= sum(map(bool, keys)) and not account.keys() >= _WHOSE
        if plain or hint == "labels":
            return "labels"
    return "accounts"


def _texts(keys: Sequence[str], post: dict[str, int]) -> list[str]:
    return [keys[post["post.text"]]] if "post.text" in post else []


def _is_posts(keys: Sequence[str], matchings: dict[str, Matching], hint: str | None) -> bool:
    account, post = matchings["accounts"].columns, matchings["posts"].columns
    if matchings["posts"].mapped - matchings["accounts"].mapped - matchings["edges"].mapped - {"author"}:
        return True
    text = post.get("post.text")
    if text in account.values() and keys[text] not in _POST_MARKS:
        text = None
    if any(keys[post[field]] in _POST_MARKS for field in ("post.id", "post.text") if field in post):
        # The latest post, or a column of notes, does not make a list of accounts one of posts.
        return hint != "accounts" or bool(post.keys() & _WHOSE and "profile.followers" not in account)
    if hint == "posts":
        return bool(post.keys() & _WHOSE) and (text is not None or "profile.followers" not in account)
    return text is not None and hint is None and keys[text] in ("content", "body", "tweet", "post", "message")


def require(table: Table, role: str, columns: dict[str, int]) -> None:
    needs = {
        "edges": [("source", {"source"}), ("target", {"target"})],
        "posts": [("author", _WHOSE), ("text", names.POST.keys() - {"post.id"})],
        "labels": [("id", _WHOSE), ("label", {"label", "split"})],
        "scores": [("id", _WHOSE), ("score", {"score"})],
    }
    for field, any_of in needs.get(role, [("id", _WHOSE)]):
        if not columns.keys() & any_of:
            shown = ", ".join(written(name)[:30] for name in table.header[:20])
            remedy = f"Name a column {field}" + ("" if role == "scores" else f", or use --map {field}=COLUMN")
            raise UnrecognisedError(f"{table.name}: this table of {role} has no {field} column among {shown}. {remedy}")
