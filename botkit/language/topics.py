"""An account's interests, among the 17 top-level IPTC Media Topics. The models and the cache are `summarize`'s."""

import logging
import tomllib
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.resources import files

from botkit.language.categories import Task
from botkit.language.labelling import Labelling
from botkit.streams.accounts import Account

log = logging.getLogger(__name__)

_DIMENSION = "topics"
# The names are the IPTC's. The definitions fit them to posts, which are seldom news.
TOPICS = {
    "arts, culture, entertainment and media": "music, film, television, books, art, the press",
    "conflict, war and peace": "armies, attacks, riots, peace talks",
    "crime, law and justice": "offences, police, courts",
    "disaster, accident and emergency incident": "fires, crashes, earthquakes, rescues",
    "economy, business and finance": "companies, markets, money, marketing, sales",
    "education": "schools, universities, teaching, study",
    "environment": "climate, pollution, conservation, nature",
    "health": "illness, medicine, care, mental health",
    "human interest": "personal news and feelings, celebrities, pets, celebrations",
    "labour": "jobs, pay, unions, retirement",
    "lifestyle and leisure": "food, travel, fashion, games, hobbies, exercise",
    "politics": "government, elections, parties, diplomacy",
    "religion": "faith, worship, belief",
    "science and technology": "research, space, computing, gadgets",
    "society": "family, communities, equality, migration, poverty",
    "sport": "matches, teams, athletes",
    "weather": "forecasts, readings, warnings",
}


@cache
def topic_task() -> Task:
    examples = tomllib.loads(files("botkit.language").joinpath("topic_examples.toml").read_text("utf-8"))
    return Task(name="topics", scheme={_DIMENSION: TOPICS}, examples={_DIMENSION: examples})


def with_topics(accounts: Iterable[Account], labelling: Labelling) -> Iterator[Account]:
    """Those with posts get one to three `topics`, the main one first. `labelling` is one of `topic_task()`.

    Bystanders get them too, since they are nodes of the graph.
    """
    made = cached = 0
    failures: Counter[str] = Counter()
    for account, outcome in labelling.label(accounts, lambda _: True):
        if outcome and outcome.labels:
            made += 1
            cached += outcome.cached
            account = {**account, "topics": outcome.labels[_DIMENSION]}
        elif outcome:
            failures[outcome.error] += 1
        yield account
    if made:
        log.info("found the topics of %s account(s), %s from the cache", f"{made:,}", f"{cached:,}")
    if failures:
        log.warning(
            "%s account(s) got no topics, most often because %s. A rerun tries them again",
            f"{failures.total():,}",
            failures.most_common(1)[0][0],
        )
