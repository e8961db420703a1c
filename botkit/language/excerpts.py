"""The part of an account's own text that a language model is shown."""

import re

from botkit.streams.accounts import Account
from botkit.streams.text import MENTION, URL

POST_CHARACTERS = 280
# Long enough that a post made mostly of links still fills its allowance once they are shortened.
_READ_CHARACTERS = 8 * POST_CHARACTERS
_CONTROL_TOKEN = re.compile(r"<(?=[|｜/A-Za-z])")
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")


def one_line(text: str) -> str:
    """`text`, unable to start a line of a prompt, or to pass for a control token such as <|im_end|>."""
    if not text.isascii():
        text = _HALF_CHARACTER.sub("\ufffd", text)
    return " ".join((_CONTROL_TOKEN.sub("‹", text) if "<" in text else text).split())


def excerpt(text: str) -> str:
    """The start of a post. Links and handles are masked: they cost many tokens, and name people."""
    text = text.lstrip()[:_READ_CHARACTERS]
    if "/" in text or "w." in text:
        text = URL.sub("http", text)
    if "@" in text or "＠" in text:
        text = MENTION.sub("@user", text)
    return one_line(text)[:POST_CHARACTERS]


def sample_posts(account: Account, budget: int) -> list[str]:
    """Excerpts of at most `budget` posts with text, evenly spaced from the account's first post to its last."""
    texts = [text for post in account.get("posts", ()) if (text := post.get("text")) and not text.isspace()]
    if len(texts) > budget:
        texts = [texts[step * (len(texts) - 1) // max(budget - 1, 1)] for step in range(budget)]
    return [excerpt(text) for text in texts]
