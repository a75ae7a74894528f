"""The alert rules."""

from dashboards.source import promql
from dashboards.source.promql import ALERT, CHECK, MODEL, PROFILE, REASON, TOOL, Window
from dashboards.source.rule import Rule
from hermes_otel.export.metrics import catalogue as m
from hermes_otel.model.check import CHECK_STATES

FINDINGS = Window("", f"{PROFILE}, hermes_finding_kind")
CHECKS = Window("", f"{PROFILE}, {CHECK}")
TOOLS = Window("[15m]", f"{PROFILE}, {TOOL}")
MODELS = Window("[15m]", f"{PROFILE}, {MODEL}")
WAITS = Window("[30m]", f"{PROFILE}, {REASON}")


ALL = (
    # These two read gauges: a counter's very first finding would be invisible to increase().
    Rule(
        title="silent failure",
        severity="critical",
        value=FINDINGS.now("sum", m.RECENT_FINDINGS, ALERT),
        above=0,
        summary="{hermes_finding_kind} on {hermes_instance}, profile {hermes_profile}",
        advice="Run 'hermes-otel findings --since 1h' there for the evidence and the next step.",
    ),
    Rule(
        title="ongoing failure",
        severity="critical",
        value=FINDINGS.now("sum", m.OPEN_FINDINGS, ALERT),
        above=0,
        summary="{hermes_finding_kind} goes on at {hermes_instance}, profile {hermes_profile}",
        advice="Run 'hermes-otel findings' there for the evidence and the next step.",
    ),
    Rule(
        title="incident unattended",
        severity="warning",
        value=Window("", PROFILE).now("sum", m.OPEN_INCIDENTS, ALERT),
        above=0,
        lasting="30m",
        summary="Nobody has taken up an alert on {hermes_instance}, profile {hermes_profile}",
        advice="Run 'hermes-otel incidents' there. Acknowledging or resolving it ends this alert.",
    ),
    Rule(
        title="check failing",
        severity="warning",
        value=CHECKS.now("max", m.CHECK_STATE),
        above=CHECK_STATES.index("unknown"),
        lasting="5m",
        summary="The {hermes_check_type} {hermes_check_name} is failing on {hermes_instance}",
        advice="Run 'hermes-otel status' there for the reason.",
    ),
    Rule(
        title="status unknown",
        severity="warning",
        value=CHECKS.now("max", m.CHECK_STATE, promql.SOURCE),
        above=CHECK_STATES.index("stopped"),
        lasting="15m",
        summary="The sidecar cannot see the {hermes_check_name} of {hermes_instance}",
        advice="Failures there may go unnoticed. Run 'hermes-otel doctor' there.",
    ),
    Rule(
        title="tool failing",
        severity="warning",
        value=TOOLS.error_share(m.TOOL_CALLS, least=10),
        above=0.5,
        summary="Most {gen_ai_tool_name} calls fail on {hermes_instance}",
        advice="Run 'hermes-otel tree --since 30m' there to see the errors.",
    ),
    Rule(
        title="tool slow",
        severity="warning",
        value=f"({TOOLS.quantile(0.95, m.TOOL_DURATION)} > 5)"
        f" / {Window('[1d] offset 15m', TOOLS.by).quantile(0.95, m.TOOL_DURATION)}"
        f" and {TOOLS.total(m.TOOL_DURATION, part='_count')} >= 10",
        above=3,
        summary="{gen_ai_tool_name} is over three times slower than usual on {hermes_instance}",
        advice="Its p95 over 15 minutes is compared with the day before. Check what it talks to.",
    ),
    Rule(
        title="model failing",
        severity="warning",
        value=MODELS.error_share(m.MODEL_CALLS, least=5),
        above=0.5,
        summary="Most calls to {gen_ai_request_model} fail on {hermes_instance}",
        advice="Check the provider's status, the key and the quota.",
    ),
    Rule(
        title="long waits",
        severity="warning",
        value=f"{WAITS.total(m.WAIT_DURATION, part='_sum')}"
        f" / ({WAITS.total(m.WAIT_DURATION, part='_count')} >= 3)",
        above=120,
        summary="Waits ({hermes_wait_reason}) average over 2 minutes on {hermes_instance}",
        advice="Run 'hermes-otel tree --since 30m' there to see what is held up.",
    ),
    Rule(
        title="cache lost",
        severity="warning",
        value=f"1 - {Window('[1h]', MODELS.by).cached_share(least=500_000)}"
        f" and {Window('[1d] offset 1h', MODELS.by).cached_share()} > 0.5",
        above=0.9,
        summary="The prompt cache of {gen_ai_request_model} no longer hits on {hermes_instance}",
        advice="Input now costs its full price. Check what changed in the prompt or the provider.",
    ),
    Rule(
        title="sidecar quiet",
        severity="critical",
        value=promql.SILENCE,
        above=promql.QUIET_S,
        lasting="2m",
        or_absent=True,
        summary="No sign of life from the sidecar {hermes_instance}",
        advice="Nothing is watching that Hermes. Check the sidecar, its host and the network.",
    ),
    Rule(
        title="sidecar paused",
        severity="critical",
        value="max by (hermes_instance) (hermes_sidecar_paused)",
        above=0,
        lasting="2m",
        summary="The sidecar {hermes_instance} has stopped reading",
        advice="Its log says why. Most often the disk that holds its state folder is full.",
    ),
    Rule(
        title="sidecar behind",
        severity="warning",
        value="max by (hermes_instance) (hermes_sidecar_source_lag_seconds)"
        " * (1 - max by (hermes_instance) (hermes_sidecar_catching_up))",
        above=300,
        lasting="10m",
        summary="The sidecar {hermes_instance} reads more than 5 minutes late",
        advice="Its alerts come late too. Check its CPU limit and the disk.",
    ),
    Rule(
        title="delivery failing",
        severity="warning",
        value="max by (hermes_instance, hermes_destination) (hermes_sidecar_destination_failing)",
        above=0,
        lasting="10m",
        summary="The sidecar {hermes_instance} cannot deliver to {hermes_destination}",
        advice="The data is held until retention drops it. The sidecar's log says what to fix.",
    ),
)
