"""`hermes-otel findings`: list silent failures, keeping no state."""

import json
import os
import shutil
import sys
import textwrap
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path

import click
import msgspec

from hermes_otel.cli import options
from hermes_otel.cli.reading import read
from hermes_otel.cli.stdout import reader_may_leave
from hermes_otel.detect.tracker import details_hint
from hermes_otel.incidents.grouping import assign_incidents
from hermes_otel.model.durations import format_duration
from hermes_otel.model.errors import InputError
from hermes_otel.model.finding import SEVERITIES, Finding, Severity
from hermes_otel.settings.load import load
from hermes_otel.store.followed import homes_of
from hermes_otel.views.phrases import SEVERITY_COLOURS
from hermes_otel.views.terminal import printable

_HEADER = f"{'WHEN':<18}{'SEVERITY':<10}{'KIND':<22}LAYER"
_NARROWEST, _WIDEST = 40, 100
_QUOTE_LINES = 4


@click.command()
@options.path
@options.as_json
@click.option(
    "--fail-on",
    type=click.Choice(SEVERITIES),
    help="Exit 1 if a finding is at least this severe.",
)
@click.option(
    "--followed",
    metavar="INSTANCE",
    help="Read the homes that the sidecar of --state-dir follows as this instance.",
)
@options.state_dir
@options.workspaces
@options.session
@options.reading
def command(
    path: Path | None,
    as_json: bool,
    fail_on: Severity | None,
    followed: str | None,
    workspaces: tuple[str, ...],
    session: str | None,
    chat: str | None,
    since: str | None,
    now: float | None,
    config: Path | None,
    **flags: object,
) -> int:
    """List the silent failures in PATH, each beneath its cause.

    PATH is a Hermes home, a logs folder, a log file, a state.db or a transcript. Findings quote
    the conversation, redacted, unless --capture is 'metadata'.
    """
    settings = load(config, flags | {"detect.workspaces": workspaces}, default_capture="content")
    if followed is not None:
        if path or flags["homes"]:
            raise InputError("--followed chooses the homes itself. Leave out PATH and --home.")
        homes = tuple(homes_of(settings.state_path, followed))
        settings = msgspec.structs.replace(settings, homes=homes, instance=followed)
    chosen = {"session": session, "chat": chat}
    latest: dict[str, Finding] = {}
    unseen = [name for name, given in chosen.items() if given]
    for batch in read(
        path, settings, now=now, with_spans=bool(unseen), session=session, chat=chat, since=since
    ):
        latest |= {finding.id: finding for finding in batch.findings}
        unseen = [] if batch.spans or batch.findings else unseen
    if unseen:  # else a typo would pass for a clean bill of health
        period = " in that period" if since else ""
        raise InputError(
            f"nothing is known of that {' and '.join(unseen)}{period}. "
            f"'hermes-otel stats --by {unseen[0]}' lists them."
        )
    findings: list[Finding] = sorted(latest.values(), key=lambda one: one.ts)
    assign_incidents(findings)
    if settings.capture == "content":
        findings = [_without_hint(finding) for finding in findings]
    with reader_may_leave():
        if as_json:
            for finding in findings:
                sys.stdout.write(_json(finding) + "\n")
        else:
            _print_table(findings)
    failing = SEVERITIES[SEVERITIES.index(fail_on) :] if fail_on else ()
    return int(any(finding.severity in failing for finding in findings))


def _without_hint(finding: Finding) -> Finding:
    """The command that shows the details is this one."""
    next_step = finding.next_step.removesuffix(details_hint(finding.session_id))
    return msgspec.structs.replace(finding, next_step=next_step)


def _json(finding: Finding) -> str:
    return json.dumps(finding.public())  # ASCII, so that no control character gets through


def _print_table(findings: Sequence[Finding]) -> None:
    if not findings:
        click.echo("No findings.", err=True)
        return
    columns = shutil.get_terminal_size().columns if sys.stdout.isatty() else 80
    width = max(_NARROWEST, min(columns, _WIDEST))
    colour = False if os.environ.get("NO_COLOR") else None
    several_profiles = len({finding.profile for finding in findings}) > 1
    click.secho(_HEADER, bold=True, color=colour)
    for finding, is_consequence in _by_incident(findings):
        lines = _rows(finding, is_consequence, several_profiles, width)
        click.echo("\n".join(lines), color=colour)
    counts = Counter(finding.severity for finding in findings)
    tally = [f"{n} {name}{'s' * (n > 1)}" for name in SEVERITIES[::-1] if (n := counts[name])]
    click.echo(f"\n{', '.join(tally)}.")


def _by_incident(findings: Sequence[Finding]) -> Iterator[tuple[Finding, bool]]:
    shown = {finding.id for finding in findings}
    consequences: dict[str | None, list[Finding]] = {}
    for finding in findings:
        cause_id = finding.cause_id if finding.cause_id in shown else None
        consequences.setdefault(cause_id, []).append(finding)
    stack = consequences.pop(None, [])[::-1]
    while stack:
        finding = stack.pop()
        yield finding, finding.cause_id in shown
        stack += consequences.pop(finding.id, [])[::-1]


def _rows(finding: Finding, is_consequence: bool, name_profile: bool, width: int) -> Iterator[str]:
    when = "  with it" if is_consequence else f"{datetime.fromtimestamp(finding.ts):%Y-%m-%d %H:%M}"
    severity = click.style(f"{finding.severity:<10}", fg=SEVERITY_COLOURS[finding.severity])
    kind = click.style(f"{finding.kind:<22}", bold=True)
    heading = f"{when:<18}{severity}{kind}{finding.layer}"
    yield heading if is_consequence else f"\n{heading}"
    indent = "    " if is_consequence else "  "
    details = [("", finding.summary)]
    details += [("- ", line) for line in (*finding.evidence, *_state(finding))]
    details += [("> ", quote) for quote in finding.quotes]
    if name_profile:
        details.append(("Profile: ", finding.profile))
    if finding.session_id:
        details.append(("Session: ", finding.session_id))
    for label, text in (*details, ("Next: ", finding.next_step)):
        yield from _wrap(label, text, indent, width)


def _state(finding: Finding) -> Iterator[str]:
    if finding.resolved_ts is not None:
        yield f"resolved after {format_duration(finding.resolved_ts - finding.ts)}"
    elif finding.condition:
        yield "still going on"


def _wrap(label: str, text: str, indent: str, width: int) -> list[str]:
    text = printable(" ".join(text.split()))
    room = width - len(indent) - len(label)
    # Chinese and Japanese characters take two columns each.
    if any(unicodedata.east_asian_width(character) in "WF" for character in text):
        room //= 2
    lines = textwrap.wrap(
        text,
        room,
        break_on_hyphens=False,
        max_lines=_QUOTE_LINES if label == "> " else None,
        placeholder=" ...",
    )
    return [
        f"{indent}{' ' * len(label) if number else label}{line}"
        for number, line in enumerate(lines)
    ]
