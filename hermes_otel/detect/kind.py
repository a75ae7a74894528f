"""What a rule says: a kind of finding, declared once, and a draft of each finding."""

from typing import Literal

from msgspec import Struct

from hermes_otel.model.finding import Layer, Severity


class Kind(Struct, frozen=True, kw_only=True):
    name: str
    # The defaults for its findings.
    severity: Severity
    layer: Layer
    next_step: str
    caused_by: tuple[str, ...] = ()  # kinds that cause it from within the same trace
    caused_during: tuple[str, ...] = ()  # conditions that cause it while they last
    explains: tuple[str, ...] = ()  # the reverse: kinds that it causes while it lasts
    # What it can be the cause of while it lasts: any work, the gateway's, or its subject's.
    affects: Literal["home", "gateway", "platform"] = "home"

    def __str__(self) -> str:
        return self.name


class Draft(Struct):
    """A finding as a rule words it. The tracker adds its id, its location and its cause."""

    kind: Kind
    # These and the next step hold no conversation, path or raw error text. That goes in `quotes`.
    summary: str
    evidence: list[str]
    # None stands for the kind's default.
    severity: Severity | None = None
    layer: Layer | None = None
    next_step: str | None = None
    quotes: list[str] = []  # never cut short here: the gate redacts first, and truncates after
    span_id: str | None = None  # a span within the turn, where one is at fault
    subject: str | None = None  # the job, platform, server, provider or tool that it is about
    unless: tuple[str, ...] = ()  # kinds that make it needless, if its trace has one
    stated: bool = False  # Hermes says so itself, so it holds whatever else has changed


def kind_names() -> tuple[str, ...]:
    # Imported here: most commands run no rules, and should not pay for loading them.
    from hermes_otel.detect.rules import KINDS

    return tuple(KINDS)
