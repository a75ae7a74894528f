"""Hermes' own count of what a session has used, placed among all that the sidecar follows."""

from typing import Final, NamedTuple

from hermes_otel.model.facts import ModelUsage

# The tasks whose calls are also spans. Any other, such as a title, is a side call.
MAIN: Final = ""
REVIEW: Final = "background_review"


class UsageTotal(ModelUsage, frozen=True, kw_only=True):
    instance: str
    profile: str
    root_id: str | None = None  # its chat's first session, if compression began this one


class Charge(NamedTuple):
    """Tokens or cost that Hermes' totals hold and no span does."""

    ts: float
    instance: str
    profile: str
    model: str
    input_tokens: int
    cached_tokens: int
    output_tokens: int
    cost_usd: float | None
