"""What the findings that have not cleared say of the checks."""

from collections.abc import Sequence

from msgspec.structs import replace

from hermes_otel.incidents import successes
from hermes_otel.incidents.incident import CURRENT_S, Incident
from hermes_otel.model.check import Check, CheckState, CheckType
from hermes_otel.model.finding import Finding

_TYPES: dict[str, CheckType] = {
    "source_blind": "source",
    "gateway_down": "gateway",
    "gateway_degraded": "gateway",
    "disk_full": "storage",
    "transcript_lost": "storage",
    "platform_down": "platform",
    "provider_failure": "provider",
    "model_fallback": "provider",
    "task_failed": "tasks",
    "task_stuck": "tasks",
    "mcp_down": "mcp",
}
_ONLY_ONE: dict[CheckType, str] = {
    "source": "home",
    "gateway": "gateway",
    "storage": "state.db",
    "tasks": "kanban",
}
_CERTAIN = ("gateway_down", "platform_down", "mcp_down")  # only their urgency is ever in doubt
_WITHDRAWN = ("resolved", "false_alarm")
_SLACK_S = 1.0


def with_troubles(
    checks: list[Check], troubles: Sequence[tuple[Finding, Incident]], now: float
) -> list[Check]:
    """`troubles` are oldest first. A check is given the gravest, and of those the oldest."""
    checks = list(checks)
    owners = {(check.instance, check.profile) for check in checks}
    for finding, incident in sorted(troubles, key=lambda one: _state(one[0]) != "failing"):
        about = _about(finding, owners)
        if about is None or (about.instance, about.profile) not in owners:
            continue
        if about.type == "agent" and incident.state in _WITHDRAWN and incident.verdict_ts:
            continue  # nothing but the finding speaks for such a check
        places = [index for index, check in enumerate(checks) if _is_same(check, about)]
        # A job that is not listed has been deleted, and a model that is not has gone out of use.
        recent = about.type == "provider" and now - finding.ts < CURRENT_S
        if not places and about.type != "job" and (finding.condition or recent):
            places, checks = [len(checks)], [*checks, about]
        for index in places:
            checks[index] = _troubled(checks[index], finding, incident)
    return checks


def _about(finding: Finding, owners: set[tuple[str, str]]) -> Check | None:
    """The check that a finding bears on, as if nothing else were known of it."""
    kind, profile = _TYPES.get(finding.kind), finding.profile
    awaited = successes.awaited_by(finding) or ""
    if awaited.startswith(("job ", "output ")) or finding.kind == "cron_missed":
        kind = "job" if finding.job_id or finding.job_name else "gateway"  # or its scheduler
    if kind is None and finding.condition:  # such as a broken tool, or a memory that is full
        kind = "agent"
    if kind is None or (finding.severity == "notice" and finding.kind not in _CERTAIN):
        return None
    name = _ONLY_ONE.get(kind) or (finding.job_name if kind == "job" else finding.subject) or ""
    if finding.kind == "model_fallback":  # its subject is the fallback, which works
        name = finding.model or ""
    if kind == "agent":
        name = f"{finding.kind} {name}".strip()
    other, _, platform = name.rpartition(":")
    if kind == "platform" and (finding.instance, other) in owners:  # another profile's bot
        profile, name = other, platform
    return Check(
        type=kind,
        name=name or kind,
        instance=finding.instance,
        profile=profile,
        state="unknown",
        summary=finding.summary,
        job_id=finding.job_id if kind == "job" else None,
    )


def _is_same(check: Check, about: Check) -> bool:
    if (check.type, check.instance, check.profile) != (about.type, about.instance, about.profile):
        return False
    if about.name == about.type == "provider":  # the failure named no model
        return True
    return check.job_id == about.job_id if about.job_id else check.name == about.name


def _state(finding: Finding) -> CheckState:
    return "failing" if finding.severity == "alert" or finding.kind in _CERTAIN else "unknown"


def _troubled(check: Check, finding: Finding, incident: Incident) -> Check:
    if check.incident_id is not None or _is_over(check, finding):
        return check
    linked = replace(check, cause=finding.kind, incident_id=incident.id)
    # An incident resolves with its cause, though a job that it spoiled has not run since.
    if incident.state != "resolved" or incident.verdict_ts is not None:
        linked = replace(linked, incident_state=incident.state)
    if check.state == "failing" and check.type == "job" and not finding.condition:
        return linked  # its runs say more than one finding does
    if linked.incident_state in _WITHDRAWN:
        return check if check.state == "ok" else linked
    if check.state == "failing" and _state(finding) != "failing":
        return linked
    since_ts = finding.ts
    if not finding.condition and check.state != "ok":
        since_ts = min(since_ts, check.since_ts or since_ts)
    return replace(linked, state=_state(finding), summary=finding.summary, since_ts=since_ts)


def _is_over(check: Check, finding: Finding) -> bool:
    if check.state == "stopped" or (check.state == "paused" and check.type == "job"):
        return check.type != "gateway" or finding.kind != "gateway_down"
    if finding.condition:
        return False
    if check.runs:
        last = check.runs[-1]
        return last.outcome == "ok" and finding.ts < (last.start_ts or last.end_ts - _SLACK_S)
    return finding.ts < (check.last_ok_ts or 0)
