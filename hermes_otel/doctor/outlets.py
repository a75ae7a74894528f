"""Each destination and notifier, tried without sending it data or telling anyone."""

from concurrent.futures import ThreadPoolExecutor

from hermes_otel.doctor.check import SetupCheck
from hermes_otel.export import check as export_check
from hermes_otel.export.destination import Destination
from hermes_otel.export.transport.reply import ExportOutcome
from hermes_otel.notify import check as notify_check
from hermes_otel.notify.apprise_service import AppriseService
from hermes_otel.notify.targets import Target


def check_destinations(destinations: list[Destination]) -> list[SetupCheck]:
    none = "none is set, so spans stay here; --otlp-endpoint adds one"
    with ThreadPoolExecutor() as pool:
        return list(pool.map(_destination, destinations)) or [SetupCheck("destination", "ok", none)]


def check_notifiers(targets: list[Target]) -> list[SetupCheck]:
    none = "none is set, so nobody is alerted; --notify adds one"
    with ThreadPoolExecutor() as pool:
        return list(pool.map(_notifier, targets)) or [SetupCheck("notifier", "ok", none)]


def _destination(destination: Destination) -> SetupCheck:
    reply, name = export_check.check(destination), destination.name
    if reply.outcome is ExportOutcome.REFUSED:
        remedy = "Some receivers refuse any request without records. `run --once` tries real data."
        return SetupCheck(
            "destination", "warn", f"{name}: {reply.problem.partition('. ')[0]}", remedy
        )
    if reply.outcome is not ExportOutcome.ACCEPTED:
        return SetupCheck.failed("destination", f"{name}: {reply.problem}")
    origin = next(iter(destination.endpoints.values())).origin
    return SetupCheck("destination", "ok", f"{name}: {origin} accepted a request without records")


def _notifier(target: Target) -> SetupCheck:
    if problem := notify_check.check(target):
        return SetupCheck.failed("notifier", f"{target.name}: {problem}")
    proven = "its URL is valid" if isinstance(target.channel, AppriseService) else "it is reachable"
    return SetupCheck("notifier", "ok", f"{target.name}: {proven}; test-alert sends it a message")
