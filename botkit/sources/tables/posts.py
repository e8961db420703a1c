"""The rows of a table of posts, which may describe their authors too."""

from typing import cast

from botkit.sources.pieces import add_entities_from_text, post_piece, reposted_handle
from botkit.sources.reader import Piece
from botkit.sources.tables.accounts import account_in, whose
from botkit.sources.tables.batches import Groups, Kinds
from botkit.sources.tables.in_order import OutOfTurnError
from botkit.streams.accounts import Account, Post

_KINDS = ("repost", "quote", "reply")
# Columns that tell a post's kind: is_repost, the id of the post repeated, the id of its author.
_SIGNS = ("is", "of", "to")
_OF_THE_ORIGINAL = ("mentions", "hashtags", "urls")
_COUNTS = ("likes", "reposts", "replies", "media")
_AUTHORS_REMEMBERED = 50_000


class Posts:
    def __init__(self, kinds: Kinds, attached: bool, of_tweets: bool) -> None:
        self.deleted = 0
        self._of_tweets = of_tweets
        self._of_reddit = "post_extra.subreddit" in kinds
        about_author = {field for field in kinds if not field.startswith(("post", *(f"{sign}." for sign in _SIGNS)))}
        self._describes_authors = bool(about_author - {"id", "platform"})
        has_profiles = any(field.startswith("profile.") for field in kinds)
        # A bare name is no record of an account where the accounts are listed, and a handle may belong to a listed id.
        self._stands_in = attached or not (has_profiles and "id" in kinds)
        self._signs = [sign for sign in _SIGNS if any(field.startswith(f"{sign}.") for field in kinds)]
        self._authors: dict[str, Account] = {}

    def bare_pieces(self, row: Groups) -> list[Piece]:
        """`pieces`, for a row that needs no memory of the authors so far."""
        fields = row[""]
        if self._describes_authors or not fields.get("id", "").isdigit():
            raise OutOfTurnError
        post, target = self._post(row)
        return [post_piece(fields["id"], post, fields.get("platform"), target)]

    def pieces(self, row: Groups) -> list[Piece]:
        fields = row[""]
        # Reddit's clients give no author where the account is gone.
        author = "[deleted]" if self._of_reddit and not fields.keys() & {"id", "handle"} else whose(fields)
        if author in ("[deleted]", "@[deleted]"):
            self.deleted += 1
            return []
        post, target = self._post(row)
        piece = post_piece(author, post, fields.get("platform"), target)
        # An id that is no number may be a handle, which a mention finds only among the records.
        bare = not self._describes_authors and (author.isdigit() or author in self._authors)
        if bare or self._authors.get(author) == (account := account_in(row)):
            return [piece]
        if len(self._authors) == _AUTHORS_REMEMBERED:
            self._authors.clear()
        self._authors[author] = account
        handle, active_at = account.get("profile", {}).get("handle", ""), post.get("created_at", "")
        return [Piece(account.copy(), active_at=active_at, stands_in=self._stands_in, handle=handle), piece]

    def _post(self, row: Groups) -> tuple[Post, str | None]:
        """A post, and the account that it answers, quotes or reposts."""
        post = row.get("post", {})
        if title := post.pop("title", None):
            post["text"] = f"{title}\n\n{post['text']}" if post.get("text") else title
        target = reposted = reposted_handle(post.get("text", ""))
        if target and post.get("kind", "original") == "original":
            post["kind"] = "repost"
        elif self._signs and "kind" not in post and (kind := self._kind(row)):
            post["kind"] = kind
        if "to" in row:
            target = row["to"].get(post.get("kind", ""), target)
        if post.get("kind") == "repost":
            # They are the first author's, and would give the reposter edges that are not theirs.
            # So are a retweet's counts, whereas a repost on Weibo, say, has its own.
            theirs = _OF_THE_ORIGINAL + _COUNTS if self._of_tweets or reposted else _OF_THE_ORIGINAL
            for key in theirs:
                post.pop(key, None)
        add_entities_from_text(cast(Post, post))
        if row.get("post_extra"):
            post["extra"] = row["post_extra"]
        return cast(Post, post), target

    def _kind(self, row: Groups) -> str | None:
        for kind in _KINDS:
            for sign in self._signs:
                if row[sign].get(kind):
                    return kind
        return None if self._signs == ["is"] and not row["is"] else "original"
