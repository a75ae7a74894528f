"""The Grafana dashboards: is the fleet well, where does the time go, and what does it cost."""

from dashboards.source import promql
from dashboards.source.grafana_panels import CHOSEN, Column, bars, dashboard, lines, number, table
from dashboards.source.promql import (
    ALERT,
    CHECK,
    FAILED,
    INPUT,
    INSTANCE,
    MODEL,
    OUTPUT,
    PROFILE,
    REASON,
    TOOL,
    Window,
)
from dashboards.source.remarks import ONLY_MEASURED, ONLY_PRICED, TURN_TIME, WITH_CACHED
from hermes_otel.export.metrics import catalogue as m
from hermes_otel.model.check import CHECK_STATES

STOPPED, UNKNOWN, FAILING = map(CHECK_STATES.index, ("stopped", "unknown", "failing"))
JOB, PLATFORM, KIND = "hermes_job_name", "hermes_platform", "hermes_finding_kind"
OWNER = {INSTANCE: "Instance", "hermes_profile": "Profile"}
USD, SHARE = "currencyUSD", "percentunit"


def whole(by: str = "") -> Window:
    """The dashboard's range, for one figure."""
    return Window("[$__range]", by, CHOSEN)


def step(by: str = "") -> Window:
    """One step of a chart, so that its bars add up to the whole."""
    return Window("[$__interval]", by, CHOSEN)


def counted(total: str) -> str:
    """increase() extrapolates, so its counts are not whole."""
    return f"round({total})"


def known(quantile: str) -> str:
    """Without the NaN of a series that had no call."""
    return f"{quantile} >= 0"


def _state() -> str:
    """As `hermes-otel status` judges a profile; unknown for one that has gone from view."""
    profiles = whole(PROFILE)
    checks = profiles.series(m.CHECK_STATE)
    source = profiles.series(m.CHECK_STATE, promql.SOURCE)
    gateway = profiles.series(m.CHECK_STATE, 'hermes_check_type="gateway"')
    counting = f"{checks} == {FAILING} or {source} == {UNKNOWN} or {gateway} == {STOPPED}"
    now = profiles.across("max", f"{counting} or {checks} * 0")
    lately = profiles.across("max", f"max_over_time({checks}[1d])")
    return f"{now} or {lately} * 0 + {UNKNOWN}"


def _checks_in(state: int, by: str = "") -> str:
    return whole(by).across("sum", f"{whole().series(m.CHECK_STATE)} == bool {state}")


def _job_states() -> str:
    jobs = whole().series(m.CHECK_STATE, 'hermes_check_type="job"')
    named = f'label_replace({jobs}, "{JOB}", "$1", "hermes_check_name", "(.*)")'
    return whole(f"{PROFILE}, {JOB}").across("max", named)


SIDECARS = Window("", INSTANCE)
DESTINATIONS = Window("", f"{INSTANCE}, hermes_destination")
EVERY_SIDECAR = "Every sidecar, whichever instance is chosen: one may follow several."
SEEN_LATELY = f"{EVERY_SIDECAR} One that has gone is shown for a day."

