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


class StatusReport(Struct, frozen=True):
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
    def suspects_a_fault(self) -> bool:
        """A check of the agent is only there while something seems wrong."""
        return any(check.type == "agent" for check in self.checks)

    @property
    def summary(self) -> str:
        return sentence(self.checks, self.ts)

    def of(self, instance: str | None, profile: str | None = None) -> "StatusReport":
        """None is any."""

        def wanted(one: Check) -> bool:
            return instance in (None, one.instance) and profile in (None, one.profile)

        return StatusReport(self.ts, [*filter(wanted, self.checks)])

    def public(self) -> dict[str, object]:
        """The documented JSON form."""
        return {
            "schema": SCHEMA,
            "ts": self.ts,
            "state": self.state,
            "summary": self.summary,
            "checks": public_checks(self.checks),
        }


def current_status(
    health: Health, incidents: Incidents, own_instance: str, now: float
) -> StatusReport:
    """From what the pipelines have observed, and the findings that have not cleared."""
    checks = list(profile_checks(health, own_instance, now))
    # Halfway through a backlog, an outage of last month has begun and not yet ended.
    troubles = list(incidents.uncleared()) if health.knows_present or not health.catching_up else []
    checks = with_troubles(checks, troubles, now)
    return StatusReport(now, sorted(checks, key=_order))


def public_checks(checks: Iterable[Check]) -> list[dict[str, object]]:
    return [msgspec.to_builtins(check) for check in checks]


def _order(check: Check) -> tuple[int, int, str, str, str]:
    rank = -CHECK_STATES.index(check.state), CHECK_TYPES.index(check.type)
    return *rank, check.instance, check.profile, check.name
