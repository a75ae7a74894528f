"""`hermes-otel test-alert`."""

import secrets
import time
from collections import Counter
from pathlib import Path

import click

from hermes_otel.cli import options
from hermes_otel.cli.stdout import reader_may_leave
from hermes_otel.hermes.layout import DEFAULT_PROFILE
from hermes_otel.model.errors import InputError, SidecarError
from hermes_otel.model.finding import Finding
from hermes_otel.notify.alert import Alert, gather
from hermes_otel.notify.channel import SendError
from hermes_otel.notify.formatter import Formatter
from hermes_otel.notify.targets import resolve
from hermes_otel.redact.gate import Gate
from hermes_otel.redact.redactor import Redactor
from hermes_otel.settings.load import load
from hermes_otel.settings.schema import Settings


@click.command(name="test-alert")
@options.notify
@options.instance
@options.config
def command(notify: tuple[str, ...], instance: str | None, config: Path | None) -> None:
    """Send a test alert to each notifier, whatever is muted. No sidecar need be running."""
    settings = load(config, {"notify.urls": notify, "instance": instance})
    targets = resolve(settings.notify, settings.capture)
    if not targets:
        raise InputError("no notifier is set. Give --notify URL, or set notify.urls.")
    message = [_alert(settings)]
    formatter = Formatter.of(settings.notify, page_url=None, home_arguments={})
    failures = 0
    for target in targets:
        try:
            target.channel.send(message, formatter)
            with reader_may_leave():
                click.echo(f"{target.name}: accepted")
        except SendError as error:
            click.echo(f"{target.name}: {error}", err=True)
            failures += 1
    if failures:
        raise SidecarError(f"{failures} of {len(targets)} notifiers did not take the test alert.")


def _alert(settings: Settings) -> Alert:
    finding = Finding(
        id=secrets.token_hex(8),  # new each time, or a receiver would take it for a repeat
        kind="test_alert",
        severity="alert",
        layer="environment",
        ts=time.time(),
        instance=settings.instance,
        profile=DEFAULT_PROFILE,
        summary="This is a test. Nothing is wrong.",
        evidence=["sent by: hermes-otel test-alert"],
        next_step="Nothing. Real alerts will arrive here in the same way.",
    )
    gate = Gate(Redactor(settings.redact), "metadata", Counter())
    return gather([gate.finding(finding)], {})
