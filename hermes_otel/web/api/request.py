"""One request to the API: its checked parameters, and a snapshot of the store to answer from."""

import math
import re
import sqlite3
from collections.abc import Callable, Collection, Mapping
from datetime import tzinfo
from typing import Literal, NamedTuple, TypeVar
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from hermes_otel.model.durations import parse_moment
from hermes_otel.model.errors import InputError
from hermes_otel.model.span import SCHEMA
from hermes_otel.redact.safe import SafeSpan
from hermes_otel.store.queries import spans
from hermes_otel.store.queries.scope import Scope
from hermes_otel.web.context import WebContext

JsonObject = dict[str, object]
SCOPE = ("since", "until", "instance", "profile")
PAGING = ("limit", "offset")

_Choice = TypeVar("_Choice", bound=str)
_EPOCH = re.compile(r"\d{9,11}(\.\d+)?|0")
_LONGEST_TEXT = 500
_LARGEST_PAGE = 1000


class ApiRequest:
    def __init__(
        self, db: sqlite3.Connection, context: WebContext, given: Mapping[str, str], now: float
    ) -> None:
        self.db, self.context, self.now = db, context, now
        self._given = given
        self.scope = Scope(
            self.moment("since", 0.0),
            self.moment("until", math.inf),
            self.text("instance"),
            self.text("profile"),
        )
        if self.scope.until <= self.scope.since:
            raise InputError("until must be later than since. For no end, leave it out.")

    def text(self, name: str) -> str | None:
        value = self._given.get(name, "").strip()
        if len(value) > _LONGEST_TEXT:
            raise InputError(f"{name} is too long: use at most {_LONGEST_TEXT} characters.")
        return value or None

    def choice(self, name: str, choices: Collection[_Choice]) -> _Choice | None:
        value = self.text(name)
        chosen = next((choice for choice in choices if choice == value), None)
        if value is not None and chosen is None:
            raise InputError(f"{name} must be one of: {', '.join(choices)}.")
        return chosen

    def zone(self) -> tzinfo | None:
        """The browser's. None is this machine's own, which also serves if that is unknown here."""
        name = self.text("tz")
        try:
            return ZoneInfo(name) if name else None
        except (ZoneInfoNotFoundError, ValueError, OSError):
            return None

    def page(self, default_limit: int = 100) -> "Page":
        return Page(
            self._number("limit", default_limit, 1, _LARGEST_PAGE),
            self._number("offset", 0, 0, 10**9),
        )

    def open_spans(self) -> list[SafeSpan]:
        """Those in scope. They last until now, so a range that has ended has none."""
        if self.scope.until < self.now:
            return []
        return spans.still_open(self.db, self.scope, self.context.capture)

    def _number(self, name: str, default: int, lowest: int, highest: int) -> int:
        value = self.text(name) or str(default)
        if not (value.isascii() and value.isdigit() and lowest <= int(value) <= highest):
            raise InputError(f"{name} must be a whole number from {lowest} to {highest}.")
        return int(value)

    def moment(self, name: str, default: float) -> float:
        value = self.text(name)
        if value is None:
            return default
        if _EPOCH.fullmatch(value):
            return float(value)
        try:
            return max(0.0, parse_moment(value, self.now))
        except InputError:
            raise InputError(
                f"{name} is not a time: write it like 30m, 2d, 2026-07-21T09:00Z, all, "
                "or in Unix seconds."
            ) from None


class Page:
    def __init__(self, limit: int, offset: int) -> None:
        self.limit, self.offset = limit, offset
        self.slice = slice(offset, offset + limit)

    def envelope(self, total: int) -> JsonObject:
        following = self.offset + self.limit
        return {
            "schema": SCHEMA,
            "total": total,
            "next_offset": following if following < total else None,
        }


class ApiRoute(NamedTuple):
    """What is under /api/page/ serves the page alone, and may change with it."""

    path: str
    handler: Callable[[ApiRequest], JsonObject]
    parameters: tuple[str, ...]  # any other is refused
    method: Literal["GET", "POST"] = "GET"  # a POST has its parameters in a JSON body
