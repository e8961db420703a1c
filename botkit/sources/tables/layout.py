"""What a table holds (accounts, posts, edges or labels), and in which columns."""

import re
from itertools import chain, islice
from typing import NamedTuple

from botkit.sources.delimited import Row
from botkit.sources.reader import Source, UnrecognisedError
from botkit.sources.tables import header, names
from botkit.sources.tables.headless import headless
from botkit.sources.tables.matching import ROLES, Matching
from botkit.sources.tables.platforms import mastodon_flag
from botkit.sources.tables.table import Table

_ROWS_SAMPLED = 200
_TITLE = re.compile(
    r"(?P<labels>label(?!l?ed)|truth|split|annotation)|(?P<edges>edge|graph|network|links)"
    r"|(?P<posts>post|tweet|comment|statuses|message|timeline)|(?P<accounts>account|user|profile|node)"
)
_POST_MARKS = frozenset(names.POST_MARKS.split())
# Unlike `comment` or `title`, these seldom head a column of notes.
_LIKELY_TEXTS = frozenset(["content", "body", "tweet", "post", "message"])
_WHOSE = {"id", "handle"}
# The name to show for what a table cannot do without, and the fields that would serve.
_NEEDS = {
    "accounts": [("id", _WHOSE)],
    "edges": [("source", {"source"}), ("target", {"target"})],
    "posts": [("author", _WHOSE), ("text", names.POST.keys() - {"post.id"})],
    "labels": [("id", _WHOSE), ("label", {"label", "split"})],
    "scores": [("id", _WHOSE), ("score", {"score"})],
}


class Layout(NamedTuple):
    role: str
    # Each field's column, by its place.
    columns: dict[str, int]


def sampled(table: Table, source: Source) -> list[Row]:
    """Find the header, and look at the first rows without using them up."""
    if not table.header:
        header.find_header(table, source)
    sample = list(islice(table.rows, _ROWS_SAMPLED))
    table.rows = chain(sample, table.rows)
    return sample


def layout_of(table: Table, source: Source) -> Layout:
    sample = sampled(table, source)
    # The last word counts: user_posts holds posts, and post_labels labels.
    hint = [None, *(match.lastgroup for match in _TITLE.finditer(table.title))][-1]
    # Of several tables in one file, each is what its own columns say.
    given = None if table.optional else source.role
    if not table.header:
        return Layout(*headless(table, sample, given or hint, source))
    declared = mastodon_flag(table, sample, source)
    matchings = {role: Matching(table, sample, role, source.options, declared) for role in ROLES}
    chosen = matchings[given or _role([names.key(name) for name in table.header], matchings, hint)]
    require(table, chosen)
    source.mapped |= chosen.mapped
    return Layout(chosen.role, chosen.columns)


def _role(keys: list[str], matchings: dict[str, Matching], hint: str | None) -> str:
    if _is_edges(keys, matchings, hint):
        return "edges"
    if _is_posts(keys, matchings, hint):
        return "posts"
    account = matchings["labels"].columns
    if account.keys() & {"label", "split"} and hint != "accounts" and not _described(account):
        says_no_more = len(account) >= sum(map(bool, keys)) and not account.keys() >= _WHOSE
        if says_no_more or hint == "labels":
            return "labels"
    return "accounts"


def _described(account: dict[str, int]) -> set[int]:
    """The columns that say something of an account itself."""
    return {index for field, index in account.items() if field.startswith(("profile.", "edges."))}


def _is_edges(keys: list[str], matchings: dict[str, Matching], hint: str | None) -> bool:
    account, post, edge = (matchings[role].columns for role in ("accounts", "posts", "edges"))
    if not edge.keys() >= {"source", "target"}:
        return False
    ends = {edge["source"], edge["target"]}
    if matchings["edges"].mapped_columns & ends and not _described(account) - ends and "post.text" not in post:
        return True
    # In `user_id,target` the target is a label, and in `user_id,source,text` the source is a client.
    if account.get("label") in ends and account.get("id") in ends and keys[edge["source"]] != "source":
        return False
    if "post.text" in post and keys[post["post.text"]] in _POST_MARKS and account.get("id") in ends:
        return False
    # An edge may have an id and a time of its own, but not a handle or a count of followers.
    others = _described(account) | {account[field] for field in _WHOSE & account.keys() if keys[account[field]] != "id"}
    return hint == "edges" or not others - ends - {account.get("profile.created_at")}


def _is_posts(keys: list[str], matchings: dict[str, Matching], hint: str | None) -> bool:
    account, post = matchings["accounts"].columns, matchings["posts"].columns
    if matchings["posts"].mapped_columns & {post.get("post.id"), post.get("post.text")}:
        return True
    # `posts`, or a text that --map calls the description, belongs to an account.
    own = [
        keys[post[field]] for field in ("post.id", "post.text") if field in post and post[field] not in account.values()
    ]
    has_author, has_followers = bool(post.keys() & _WHOSE), "profile.followers" in account
    # A user of Twitter's API comes with their latest post, as `status.id` and `status.text`.
    if own == ["statusid"] and "statustext" in keys and has_followers:
        return False
    if _POST_MARKS.intersection(own):
        # A column with their latest post does not make a list of accounts one of posts.
        return hint != "accounts" or (has_author and not has_followers)
    if hint == "posts":
        return has_author and (bool(own) or not has_followers)
    return hint is None and has_author and bool(_LIKELY_TEXTS.intersection(own))


def require(table: Table, matching: Matching) -> None:
    for field, any_of in _NEEDS[matching.role]:
        if not matching.columns.keys() & any_of:
            shown = ", ".join(name[:30] for name in table.header[:20])
            remedy = f"Name a column {field}" + ("" if matching.role == "scores" else f", or use --map {field}=COLUMN")
            raise UnrecognisedError(
                f"{table.name}: this table of {matching.role} has no {field} column among {shown}. {remedy}"
            )
    matching.check_distinct()
