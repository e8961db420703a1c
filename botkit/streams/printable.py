"""Makes visible the characters that would act on a terminal or a page."""

import re

# Accounts choose their own text, and a terminal obeys control codes and direction overrides.
_CONTROL_CODES = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    return _CONTROL_CODES.sub(lambda match: ascii(match[0])[1:-1], text)
