"""Makes pieces of accounts from the rows of a table."""

import logging
from collections.abc import Iterator
from typing import Any, cast

from botkit.errors import MalformedError
from botkit.sources.pieces import add_entities_from_text, edge_pieces, post_piece, reposted_handle
from botkit.sources.reader import Piece, Source
from botkit.sources.tables import keywords, names
from botkit.sources.tables.layout import Layout
from botkit.sources.tables.matching import FIELDS
from botkit.sources.tables.reading import Groups, extra_name, read_rows
from botkit.sources.tables.table import Table
from botkit.streams.accounts import Account, Post

log = logging.getLogger(__name__)

_LABEL_FIELDS = {"id", "handle", "platform", "label", "split"}
_KINDS = ("repost", "quote", "reply")
_AUTHORS_REMEMBERED = 50_000
_NO_ID = "the row has no id or handle, so it belongs to no account"


def pieces(table: Table, layout: Layout, source: Source) -> Iterator[Piece]:
    role = layout.role
    kinds = {field: (FIELDS[role][field].kind, index) for field, index in layout.columns.items()}
    if role == "labels":
        kinds = {field: kind for field, kind in kinds.items() if field in _LABEL_FIELDS}
        yield from read_rows(table, source, role, kinds, _label)
    elif role == "edges":
        source.origin.lists.add("edges")
        for end in ("source", "target"):
            if names.key(table.header[kinds[end][1]]).endswith(("handle", "name")):
                kinds[end] = ("by_handle", kinds[end][1])
        usual = keywords.relation_in(table.title)
        yield from read_rows(table, source, role, kinds, lambda row: _edge(row[""], usual))
    elif role == "posts":
        source.origin.lists.add("posts")
        posts = _Posts()
        yield from read_rows(table, source, role, kinds | _extras(table, layout), posts.pieces)
        if posts.deleted:
            log.warning("%s: left out %s post(s) by deleted accounts", table.name, f"{posts.deleted:,}")
    else:
        yield from read_rows(table, source, role, kinds | _extras(table, layout), lambda row: [Piece(_account(row))])


def _extras(table: Table, layout: Layout) -> dict[str, tuple[str, int]]:
    found: dict[str, tuple[str, int]] = {}
    used = set(layout.columns.values())
    for index, name in enumerate(table.header):
        if index not in used:
            authors = layout.role != "posts" or names.AUTHOR_PREFIX.fullmatch(names.key(name))
            field = f"{'extra' if authors else 'post_extra'}.{extra_name(name) or f'column_{index + 1}'}"
            found[f"{field}_{index + 1}" if field in found else field] = ("anything", index)
    return found


def _account(row: Groups) -> Account:
    account, profile = row[""], row.get("profile", {})
    handle = account.pop("handle", None)
    if handle:
        profile = {"handle": handle, **profile}
    account_id = account.get("id") or handle
    if not account_id:
        raise MalformedError(_NO_ID)
    account["id"] = account_id.removeprefix("@")
    if account_id[0] == "@":
        profile.setdefault("handle", account["id"])
    if profile:
        account["profile"] = profile
    for group in ("edges", "extra"):
        if row.get(group):
            account[group] = row[group]
    return cast(Account, account)


def whose(fields: dict[str, Any]) -> str:
    if name := fields.get("id") or ("handle" in fields and f"@{fields['handle']}"):
        return cast(str, name)
    raise MalformedError(_NO_ID)


def _label(row: Groups) -> list[Piece]:
    fields = row[""]
    if not fields.keys() & {"label", "split"}:
        return []
    fields["id"] = whose(fields)
    fields.pop("handle", None)
    return [Piece(cast(Account, fields), part=True)]


def _edge(fields: dict[str, Any], usual: str) -> tuple[Piece, ...]:
    if missing := [end for end in ("source", "target") if end not in fields]:
        raise MalformedError(f"the edge has no {missing[0]}")
    start, end, platform = fields["source"], fields["target"], fields.get("platform")
    relation = fields.get("relation", usual)
    if relation == "followed_by":
        return edge_pieces(end, "follows", start, platform)
    # Gephi's column of types says only whether an edge runs both ways.
    if relation == "undirected":
        return *edge_pieces(start, usual, end, platform), *edge_pieces(end, usual, start, platform)
    return edge_pieces(start, usual if relation == "directed" else relation, end, platform)


class _Posts:
    def __init__(self) -> None:
        self.deleted = 0
        self._authors: dict[str, Account] = {}

    def pieces(self, row: Groups) -> list[Piece]:
        fields = row[""]
        author = whose(fields)
        if author.lstrip("@") == "[deleted]":
            self.deleted += 1
            return []
        post, target = _post(row)
        piece = post_piece(author, post, fields.get("platform"), target)
        if not (row.get("profile") or row.get("extra") or "dataset" in fields or fields.keys() >= {"id", "handle"}):
            if len(fields) > 1 or "handle" in fields:
                piece.account.update(_account(row) | {"id": author})  # type: ignore[typeddict-item]
            return [piece]
        account = _account(row)
        if self._authors.get(author) == account:
            return [piece]
        if len(self._authors) == _AUTHORS_REMEMBERED:
            self._authors.clear()
        self._authors[author] = account
        return [Piece(account.copy(), active_at=post.get("created_at", "")), piece]


def _post(row: Groups) -> tuple[Post, str | None]:
    """A post, and the account that it answers, quotes or reposts."""
    post = row.get("post", {})
    if title := post.pop("title", None):
        post["text"] = f"{title}\n\n{post['text']}" if post.get("text") else title
    target = reposted_handle(post.get("text", ""))
    signs = [row[group] for group in ("is", "of", "to") if group in row]
    if target and post.get("kind") in (None, "original"):
        post["kind"] = "repost"
    elif "kind" not in post and signs:
        if kind := next((kind for kind in _KINDS for sign in signs if sign.get(kind) not in (None, False, "0")), None):
            post["kind"] = kind
        elif any(signs) or "to" in row:
            post["kind"] = "original"
    if (named := row.get("to", {}).get(post.get("kind", ""))) not in (None, "0"):
        target = named
    add_entities_from_text(cast(Post, post))
    if row.get("post_extra"):
        post["extra"] = row["post_extra"]
    return cast(Post, post), target
