"""A JSON POST that holds the findings."""

import hashlib

import msgspec

from hermes_otel.model.span import SCHEMA
from hermes_otel.notify.formatter import Formatter
from hermes_otel.notify.incident import Incident
from hermes_otel.notify.receiver import HttpReceiver


class Webhook:
    tracks_alerts = False

    def __init__(self, receiver: HttpReceiver) -> None:
        self._receiver = receiver

    def send(self, message: list[Incident], formatter: Formatter) -> None:
        title = formatter.title(message)
        states = sorted(f"{i.head.id} {i.severity} {i.resolved}" for i in message)
        payload = {
            "schema": SCHEMA,
            "id": hashlib.sha256("\n".join(states).encode()).hexdigest()[:32],
            "status": "resolved" if all(incident.resolved for incident in message) else "firing",
            "severity": message[0].severity,
            "instance": formatter.instance,
            "title": title,
            "text": f"{title}\n{formatter.body(message)}",
            "link": formatter.link(message),
            "findings": [
                {**finding.public(), "link": formatter.link_to(finding)}
                for incident in message
                for finding in incident.findings
            ],
        }
        self._receiver.post(msgspec.json.encode(payload))

    def probe(self) -> None:
        self._receiver.connect()
