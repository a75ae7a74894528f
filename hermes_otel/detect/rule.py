"""The contract that every rule meets. CONTRIBUTING.md has an example."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Protocol, TypeAlias

from msgspec import Struct

from hermes_otel.detect.claims.exchange import Exchange
from hermes_otel.detect.history import HomeHistory
from hermes_otel.detect.kind import Draft, Kind
from hermes_otel.detect.settings import DetectSettings, Limits
from hermes_otel.detect.tracker import FindingTracker
from hermes_otel.model.events import LogEvent
from hermes_otel.model.facts import Fact
from hermes_otel.model.moment import Moment, Place
from hermes_otel.model.saved import Migration
from hermes_otel.model.span import Span
from hermes_otel.model.status import HomeStatus
from hermes_otel.model.turn import Turn

LineHandler: TypeAlias = Callable[[LogEvent, Place | None], None]


class RuleContext(Struct):
    """What the rules of one profile share."""

    findings: FindingTracker
    settings: DetectSettings
    limits: Limits
    history: HomeHistory
    find_secrets: Callable[[str], list[str]]


class Rule(Protocol):
    """Subclass it, and subscribe to input by overriding `lines`, `examine` or an `on_` method."""

    name: ClassVar[str]  # its state is saved under this
    kinds: ClassVar[tuple[Kind, ...]]
    # Kinds of line, and tables, without which it would raise false alarms. While one of them
    # is in `history.changed`, it raises only what is `stated`.
    depends_on: ClassVar[tuple[type[LogEvent] | str, ...]] = ()
    # To remember things across restarts, annotate `state` with a subclass of `SavedState`.
    state: Any = None
    # Each takes the saved JSON of one version and returns that of the next, starting from 1.
    migrations: ClassVar[tuple[Migration, ...]] = ()

    findings: FindingTracker
    settings: DetectSettings
    limits: Limits
    history: HomeHistory
    find_secrets: Callable[[str], list[str]]

    def __init__(self, context: RuleContext) -> None:
        self.findings, self.history = context.findings, context.history
        self.settings, self.limits = context.settings, context.limits
        self.find_secrets = context.find_secrets

    @property
    def blind(self) -> bool:
        """The log cannot be trusted, so the absence of a line proves nothing."""
        return self.findings.has("source_blind", "logs")

    def lines(self) -> Mapping[str, LineHandler]:
        """What to call for each kind of log line."""
        return {}

    def on_turn(self, turn: Turn) -> None:
        """A turn has ended, or never will."""

    def examine(self, exchange: Exchange) -> Draft | None:
        """What is wrong with what was said and done in a turn that has ended.

        It is asked ahead of the input, so it must not use `findings` or `history`.
        """

    def on_span(self, span: Span) -> None:
        """A message, cron run, compression or connection has ended, or never will."""

    def on_fact(self, fact: Fact) -> None:
        """Hermes has recorded a delivery, a run of a job or a card, or a session's usage."""

    def on_clock(self, moment: Moment, status: HomeStatus) -> None:
        """All input so far has been read."""
