"""The eras and kinds of account that the demo corpus is drawn from."""

from typing import NamedTuple

from botkit.streams.accounts import Label


class Kind(NamedTuple):
    label: Label
    # Medians. Counts spread log-normally around them.
    followers: float
    following: float
    posts_per_day: float
    likes_per_day: float
    age_days: float
    # Chances.
    bare_profile: float
    numbered_handle: float
    reposts: float
    replies: float
    links: float
    on_schedule: float
    # A key of phrases.VOICES.
    voice: str


KINDS = {
    "casual": Kind("human", 150, 220, 0.8, 1.5, 1300, 0.15, 0.20, 0.20, 0.25, 0.15, 0.00, "chatty"),
    "keen": Kind("human", 700, 550, 6.0, 9.0, 1600, 0.03, 0.10, 0.30, 0.30, 0.25, 0.05, "chatty"),
    "public": Kind("human", 20000, 500, 4.0, 1.5, 2000, 0.00, 0.02, 0.15, 0.15, 0.50, 0.25, "headlines"),
    "lurker": Kind("human", 15, 90, 0.05, 0.3, 800, 0.55, 0.45, 0.40, 0.20, 0.10, 0.00, "chatty"),
    "spammer": Kind("bot", 120, 900, 12.0, 0.1, 250, 0.20, 0.60, 0.05, 0.20, 0.85, 0.50, "selling"),
    "fake follower": Kind("bot", 8, 450, 0.05, 0.02, 400, 0.70, 0.75, 0.50, 0.02, 0.10, 0.20, "chatty"),
    "feed": Kind("bot", 900, 25, 25.0, 0.01, 1100, 0.05, 0.10, 0.00, 0.00, 0.90, 0.95, "headlines"),
    "amplifier": Kind("bot", 250, 650, 30.0, 20.0, 300, 0.35, 0.60, 0.85, 0.05, 0.20, 0.40, "chatty"),
}
HUMANS = ["casual"] * 10 + ["keen"] * 5 + ["lurker"] * 4 + ["public"]


class Era(NamedTuple):
    year: int
    bot_share: float
    # Each kind as often as it is listed.
    bots: list[str]
    # The share of bots that copy a human's profile and, in part, a human's posts.
    camouflaged: float
    # Multiplies every count.
    scale: float
    has_banner: float
    apps: list[str]
    bio_ending: str

    @property
    def name(self) -> str:
        return f"simulated-{self.year}"


ERAS = [
    Era(2015, 0.45, ["fake follower"] * 3 + ["spammer"] * 2 + ["feed"], 0.10, 0.5, 0.3, ["Web", "Pocket"], ""),
    Era(2019, 0.40, ["spammer", "feed", "amplifier", "fake follower"], 0.20, 1.0, 0.7, ["Phone", "Web"], " Hi!"),
    Era(2023, 0.35, ["amplifier"] * 3 + ["spammer"] * 2 + ["feed"], 0.35, 2.0, 0.9, ["Phone", "Tablet"], " 🌱✨"),
]  # fmt: skip
