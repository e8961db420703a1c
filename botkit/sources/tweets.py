"""What a tweet is in every layout that Twitter and X have had."""

from botkit.sources.pieces import add_entities_from_text, reposted_handle
from botkit.streams.accounts import Post


def unescaped(text: str) -> str:
    """Twitter escapes these three characters in a tweet, and no others."""
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&") if "&" in text else text


def from_text(text: str) -> Post:
    """A tweet of which only the text was kept. Twitter took one that opened with a handle for a reply."""
    kind = "repost" if reposted_handle(text) else "reply" if text.startswith("@") else "original"
    return add_entities_from_text({"text": unescaped(text), "kind": kind})  # type: ignore[typeddict-item]
