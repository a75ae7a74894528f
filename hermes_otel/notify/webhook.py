"""A JSON POST that holds the findings."""

import hashlib

import msgspec

from hermes_otel.model.finding import Finding
from hermes_otel.model.span import SCHEMA
from hermes_otel.notify.alert import Alert
from hermes_otel.notify.formatter import Formatter
from hermes_otel.notify.receiver import HttpReceiver
from hermes_otel.status.digest import Digest


class Webhook:
    tracks_alerts = False

    def __init__(self, receiver: HttpReceiver) -> None:
        self._receiver = receiver

    def send(self, message: list[Alert], formatter: Formatter) -> None:
        title = formatter.title(message)
        states = sorted(f"{i.head.id} {i.severity} {i.resolved}" for i in message)
        payload = {
            "schema": SCHEMA,
            "id": hashlib.sha256("\n".join(states).encode()).hexdigest()[:32],
            "status": "resolved" if all(alert.resolved for alert in message) else "firing",
            "severity": message[0].severity,
            "instance": message[0].head.instance,
            "title": title,
            "text": f"{title}\n{formatter.body(message)}",
            "link": formatter.link(message),
            "findings": [_public(one, formatter) for alert in message for one in alert.findings],
            "undone": [_public(one, formatter) for alert in message for one in alert.undone],
        }
        self._receiver.post(msgspec.json.encode(payload))

    def send_digest(self, digest: Digest, formatter: Formatter) -> None:
        title, key = formatter.digest_title(digest), f"{digest.instance} {digest.until_ts}"
        payload = {
            "schema": SCHEMA,
            "id": hashlib.sha256(key.encode()).hexdigest()[:32],
            "status": "digest",
            "severity": "notice",
            "instance": digest.instance,
            "title": title,
            "text": f"{title}\n{formatter.digest_body(digest)}",
            "link": formatter.digest_link(digest),
            "findings": [],
            "undone": [],
            "digest": digest.public(),
        }
        self._receiver.post(msgspec.json.encode(payload))

    def probe(self) -> None:
        self._receiver.connect()


def _public(finding: Finding, formatter: Formatter) -> dict[str, object]:
    advice, command = formatter.next_step(finding)
    next_step = f"{advice} Details: `{command}`." if command else advice
    return {**finding.public(), "next_step": next_step, "link": formatter.link_to(finding)}