FLEET = dashboard(
    "hermes-fleet",
    "Hermes: the fleet at a glance",
    "Every instance's checks, jobs and open incidents, and the sidecars that have gone quiet.",
    {
        "Now": [
            [
                number("Profiles well", f"sum(({_state()}) == bool 0)"),
                number("Checks failing", _checks_in(FAILING), red_from=1),
                number("Open alerts", whole().now("sum", m.OPEN_INCIDENTS, ALERT), red_from=1),
                number(
                    "Sidecars gone quiet",
                    f"sum({promql.SILENCE} > bool {promql.QUIET_S})",
                    about=SEEN_LATELY,
                    red_from=1,
                ),
            ],
            [
                table(
                    "Each instance",
                    OWNER,
                    Column("State", _state(), "state"),
                    Column("Failing checks", _checks_in(FAILING, PROFILE), red_from=1),
                    Column(
                        "Open alerts",
                        whole(PROFILE).now("sum", m.OPEN_INCIDENTS, ALERT),
                        red_from=1,
                    ),
                    Column("All open incidents", whole(PROFILE).now("sum", m.OPEN_INCIDENTS)),
                    about="An instance whose sidecar has gone is 'unknown' for a day.",
                )
            ],
            [
                table(
                    "Each check",
                    OWNER | {"hermes_check_type": "Type", "hermes_check_name": "Name"},
                    Column(
                        "State", whole(f"{PROFILE}, {CHECK}").now("max", m.CHECK_STATE), "state"
                    ),
                    about="Run 'hermes-otel status' there for the reason.",
                ),
                table(
                    "Each job",
                    OWNER | {JOB: "Job"},
                    Column("State", _job_states(), "state"),
                    Column(
                        "Since its last success",
                        f"time() - {whole(f'{PROFILE}, {JOB}').now('max', m.JOB_SUCCESS)}",
                        "s",
                    ),
                ),
            ],
        ],
        "Over time": [
            [
                lines("Checks failing by instance", _checks_in(FAILING, INSTANCE), INSTANCE),
                bars("Findings by kind", f"{counted(step(KIND).total(m.FINDINGS))} > 0", KIND),
                bars(
                    "Turns by instance",
                    counted(step(INSTANCE).total(m.SPANS, 'hermes_span_kind="turn"')),
                    INSTANCE,
                ),
            ]
        ],
        "The sidecars": [
            [
                table(
                    "Each sidecar",
                    {INSTANCE: "Sidecar"},
                    Column("Last seen", promql.SILENCE, "s", red_from=promql.QUIET_S),
                    Column("Uptime", SIDECARS.now("max", m.UPTIME), "s"),
                    Column("Paused", SIDECARS.now("max", m.PAUSED), "bool_yes_no", red_from=1),
                    Column("Reading history", SIDECARS.now("max", m.CATCHING_UP), "bool_yes_no"),
                    about=SEEN_LATELY,
                ),
                table(
                    "Destinations",
                    {INSTANCE: "Sidecar", "hermes_destination": "Destination"},
                    Column(
                        "Failing",
                        DESTINATIONS.now("max", m.DESTINATION_FAILING),
                        "bool_yes_no",
                        red_from=1,
                    ),
                    Column("Waiting", DESTINATIONS.now("sum", m.DESTINATION_BACKLOG)),
                    about=EVERY_SIDECAR,
                ),
                lines("Reading lag", step(INSTANCE).now("max", m.SOURCE_LAG), INSTANCE, unit="s"),
            ]
        ],
    },
)


def _latencies(by: str, histogram: m.Metric, *shares: float) -> list[Column]:
    return [
        Column(f"p{share * 100:g}", known(whole(by).quantile(share, histogram)), "s")
        for share in shares
    ]


def _p95_lines(title: str, by: str, histogram: m.Metric, about: str = ""):
    return lines(title, known(step(by).quantile(0.95, histogram)), by, unit="s", about=about)


PART = "hermes_time_part"

