"""A digest as a person reads it on a phone: short lines, and what needs them first."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import TypeAlias

from hermes_otel.hermes.layout import DEFAULT_PROFILE
from hermes_otel.incidents.incident import Incident
from hermes_otel.model.check import Check, CheckState
from hermes_otel.model.durations import format_duration
from hermes_otel.status.digest import Digest, SlowestEntry
from hermes_otel.status.sentence import cleared, is_in_doubt
from hermes_otel.views.numbers import compact, local_time, money, plural

# Makes one line harmless for its reader, and no longer than a limit.
Clean: TypeAlias = Callable[[str, int], str]

MOST_LISTED = 5
_LONGEST_LINE = 140
_STATES: dict[CheckState, str] = {"ok": "healthy", "unknown": "state unknown"}


def title(digest: Digest, clean: Clean) -> str:
    state, alerts = digest.status.state, digest.figures.alerts
    had = f", {plural(alerts, 'incident')}" * bool(alerts)
    doubtful = state == "ok" and digest.status.suspects_a_fault
    word = "needs a look" if doubtful else _STATES.get(state, state)
    return f"Digest for {clean(digest.instance, 60)}: {word}{had}"


def body(digest: Digest, clean: Clean, most: int = MOST_LISTED) -> str:
    """`most` is the length of each list."""

    def section(heading: str, items: Iterable[str] = ()) -> str:
        counted = Counter(clean(item, _LONGEST_LINE) for item in items)
        lines = [text + f" (×{count})" * (count > 1) for text, count in counted.items()]
        more = [f"and {len(lines) - most} more"] if 0 < most < len(lines) else []
        return "\n• ".join([heading, *lines[:most], *more])

    now, before = digest.figures, digest.previous
    troubled = (one for one in digest.troubled if one.state == "failing" or is_in_doubt(one))
    sections = [
        section(
            f"Now: {clean(digest.status.summary, 200)}",
            map(_check, troubled),
        ),
        section(
            f"Incidents: {now.alerts or 'none'}{_was(before.alerts if before else None)}",
            map(_incident, digest.incidents),
        ),
    ]
    if now.suspects:
        heading = f"Suspects: {now.suspects}{_was(before.suspects if before else None)}"
        sections.append(section(heading, map(_incident, digest.suspects)))
    if now.job_runs:
        failing = (job for job in digest.jobs if job.failed)
        sections.append(
            section(
                f"Jobs: {plural(now.job_runs, 'run')}, {now.failed_job_runs or 'none'} failed",
                (f"{job.name}: {job.failed:,} of {job.runs:,} failed" for job in failing),
            )
        )
    sections.append("\n".join(_usage(digest)))
    if digest.slowest and most:
        sections.append(section("Slowest (p95)", map(_slow, digest.slowest)))
    return "\n\n".join([*sections, _period(digest)])


def _check(check: Check) -> str:
    whose = f" (profile {check.profile})" * (check.profile != DEFAULT_PROFILE)
    name = check.name if check.type != "source" else "sidecar"
    return f"{name}{whose}: {check.summary}"


def _incident(incident: Incident) -> str:
    lead = incident.lead
    whose = f" (profile {lead.profile})" * (lead.profile != DEFAULT_PROFILE)
    if incident.state == "resolved" and incident.verdict_ts is None:
        return f"Cleared{whose}: {cleared(incident)}"
    repeats = f" ({incident.count:,} findings)" * (incident.count > 1)
    return f"{incident.state.capitalize()}{whose}: {lead.summary}{repeats}"


def _usage(digest: Digest) -> Iterable[str]:
    now, before = digest.figures, digest.previous
    failed = f", {now.failed_turns:,} failed" * bool(now.failed_turns)
    yield f"Turns: {now.turns:,}{_change(now.turns, before.turns if before else None)}{failed}"
    if now.tokens is not None:
        change = _change(now.tokens, before.tokens if before else None)
        yield f"Tokens: {compact(now.tokens)}{change}"
    if now.cost_usd is not None:
        cost = "at least " * bool(now.unpriced_tokens) + money(now.cost_usd)
        yield f"Cost: {cost}{_change(now.cost_usd, before.cost_usd if before else None)}"
    elif now.turns:
        yield "Cost: not known"


def _slow(one: SlowestEntry) -> str:
    what = "Wait for a reply" if one.kind == "reply" else f"{one.kind.capitalize()} {one.name}"
    length = format_duration(one.p95_ms / 1000)
    return f"{what}: {length}{_change(one.p95_ms, one.previous_p95_ms)}"


def _was(before: int | None) -> str:
    return "" if before is None else f" (before: {before or 'none'})"


def _change(now: float, before: float | None) -> str:
    if before is None:
        return ""
    if not before:
        return " (before: none)" * bool(now)
    if now >= 3 * before:
        return f" ({now / before:.0f}× as much)"
    percent = round(100 * (now / before - 1))
    return f" ({percent:+}%)" if percent else " (no change)"


def _period(digest: Digest) -> str:
    until = local_time(digest.until_ts, "%a %d %b %H:%M %Z")
    if not digest.since_ts:
        return f"All up to {until}."
    span = f"{local_time(digest.since_ts, '%a %d %b %H:%M')} to {until}."
    if digest.previous is None:
        return f"{span} Nothing is known of the period before."
    partly = ", in which the records begin" * digest.previous_is_partial
    return f"{span} Changes are from the period before{partly}."
