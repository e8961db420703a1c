"""The words, links, mentions and hashtags in a text."""

import re

URL = re.compile(r"(?:https?://|\bwww\.)[!#-&(-;=?-~]*[\w/=#%+~-]", re.IGNORECASE | re.ASCII)
# An address in running text (me@example.org) is no mention, but Chinese puts no space before one.
MENTION = re.compile(r"(?<![A-Za-z0-9_/@])[@＠](\w+(?:[.@-]\w+)*)")
# Weibo closes a tag with a second mark.
HASHTAG = re.compile(r"(?<![A-Za-z0-9_&/])[#＃](?:([^\s#＃]{1,60})[#＃](?![A-Za-z0-9_])|([\d_]*[^\W\d_]\w*))")
# Chinese and Japanese put no space between words, so each character stands for one.
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W\u3040-\u30ff\u3400-\u9fff]+|[^\w\s]")


def words_in(text: str) -> set[str]:
    """The distinct words and signs, in lower case. Every link is the word "http"."""
    return set(_WORD.findall(URL.sub("http", text).lower()))


def find_urls(text: str) -> list[str]:
    return URL.findall(text)


def find_mentions(text: str) -> list[str]:
    """Handles, without their @."""
    return MENTION.findall(URL.sub(" ", text)) if "@" in text or "＠" in text else []


def find_hashtags(text: str) -> list[str]:
    """Tags, without their #."""
    if "#" not in text and "＃" not in text:
        return []
    return [closed or plain for closed, plain in HASHTAG.findall(URL.sub(" ", text))]
