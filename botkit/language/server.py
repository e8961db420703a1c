"""Where a chat server is, and how hard it may be pressed."""

import os
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from botkit.errors import UsageError

DEFAULT_KEY_VARIABLE = "OPENAI_API_KEY"


@dataclass(frozen=True)
class Server:
    """Never part of a recipe: only the user of a run names the server that it contacts."""

    base_url: str
    api_key: str = field(default="", repr=False)
    concurrency: int = 8
    requests_per_minute: float | None = None
    timeout: float = 120

    def __post_init__(self) -> None:
        # No message repeats the address, which may hold a secret.
        try:
            parts = urlsplit(self.base_url)
            usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            usable = False
        if not usable or not self.base_url.isprintable():
            raise UsageError("--base-url is not an address. Write it like http://localhost:8080/v1")
        if "@" in parts.netloc or parts.query or parts.fragment:
            raise UsageError(f"--base-url takes no password or query. Put the key in {DEFAULT_KEY_VARIABLE}")
        if not (self.api_key.isascii() and self.api_key.isprintable()):
            raise UsageError("the API key holds a line break or a character that is not ASCII. Copy it again")

    @property
    def host(self) -> str:
        return urlsplit(self.base_url).netloc


def key_from_environment(variable: str | None) -> str:
    """The usual variable may be unset, since local servers need no key. One that the user named may not."""
    key = os.environ.get(variable or DEFAULT_KEY_VARIABLE, "").strip()
    if variable and not key:
        raise UsageError("--api-key-env takes the name of an environment variable, and this one is not set. Export it")
    return key
