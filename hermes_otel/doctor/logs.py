"""Whether Hermes' logs have the lines that spans are made from, and when they were written."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from pathlib import Path

import yaml
from msgspec.structs import replace

from hermes_otel.detect.rules.source_blind import UPGRADE
from hermes_otel.doctor.check import SetupCheck, UnknownShape
from hermes_otel.doctor.tail import Tail
from hermes_otel.feed.zone import Zone, ZoneState
from hermes_otel.hermes.drift import resembles, shape_of
from hermes_otel.hermes.lines.gateway import HttpAccess
from hermes_otel.hermes.lines.models import LlmCall
from hermes_otel.hermes.lines.turns import TurnEnd, TurnStart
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
_MOST_SHAPES = 40


def check_logs(tail: Tail, home: Path | None, changes: list[str]) -> Iterator[SetupCheck]:
    """`changes` is what `source_blind` has found in a new form."""
    yield _files(tail)
    yield _level(tail.events, _configured_level(home / "config.yaml") if home else None)
    if tail.events:
        yield replace(
            _understood(tail.events, changes), unknown_shapes=_unknown_shapes(tail.events)
        )


def check_zone(tail: Tail, given: tzinfo | None, db: HermesDb | None) -> SetupCheck:
    """As of the last line. It shifts the tail's times, so it comes after the other checks."""
    last = tail.events[-1].ts
    offset, evidence = _inferred_offset(tail, db)
    local = datetime.fromtimestamp(last, UTC).replace(tzinfo=given)
    assumed = round(last - local.timestamp())
    if given is not None and offset not in (None, assumed):
        found = f"{given} was given, but {evidence} shows {_named(offset or 0)}"
        return SetupCheck(
            "zone", "fail", found, "Leave out --tz, or give the zone that Hermes runs in."
        )
    if given is not None:
        return SetupCheck("zone", "ok", f"{given}, as given")
    if offset is not None:
        return SetupCheck("zone", "ok", f"{_named(offset)}, inferred from {evidence}")
    found = f"nothing shows it yet, so this machine's is assumed: {_named(assumed)}"
    return SetupCheck("zone", "warn", found, "If Hermes runs in another, as in Docker, give --tz.")


def _files(tail: Tail) -> SetupCheck:
    if tail.problem:
        return SetupCheck.failed("logs", tail.problem)
    if not tail.events:
        remedy = "Have a chat with Hermes, or mount its logs/ folder too."
        return SetupCheck(
            "logs", "warn", "agent.log has no records, so nothing is measured", remedy
        )
    last = tail.events[-1]
    for name, end in tail.other_ends.items():
        if end - last.ts > _BEHIND_S:  # every record goes to agent.log as well
            found = f"agent.log stopped at {last.stamp[:16]}, while {name} went on"
            remedy = "Restart Hermes. Check the owner of logs/ and the free space."
            return SetupCheck("logs", "fail", found, remedy)
    files = "1 file" if tail.files == 1 else f"{tail.files} files"
    return SetupCheck("logs", "ok", f"{files}; agent.log ends at {last.stamp[:16]}")


def _level(events: list[LogEvent], configured: str | None) -> SetupCheck:
    if configured in _TOO_HIGH:
        found = f"{configured} in config.yaml, which leaves out every duration"
        return SetupCheck("log level", "fail", found, _LOWER_LEVEL)
    if events and not any(event.level == "INFO" for event in events):
        return SetupCheck(
            "log level", "fail", "the end of agent.log has no INFO line", _LOWER_LEVEL
        )
    return SetupCheck("log level", "ok", configured or "INFO, Hermes' default")


def _configured_level(config: Path) -> str | None:
    with suppress(OSError, yaml.YAMLError, ValueError, KeyError, TypeError, RecursionError):
        level = str(yaml.safe_load(read_text(config))["logging"]["level"]).upper()
        return level if level in ("DEBUG", "INFO", *_TOO_HIGH) else None
    return None


def _understood(events: list[LogEvent], changes: list[str]) -> SetupCheck:
    # Nothing is made from DEBUG lines, which would swamp the share.
    events = [event for event in events if event.level != "DEBUG"] or events
    share = sum(bool(event.kind) or is_routine(event) for event in events) / len(events)
    found = f"{int(share * 100)}% of the last {len(events):,} records understood"
    if changes:
        return SetupCheck("lines", "fail", "; ".join((found, *changes)), UPGRADE)
    if not any(isinstance(event, TurnStart | LlmCall | TurnEnd) for event in events):
        remedy = "Have a chat with Hermes, and look again. 'hermes -z' and editors log no turns."
        return SetupCheck("lines", "warn", f"{found}, but none is from a turn", remedy)
    if share < _FEW_UNDERSTOOD:
        return SetupCheck("lines", "warn", found, f"Turns are still read. {UPGRADE}")
    return SetupCheck("lines", "ok", found)


def _unknown_shapes(events: list[LogEvent]) -> list[UnknownShape]:
    """Those that look like a known line first, then the commonest."""
    unknown = (e for e in events if not (e.kind or e.level == "DEBUG" or is_routine(e)))
    counts = Counter(
        (
            shape_of(event.message),
            event.logger,
            event.level,
            (resembles(event) or event).kind or None,
        )
        for event in unknown
    )
    shapes = [UnknownShape(*key, count) for key, count in counts.most_common()]
    return sorted(shapes, key=lambda shape: shape.resembles is None)[:_MOST_SHAPES]


def _inferred_offset(tail: Tail, db: HermesDb | None) -> tuple[int | None, str]:
    events = tail.events[-_ZONE_EVENTS:]
    requests: list[LogEvent] = [event for event in events if isinstance(event, HttpAccess)]
    others = [event for event in events if not isinstance(event, HttpAccess)]
    for evidence, anchors, rows, written_ts in (
        ("the database", others, db, None),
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
