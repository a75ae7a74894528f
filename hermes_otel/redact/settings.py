"""The `[redact]` settings."""

import re
from typing import Annotated

from msgspec import Meta, Struct


class RedactSettings(Struct, kw_only=True, frozen=True):
    strict: bool = False  # a mask keeps no first or last characters
    known_secrets: bool = True  # learn the home's own credentials, and mask them by value
    emails: bool = False
    patterns: tuple[str, ...] = ()  # masks the group called `secret`, else the whole match
    allow: tuple[str, ...] = ()  # a value that one of these matches in full is never masked
    max_content_chars: Annotated[int, Meta(ge=256)] = 16_000

    def __post_init__(self) -> None:
        for key, patterns in (("patterns", self.patterns), ("allow", self.allow)):
            for number, pattern in enumerate(patterns, 1):
                # By number: the pattern itself may spell out a secret.
                _check(pattern, f"entry {number} of '{key}'")


def _check(pattern: str, place: str) -> None:
    try:
        compiled = re.compile(pattern)
    except (re.error, OverflowError) as error:
        raise ValueError(f"{place} is not a regular expression ({error}). Fix it") from None
    if compiled.fullmatch(""):
        raise ValueError(f"{place} matches empty text. Make it need at least one character")
