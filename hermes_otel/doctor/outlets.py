"""Each destination and notifier, tried without sending it data or telling anyone."""

from concurrent.futures import ThreadPoolExecutor

from hermes_otel.doctor.check import Check
from hermes_otel.export import check as export_check
from hermes_otel.export.destination import Destination
from hermes_otel.export.transport.reply import ExportOutcome
from hermes_otel.notify import check as notify_check
from hermes_otel.notify.apprise_service import AppriseService
from hermes_otel.notify.targets import Target


def check_destinations(destinations: list[Destination]) -> list[Check]:
    none = "none is set, so spans stay here; --otlp-endpoint adds one"
    with ThreadPoolExecutor() as pool:
        return list(pool.map(_destination, destinations)) or [Check("destination", "ok", none)]


def check_notifiers(targets: list[Target]) -> list[Check]:
    none = "none is set, so nobody is alerted; --notify adds one"
    with ThreadPoolExecutor() as pool:
        return list(pool.map(_notifier, targets)) or [Check("notifier", "ok", none)]


def _destination(destination: Destination) -> Check:
    reply, name = export_check.check(destination), destination.name
    if reply.outcome is ExportOutcome.REFUSED:
        remedy = "Some receivers refuse any request without records. `run --once` tries real data."
        return Check("destination", "warn", f"{name}: {reply.problem.partition('. ')[0]}", remedy)
    if reply.outcome is not ExportOutcome.ACCEPTED:
        return Check.failed("destination", f"{name}: {reply.problem}")
    origin = next(iter(destination.endpoints.values())).origin
    return Check("destination", "ok", f"{name}: {origin} accepted a request without records")


def _notifier(target: Target) -> Check:
    if problem := notify_check.check(target):
        return Check.failed("notifier", f"{target.name}: {problem}")
    proven = "its URL is valid" if isinstance(target.channel, AppriseService) else "it is reachable"
    return Check("notifier", "ok", f"{target.name}: {proven}; test-alert sends it a message")
