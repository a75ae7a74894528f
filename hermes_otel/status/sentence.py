"""The status in a sentence: the worst thing, and what was wrong and has cleared."""

from collections.abc import Sequence

from hermes_otel.hermes.layout import DEFAULT_PROFILE
from hermes_otel.incidents.incident import Incident
from hermes_otel.model.check import Check, CheckType

_CALLED: dict[CheckType, str] = {
    "source": "The sidecar",
    "gateway": "The gateway",
    "storage": "Hermes' storage",
    "platform": "{title}",
    "provider": "The model {name}",
    "job": "The job '{name}'",
    "tasks": "The task queue",
    "mcp": "The MCP server '{name}'",
}
_WAS = {
    "gateway_down": "The gateway was down",
    "platform_down": "{title} was down",
    "mcp_down": "The MCP server '{name}' was down",
    "cron_failed": "The job '{name}' was failing",
    "cron_missed": "The job '{name}' was overdue",
    "cron_undelivered": "The output of the job '{name}' went undelivered",
    "provider_failure": "The model {name} was failing",
    "source_blind": "The sidecar could not see Hermes",
    "disk_full": "Hermes could not write",
    "gateway_degraded": "The gateway was degraded",
    "cache_collapse": "The prompt cache of {name} was not hitting",
    "latency_regression": "{title} was slow",
    "tool_broken": "The tool {name} was broken",
}
_DEALT_WITH = ("acknowledged", "resolved", "false_alarm", "ignored")


def is_dealt_with(check: Check) -> bool:
    return check.incident_state in _DEALT_WITH


def is_in_doubt(check: Check) -> bool:
    """A job that has yet to run for the first time is no cause for doubt."""
    return check.state == "unknown" and (check.type != "job" or check.cause is not None)


def sentence(checks: Sequence[Check], now: float) -> str:
    """`checks` are in the order of a status."""
    failing = sorted((one for one in checks if one.state == "failing"), key=is_dealt_with)
    if failing:
        others = len(failing) - 1
        more = f" {others} more {'checks are' if others > 1 else 'check is'} failing." * bool(
            others
        )
        return _failing(failing[0], now) + _whose(failing[0], checks) + "." + more
    unknown = list(filter(is_in_doubt, checks))
    for check in unknown:
        if check.type == "source":
            return check.summary.replace(". ", f"{_whose(check, checks)}. ", 1)
    for check in checks:
        if (check.type, check.state) == ("gateway", "stopped"):
            return f"The gateway has been stopped{_for(check, now)}{_whose(check, checks)}."
    if suspected := [check for check in checks if check.type == "agent"]:
        return suspected[0].summary + f" And {len(suspected) - 1} more open." * (len(suspected) > 1)
    if unknown:
        first, others = unknown[0], len(unknown) - 1
        name = _called(first).replace("The ", "the ", 1) + _whose(first, checks)
        more = f" and {others} more" * bool(others)
        return f"Nothing is failing, but the state of {name}{more} is not known."
    return "Everything is healthy." if checks else "Nothing is known of this instance and profile."


def cleared(incident: Incident) -> str:
    """Of an incident that has resolved."""
    lead = incident.lead
    name = (lead.job_name if lead.kind.startswith("cron_") else lead.subject) or ""
    form = _WAS.get(lead.kind, "")
    length = rough_duration((incident.resolved_ts or incident.last_ts) - incident.opened_ts)
    if not form or ("{" in form and not name):
        return f"For {length}: {lead.summary}"
    return f"{form.format(name=name, title=_title(name))} for {length}."


def rough_duration(seconds: float) -> str:
    for limit, unit_s, unit in ((90, 1, "s"), (5400, 60, "min"), (172_800, 3600, "h")):
        if seconds < limit:
            return f"{max(1, round(seconds / unit_s))} {unit}"
    return f"{round(seconds / 86_400)} days"


def _failing(check: Check, now: float) -> str:
    if check.type in ("source", "agent"):
        return check.summary.removesuffix(".")
    down = check.cause in (None, "gateway_down", "platform_down", "mcp_down")
    word = "down" if down and check.type in ("gateway", "platform", "mcp") else "failing"
    length = _for(check, now)
    return f"{_called(check)} {'has been' if length else 'is'} {word}{length}"


def _called(check: Check) -> str:
    return _CALLED[check.type].format(name=check.name, title=_title(check.name))


def _title(platform: str) -> str:
    return platform[:1].upper() + platform[1:]


def _for(check: Check, now: float) -> str:
    lasted_s = now - (check.since_ts or now)
    return f" for {rough_duration(lasted_s)}" if lasted_s >= 1 else ""


def _whose(check: Check, checks: Sequence[Check]) -> str:
    names = [check.instance] if any(one.instance != check.instance for one in checks) else []
    names += [] if check.profile == DEFAULT_PROFILE else [f"profile {check.profile}"]
    return f" ({', '.join(names)})" if names else ""
