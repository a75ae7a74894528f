"""Whether Hermes' logs have the lines that spans are made from, and when they were written."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from pathlib import Path

import yaml

from hermes_otel.doctor.check import Check
from hermes_otel.doctor.tail import Tail
from hermes_otel.feed.zone import Zone, ZoneState
from hermes_otel.hermes.drift import resembles
from hermes_otel.hermes.logs import is_routine
from hermes_otel.hermes.state_db import HermesDb
from hermes_otel.model.events import LogEvent
from hermes_otel.sources.database import DatabaseError
from hermes_otel.sources.decoding import read_text

_BEHIND_S = 120
_FEW_UNDERSTOOD = 0.5
_ZONE_EVENTS = 2000
_TOO_HIGH = ("WARN", "WARNING", "ERROR", "CRITICAL", "FATAL")
_LOWER_LEVEL = "Set logging.level to INFO in Hermes' config.yaml and restart Hermes."
_UPGRADE = "Upgrade hermes-otel-sidecar. If this stays, report it with the version of Hermes."


def check_logs(tail: Tail, home: Path) -> Iterator[Check]:
    yield _files(tail)
    yield _level(tail.events, _configured_level(home / "config.yaml"))
    if tail.events:
        yield _understood(tail.events)


def check_zone(tail: Tail, given: tzinfo | None, archive: HermesDb | None) -> Check:
    """As of the last line. It shifts the tail's times, so it comes after the other checks."""
    last = tail.events[-1].ts
    offset, evidence = _inferred_offset(tail, archive)
    local = datetime.fromtimestamp(last, UTC).replace(tzinfo=given)
    assumed = round(last - local.timestamp())
    if given is not None and offset not in (None, assumed):
        found = f"{given} was given, but {evidence} shows {_named(offset or 0)}"
        return Check("zone", "fail", found, "Leave out --tz, or give the zone that Hermes runs in.")
    if given is not None:
        return Check("zone", "ok", f"{given}, as given")
    if offset is not None:
        return Check("zone", "ok", f"{_named(offset)}, inferred from {evidence}")
    found = f"nothing shows it yet, so this machine's is assumed: {_named(assumed)}"
    return Check("zone", "warn", found, "If Hermes runs in another, as in Docker, give --tz.")


def _files(tail: Tail) -> Check:
    if tail.problem:
        return Check.failed("logs", tail.problem)
    if not tail.events:
        remedy = "Have a chat with Hermes, or mount its logs/ folder too."
        return Check("logs", "warn", "agent.log has no records, so nothing is measured", remedy)
    last = tail.events[-1]
    for name, end in tail.other_ends.items():
        if end - last.ts > _BEHIND_S:  # every record goes to agent.log as well
            found = f"agent.log stopped at {last.stamp[:16]}, while {name} went on"
            remedy = "Restart Hermes. Check the owner of logs/ and the free space."
            return Check("logs", "fail", found, remedy)
    files = "1 file" if tail.files == 1 else f"{tail.files} files"
    return Check("logs", "ok", f"{files}; agent.log ends at {last.stamp[:16]}")


def _level(events: list[LogEvent], configured: str | None) -> Check:
    if configured in _TOO_HIGH:
        found = f"{configured} in config.yaml, which leaves out every duration"
        return Check("log level", "fail", found, _LOWER_LEVEL)
    if events and not any(event.level == "INFO" for event in events):
        return Check("log level", "fail", "the end of agent.log has no INFO line", _LOWER_LEVEL)
    return Check("log level", "ok", configured or "INFO, Hermes' default")


def _configured_level(config: Path) -> str | None:
    with suppress(OSError, yaml.YAMLError, ValueError, KeyError, TypeError, RecursionError):
        level = str(yaml.safe_load(read_text(config))["logging"]["level"]).upper()
        return level if level in ("DEBUG", "INFO", *_TOO_HIGH) else None
    return None


def _understood(events: list[LogEvent]) -> Check:
    # Nothing is made from DEBUG lines, which would swamp the share.
    events = [event for event in events if event.level != "DEBUG"] or events
    share = sum(bool(event.kind) or is_routine(event) for event in events) / len(events)
    found = f"{int(share * 100)}% of the last {len(events):,} records understood"
    # Only the latest line of each kind counts: an earlier one may just have been torn.
    known = {
        (resembles(event) or event).kind if not event.kind else event.kind: bool(event.kind)
        for event in events
    }
    if changed := sorted(kind for kind, listed in known.items() if kind and not listed):
        return Check("lines", "fail", f"{found}; in a new form: {', '.join(changed)}", _UPGRADE)
    if known.keys().isdisjoint(("turn_start", "llm_call", "turn_end")):
        remedy = "Have a chat with Hermes, and look again. 'hermes -z' and editors log no turns."
        return Check("lines", "warn", f"{found}, but none is from a turn", remedy)
    if share < _FEW_UNDERSTOOD:
        return Check("lines", "warn", found, f"Turns are still read. {_UPGRADE}")
    return Check("lines", "ok", found)


def _inferred_offset(tail: Tail, archive: HermesDb | None) -> tuple[int | None, str]:
    events = tail.events[-_ZONE_EVENTS:]
    requests = [event for event in events if event.kind == "http_access"]
    others = [event for event in events if event.kind != "http_access"]
    for evidence, anchors, rows, written_ts in (
        ("the database", others, archive, None),
        ("the API server's lines", requests, None, None),
        ("when agent.log was written", events[-1:], None, tail.written_ts),
    ):
        zone = Zone(None, ZoneState())
        with suppress(DatabaseError):
            zone.learn(anchors, rows, written_ts)
            if zone.settled:
                zone.apply(anchors, rows, written_ts)  # the clocks may have changed since
                return zone.state.offset, evidence
    return None, ""


def _named(offset: int) -> str:
    return str(timezone(timedelta(seconds=offset)))