TOOLS = dashboard(
    "hermes-tools",
    "Hermes: tools, and where the time goes",
    "What a turn's time is spent on, which tools are slow, and which fail.",
    {
        "Where the time goes": [
            [
                number("Turn p95", known(whole().quantile(0.95, m.TURN_DURATION)), "s"),
                number("Reply p95", known(whole().quantile(0.95, m.REPLY_DURATION)), "s"),
                number("Tool calls", counted(whole().total(m.TOOL_CALLS))),
                number("Tool calls failed", whole().error_share(m.TOOL_CALLS), SHARE),
            ],
            [
                bars(
                    "Time of turns", step(PART).total(m.TURN_TIME), PART, unit="s", about=TURN_TIME
                ),
                table(
                    "Waits",
                    {REASON: "Reason"},
                    Column("Total", whole(REASON).total(m.WAIT_DURATION, part="_sum"), "s"),
                    Column("Waits", counted(whole(REASON).total(m.WAIT_DURATION, part="_count"))),
                    *_latencies(REASON, m.WAIT_DURATION, 0.95),
                ),
            ],
            [
                _p95_lines("Turn p95 by platform", PLATFORM, m.TURN_DURATION),
                _p95_lines("Time to reply, p95", PLATFORM, m.REPLY_DURATION),
            ],
        ],
        "Tools": [
            [
                table(
                    "Each tool",
                    {TOOL: "Tool"},
                    Column("Calls", f"{counted(whole(TOOL).total(m.TOOL_CALLS))} > 0"),
                    Column("Failed", whole(TOOL).error_share(m.TOOL_CALLS), SHARE, red_from=0.5),
                    Column("Total", f"{whole(TOOL).total(m.TOOL_DURATION, part='_sum')} > 0", "s"),
                    *_latencies(TOOL, m.TOOL_DURATION, 0.5, 0.95, 0.99),
                    about=ONLY_MEASURED,
                )
            ],
            [
                _p95_lines("p95 by tool", TOOL, m.TOOL_DURATION, ONLY_MEASURED),
                bars(
                    "Errors by tool", f"{counted(step(TOOL).total(m.TOOL_CALLS, FAILED))} > 0", TOOL
                ),
                table(
                    "Why tools fail",
                    {"error_type": "Reason"},
                    Column(
                        "Errors",
                        counted(whole("error_type").total(m.ERRORS, 'hermes_span_kind="tool"')),
                    ),
                ),
            ],
        ],
    },
)


def _spending(by: str) -> list[Column]:
    return [
        Column("Input tokens", whole(by).total(m.TOKENS, INPUT)),
        Column("From cache", whole(by).cached_share(), SHARE),
        Column("Output tokens", whole(by).total(m.TOKENS, OUTPUT)),
        Column("Cost", whole(by).total(m.COST), USD),
    ]


MODELS = dashboard(
    "hermes-models",
    "Hermes: models, tokens and cost",
    "What the models cost, who spends it, and how well they answer.",
    {
        "What it costs": [
            [
                number("Cost", whole().total(m.COST), USD, ONLY_PRICED),
                number("Input tokens", whole().total(m.TOKENS, INPUT), about=WITH_CACHED),
                number("Output tokens", whole().total(m.TOKENS, OUTPUT)),
                number("Input from cache", whole().cached_share(), SHARE),
            ],
            [
                bars(
                    "Cost by model", step(MODEL).total(m.COST), MODEL, unit=USD, about=ONLY_PRICED
                ),
                bars("Input tokens by model", step(MODEL).total(m.TOKENS, INPUT), MODEL),
                lines("Input from cache by model", step(MODEL).cached_share(), MODEL, unit=SHARE),
            ],
            [
                table("Each model's use", {MODEL: "Model"}, *_spending(MODEL), about=ONLY_PRICED),
                table("Each instance's use", OWNER, *_spending(PROFILE), about=ONLY_PRICED),
            ],
        ],
        "How the models answer": [
            [
                table(
                    "Each model",
                    {MODEL: "Model"},
                    Column("Attempts", f"{counted(whole(MODEL).total(m.MODEL_CALLS))} > 0"),
                    Column("Failed", whole(MODEL).error_share(m.MODEL_CALLS), SHARE, red_from=0.5),
                    *_latencies(MODEL, m.MODEL_DURATION, 0.5, 0.95),
                    about=ONLY_MEASURED,
                )
            ],
            [
                _p95_lines("p95 by model", MODEL, m.MODEL_DURATION, ONLY_MEASURED),
                bars(
                    "Failed attempts",
                    f"{counted(step(MODEL).total(m.MODEL_CALLS, FAILED))} > 0",
                    MODEL,
                ),
            ],
        ],
    },
)

ALL = (FLEET, TOOLS, MODELS)
