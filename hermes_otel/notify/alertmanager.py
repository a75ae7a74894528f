"""Prometheus Alertmanager's API v2: one alert for each incident."""

import time
from datetime import UTC, datetime

import msgspec

from hermes_otel.model.finding import Severity
from hermes_otel.notify.alert import Alert
from hermes_otel.notify.channel import SendError
from hermes_otel.notify.formatter import Formatter
from hermes_otel.notify.inert import inert
from hermes_otel.notify.receiver import HttpReceiver
from hermes_otel.status.digest import Digest

# An alert ends by itself this long after it was last sent. That is more than the usual
# `group_interval` and less than `repeat_interval`, so an event notifies once. It also lets the
# sidecar restart without an open condition seeming to clear.
LIFETIME_S = 3600


class Alertmanager:
    tracks_alerts = True

    def __init__(self, receiver: HttpReceiver) -> None:
        self._receiver = receiver

    def send(self, message: list[Alert], formatter: Formatter) -> None:
        now = time.time()
        entries = []
        for alert in message:
            if alert.told_as not in (None, alert.severity):
                # Labels are an alert's identity, so a new severity is a new alert.
                entries.append(_entry(alert, alert.told_as, now, now, formatter))
            # One that has come and gone untold is an event: sent as ended, it would reach nobody.
            ended = alert.resolved and alert.told_as is not None
            ends_ts = now if ended else now + LIFETIME_S
            entries.append(_entry(alert, alert.severity, now, ends_ts, formatter))
        self._receiver.post(msgspec.json.encode(entries), "/api/v2/alerts")

    def send_digest(self, digest: Digest, formatter: Formatter) -> None:
        now = time.time()
        labels = {"alertname": "digest", "service": "hermes", "severity": "notice"}
        entry = {
            "labels": {**labels, "instance": digest.instance},
            "annotations": {
                "summary": formatter.digest_title(digest),
                "description": formatter.digest_body(digest),
            },
            "startsAt": _rfc3339(now),
            "endsAt": _rfc3339(now + LIFETIME_S),
        }
        self._receiver.post(msgspec.json.encode([entry]), "/api/v2/alerts")

    def probe(self) -> None:
        if b'"versionInfo"' not in self._receiver.get("/api/v2/status"):
            raise SendError("it does not answer like Alertmanager. Check the URL.")


def _entry(
    alert: Alert, severity: Severity | None, now: float, ends_ts: float, formatter: Formatter
) -> dict[str, object]:
    head = alert.head
    labels = {
        "alertname": head.kind,
        "service": "hermes",
        "instance": head.instance,
        "profile": head.profile,
        "severity": severity,
        "finding_id": head.id,
        # Alertmanager's default templates put labels in a message as they are.
        "subject": inert(head.subject or "", 80),
        "job_id": inert(head.job_id or "", 80),
    }
    entry: dict[str, object] = {
        "labels": {name: value for name, value in labels.items() if value},
        "annotations": {
            "summary": formatter.title([alert]),
            "description": formatter.body([alert]),
            "layer": alert.cause.layer,
            "incident_id": head.incident_id or "",
        },
        "startsAt": _rfc3339(min(max(head.ts, 0), now)),
        "endsAt": _rfc3339(ends_ts),
    }
    if link := formatter.link([alert]):
        entry["generatorURL"] = link
    return entry


def _rfc3339(ts: float) -> str:
    return datetime.fromtimestamp(ts, UTC).isoformat(timespec="milliseconds")
