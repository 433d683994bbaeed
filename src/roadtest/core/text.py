"""Users' text, made harmless wherever it is shown."""

import re

# Besides controls: what XML cannot hold, a file name's bytes that are not UTF-8, and what reorders a line.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """With each character that would steer a terminal or break a file written as Python writes it."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"
