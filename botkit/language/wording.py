"""What every prompt is made of, whatever its template."""

from typing import Literal

Kind = Literal["wording", "profile", "description", "summary", "posts"]

INSTRUCTION = "Is this social media account run by a bot or a human?"
UNAVAILABLE = "unavailable"
