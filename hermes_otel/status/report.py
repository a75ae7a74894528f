"""The status: every check, and what they come to."""

from collections.abc import Iterable

import msgspec
from msgspec import Struct

from hermes_otel.model.check import CHECK_STATES, CHECK_TYPES, Check, CheckState
from hermes_otel.model.health import Health
from hermes_otel.model.span import SCHEMA
from hermes_otel.status.sentence import sentence
from hermes_otel.status.sources import profile_checks
from hermes_otel.status.troubles import with_troubles
from hermes_otel.store.queries.incidents import Incidents


class Status(Struct, frozen=True):
    ts: float
    checks: list[Check]  # the worst first

    @property
    def state(self) -> CheckState:
        found = {(check.type, check.state) for check in self.checks}
        if any(state == "failing" for _, state in found):
            return "failing"
        if ("source", "unknown") in found or not found:
            return "unknown"
        return "stopped" if ("gateway", "stopped") in found else "ok"

    @property
    def failing(self) -> list[Check]:
        return [check for check in self.checks if check.state == "failing"]

    @property
    def summary(self) -> str:
        return sentence(self.checks, self.ts)

    def of(self, instance: str | None, profile: str | None = None) -> "Status":
        """None is any."""
        chosen = [
            check
            for check in self.checks
            if instance in (None, check.instance) and profile in (None, check.profile)
        ]
        return Status(self.ts, chosen)

    def public(self) -> dict[str, object]:
        """The documented JSON form."""
        return {
            "schema": SCHEMA,
            "ts": self.ts,
            "state": self.state,
            "summary": self.summary,
            "checks": public_checks(self.checks),
        }


def current_status(health: Health, incidents: Incidents, own_instance: str, now: float) -> Status:
    """From what the pipelines have observed, and the findings that have not cleared."""
    checks = list(profile_checks(health, own_instance, now))
    # Halfway through a backlog, an outage of last month has begun and not yet ended.
    if health.knows_present or not health.catching_up:
        checks = with_troubles(checks, list(incidents.uncleared()), now)
    return Status(now, sorted(checks, key=_order))


def public_checks(checks: Iterable[Check]) -> list[dict[str, object]]:
    return [msgspec.to_builtins(check) for check in checks]


def _order(check: Check) -> tuple[int, int, str, str, str]:
    rank = -CHECK_STATES.index(check.state), CHECK_TYPES.index(check.type)
    return *rank, check.instance, check.profile, check.name
