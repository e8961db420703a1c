"""Columns whose meaning depends on the platform, which a table seldom names and its header often shows."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass

from botkit.sources import twitter_users
from botkit.sources.delimited import Row
from botkit.sources.reader import Source
from botkit.sources.tables import names
from botkit.sources.tables.cells import word
from botkit.sources.tables.columns import column, fits
from botkit.sources.tables.table import Table

log = logging.getLogger(__name__)

_OF_TWITTER = re.compile(r"tweet|twitter|screenname|listedcount|publicmetrics|defaultprofile|blueverified")
_OF_MASTODON = frozenset(["note", "locked", "discoverable", "avatarstatic", "headerstatic", "laststatusat", "emojis"])


@dataclass
class Lapsed:
    """As `Origin.lapsed`: X's accounts lose the fields that its own readers leave out."""

    table_name: str
    fields: list[str]
    is_twitters: bool
    _told: bool = False

    def __call__(self, platform: str | None, observed_at: str) -> Sequence[str]:
        on_twitter = platform in (twitter_users.PLATFORM, "x") if platform else self.is_twitters
        lapsed = twitter_users.lapsed(platform, observed_at) if on_twitter else ()
        if lapsed and not self._told:
            self._told = True
            log.info(
                "%s: left out %s for X accounts observed from 2023 on, when the meaning changed. "
                "If they are not on X, give --platform",
                self.table_name,
                ", ".join(self.fields),
            )
        return lapsed


def lapsed_in(table: Table, columns: dict[str, int]) -> Lapsed | None:
    fields = [name for name in twitter_users.CHANGED_FIELDS if f"profile.{name}" in columns]
    is_twitters = any(_OF_TWITTER.search(names.key(name)) for name in table.header)
    return Lapsed(table.name, fields, is_twitters) if fields else None


def mastodon_flag(table: Table, sample: Sequence[Row], source: Source) -> int | None:
    """The column `bot` of Mastodon's accounts. It is what an account says of itself, and no label."""
    places = {names.keys_of(name)[-1]: index for index, name in enumerate(table.header)}
    at = places.get("platform")
    named = {source.platform} | {word(row.cells[at]) for row in sample if at is not None and at < len(row.cells)}
    is_mastodons = "mastodon" in named or "acct" in places or len(_OF_MASTODON.intersection(places)) > 1
    at = places.get("bot") if is_mastodons else None
    return at if at is not None and fits(column("flag", table, at, source.options), sample) else None
