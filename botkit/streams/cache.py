"""Where botkit keeps what it has downloaded or worked out before."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder(name: str) -> Path:
    """A folder of the user's cache, which `BOTKIT_CACHE` moves. It may not exist yet."""
    return Path(os.environ.get("BOTKIT_CACHE") or user_cache_path("botkit")) / name
