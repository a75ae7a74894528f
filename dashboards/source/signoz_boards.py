"""The SigNoz dashboards: what is slow, what does it cost, and what is broken.

Work is read from spans and log records, which are exact and include history. Metrics give the
state now, and the split of a turn's time.
"""

from dashboards.source.remarks import ONLY_MEASURED, ONLY_PRICED, TURN_TIME, WITH_CACHED
from dashboards.source.signoz_panels import (
    bars,
    dashboard,
    growth,
    lines,
    listing,
    metric,
    number,
    records,
    share,
    share_lines,
    spans,
    table,
)
from hermes_otel.export.metrics import catalogue
from hermes_otel.model.attributes import (
    CACHED_TOKENS,
    CONVERSATION,
    COST,
    DELIVERY,
    ERROR_TYPE,
    INPUT_TOKENS,
    INSTANCE,
    JOB_NAME,
    MODEL,
    OUTPUT_TOKENS,
    PLATFORM,
    PROFILE,
    SESSION_COST,
    TOOL_NAME,
    WAIT_REASON,
)

TOOL, LLM, TURN, MESSAGE, CRON, WAIT = (
    f"hermes.span.kind = '{kind}'" for kind in ("tool", "llm", "turn", "message", "cron", "wait")
)
MEASURED = "hermes.timing = 'measured'"
TIMED = "hermes.timing != 'unknown' AND hermes.status != 'unfinished'"
FAILED = "hermes.status = 'error'"
RAISED = "hermes.finding.change = 'raised'"
KIND, SEVERITY, LAYER = (f"hermes.finding.{key}" for key in ("kind", "severity", "layer"))
SOURCE, DESTINATION = "hermes.source", "hermes.destination"

COUNT = "count()"
P50, P95, P99, TOTAL = (f"{of}(duration_nano)" for of in ("p50", "p95", "p99", "sum"))
TOKENS_IN, TOKENS_OUT, CACHED, SPENT = (
    f"sum({key})" for key in (INPUT_TOKENS, OUTPUT_TOKENS, CACHED_TOKENS, COST)
)
USD = "currencyUSD"
WITH_WAITS = f"{ONLY_MEASURED} A call's span includes any wait for approval."

TOOLS = dashboard(
    "hermes-tools",
    "Hermes: tool latency and errors",
    "Which tools are slow, which fail, and why.",
    {
        "What is slow": [
            [
                number("Tool calls", spans(COUNT, TOOL)),
                share("Failed", spans(COUNT, TOOL, FAILED), spans(COUNT, TOOL)),
                number("Tool p95", spans(P95, TOOL, MEASURED), "ns", WITH_WAITS),
                share("Measured", spans(COUNT, TOOL, MEASURED), spans(COUNT, TOOL), ONLY_MEASURED),
            ],
            [
                table(
                    "Each tool",
                    (TOOL_NAME,),
                    spans(TOTAL, TOOL, MEASURED).titled("total time", "ns"),
                    spans(COUNT, TOOL).titled("calls"),
                    spans(COUNT, TOOL, FAILED).titled("errors"),
                    spans(P50, TOOL, MEASURED).titled("p50", "ns"),
                    spans(P95, TOOL, MEASURED).titled("p95", "ns"),
                    spans(P99, TOOL, MEASURED).titled("p99", "ns"),
                    about=WITH_WAITS,
                )
            ],
            [
                lines(
                    "p95 by tool",
                    spans(P95, TOOL, MEASURED),
                    TOOL_NAME,
                    unit="ns",
                    about=WITH_WAITS,
                ),
                bars(
                    "Time in tools against time in models",
                    spans(TOTAL, "hermes.span.kind IN ('tool', 'llm')", MEASURED),
                    "hermes.span.kind",
                    unit="ns",
                    about="A delegate_task call includes its subagents' own calls.",
                ),
            ],
            [
                lines("Turn p95 by platform", spans(P95, TURN, TIMED), PLATFORM, unit="ns"),
                listing(
                    "Slowest calls",
                    spans(COUNT, TOOL, MEASURED),
                    "duration_nano",
                    *(TOOL_NAME, "duration_nano", CONVERSATION, INSTANCE),
                ),
            ],
        ],
        "Where the time goes": [
            [
                bars(
                    "Time of turns",
                    growth(catalogue.TURN_TIME),
                    "hermes.time.part",
                    unit="s",
                    about=TURN_TIME,
                ),
                table(
                    "Waits",
                    (WAIT_REASON,),
                    spans(TOTAL, WAIT).titled("total time", "ns"),
                    spans(COUNT, WAIT).titled("waits"),
                    spans(P95, WAIT).titled("p95", "ns"),
                ),
            ]
        ],
        "What fails": [
            [
                bars("Errors by tool", spans(COUNT, TOOL, FAILED), TOOL_NAME),
                table("Why", (TOOL_NAME, ERROR_TYPE), spans(COUNT, TOOL, FAILED).titled("errors")),
            ],
            [
                listing(
                    "Latest failures",
                    spans(COUNT, TOOL, FAILED),
                    "timestamp",
                    *(TOOL_NAME, ERROR_TYPE, CONVERSATION, INSTANCE),
                )
            ],
        ],
    },
)

SPENDING = (
    spans(TOKENS_IN, LLM).titled("input tokens"),
    spans(TOKENS_OUT, LLM).titled("output tokens"),
    spans(COUNT, LLM).titled("calls"),
)

# A query on an attribute that was never sent can fail its whole panel, so cost stands apart.
MODELS = dashboard(
    "hermes-models",
    "Hermes: models, tokens and cost",
    "What the models cost, who spends it, and how well they answer.",
    {
        "What it costs": [
            [
                number("Cost", spans(SPENT, LLM), USD, ONLY_PRICED),
                number("Input tokens", spans(TOKENS_IN, LLM), about=WITH_CACHED),
                number("Output tokens", spans(TOKENS_OUT, LLM)),
                share("Input from cache", spans(CACHED, LLM), spans(TOKENS_IN, LLM)),
            ],
            [
                bars("Cost by model", spans(SPENT, LLM), MODEL, unit=USD, about=ONLY_PRICED),
                bars("Input tokens by model", spans(TOKENS_IN, LLM), MODEL),
                share_lines(
                    "Input from cache by model", spans(CACHED, LLM), spans(TOKENS_IN, LLM), MODEL
                ),
            ],
        ],
        "Who spends it": [
            [
                table("Each platform", (INSTANCE, PROFILE, PLATFORM), *SPENDING),
                table("Each session", (CONVERSATION,), *SPENDING),
            ],
            [
                table(
                    "Each cron job",
                    (JOB_NAME,),
                    spans(TOKENS_IN, LLM, f"{JOB_NAME} EXISTS").titled("input tokens"),
                    spans(TOKENS_OUT, LLM, f"{JOB_NAME} EXISTS").titled("output tokens"),
                ),
                table(
                    "Session cost, by Hermes' own count",
                    (CONVERSATION,),
                    spans(f"max({SESSION_COST})", f"{SESSION_COST} EXISTS").titled("cost", USD),
                    about="Each session's total since it began. It needs no price table.",
                ),
            ],
        ],
        "How the models answer": [
            [
                table(
                    "Each model",
                    (MODEL,),
                    *SPENDING,
                    spans(COUNT, LLM, FAILED).titled("errors"),
                    spans(P50, LLM, MEASURED).titled("p50", "ns"),
                    spans(P95, LLM, MEASURED).titled("p95", "ns"),
                    about=ONLY_MEASURED,
                )
            ],
            [
                lines("p95 by model", spans(P95, LLM, MEASURED), MODEL, unit="ns"),
                bars("Failed attempts", spans(COUNT, LLM, FAILED), MODEL, ERROR_TYPE),
            ],
        ],
    },
)

FAILURES = dashboard(
    "hermes-failures",
    "Hermes: silent failures and health",
    "What went wrong without an error, and whether the gateway, cron and the sidecar are well.",
    {
        "Now": [
            [
                table(
                    "Checks",
                    (INSTANCE, PROFILE, "hermes.check.type", "hermes.check.name"),
                    metric(catalogue.CHECK_STATE, "max").titled("state"),
                    about=catalogue.CHECK_STATE.description,
                )
            ],
            [
                table(
                    "Open incidents",
                    (INSTANCE, PROFILE, SEVERITY),
                    metric(catalogue.OPEN_INCIDENTS).titled("open"),
                    about=catalogue.OPEN_INCIDENTS.description,
                ),
                table(
                    "Each job's last success",
                    (INSTANCE, PROFILE, JOB_NAME),
                    metric(catalogue.JOB_SUCCESS, "max").titled("Unix time", "none"),
                ),
            ],
        ],
        "Silent failures": [
            [
                number("Findings", records(COUNT, RAISED)),
                number("Failed turns", spans(COUNT, TURN, FAILED)),
                number("Failed replies", spans(COUNT, MESSAGE, FAILED)),
                number("Failed cron runs", spans(COUNT, CRON, FAILED)),
            ],
            [
                table(
                    "Still going on",
                    (INSTANCE, PROFILE, KIND, SEVERITY),
                    metric(catalogue.OPEN_FINDINGS).titled("open"),
                    about="Conditions that have not cleared, such as a dead gateway.",
                ),
                table(
                    "Where to look first",
                    (LAYER, KIND, SEVERITY),
                    records(COUNT, RAISED).titled("findings"),
                ),
            ],
            [bars("Findings by kind", records(COUNT, RAISED), KIND)],
            [
                listing(
                    "Latest findings",
                    records(COUNT, "hermes.finding.id EXISTS"),
                    "timestamp",
                    *("timestamp", KIND, "hermes.finding.change", "body", INSTANCE),
                )
            ],
        ],
        "Gateway and cron": [
            [
                bars("Messages", spans(COUNT, MESSAGE), PLATFORM, "hermes.status"),
                lines("Time to reply, p95", spans(P95, MESSAGE, TIMED), PLATFORM, unit="ns"),
            ],
            [
                table(
                    "Cron runs",
                    (JOB_NAME,),
                    spans(COUNT, CRON).titled("runs"),
                    spans(COUNT, CRON, FAILED).titled("failed"),
                    spans(P95, CRON, TIMED).titled("p95", "ns"),
                ),
                table(
                    "Deliveries",
                    ("name", DELIVERY),
                    spans(COUNT, f"{DELIVERY} EXISTS").titled("count"),
                ),
            ],
        ],
        "The sidecar": [
            [
                lines("Uptime", metric(catalogue.UPTIME, "max"), INSTANCE, unit="s"),
                lines("Lag", metric(catalogue.SOURCE_LAG, "max"), INSTANCE, SOURCE, unit="s"),
                lines("Backlog", metric(catalogue.DESTINATION_BACKLOG), INSTANCE, DESTINATION),
            ],
            [
                table(
                    "Sources",
                    (INSTANCE, PROFILE, SOURCE),
                    metric(catalogue.SOURCE_FAILING).titled("unreadable"),
                    metric(catalogue.SOURCE_PRESENT).titled("present"),
                ),
                table(
                    "Destinations",
                    (INSTANCE, DESTINATION),
                    metric(catalogue.DESTINATION_FAILING).titled("failing"),
                    metric(catalogue.DESTINATION_BACKLOG).titled("waiting"),
                ),
                table(
                    "Read, skipped or dropped",
                    (INSTANCE, "hermes.event"),
                    metric(catalogue.EVENTS).titled("since the start"),
                ),
            ],
        ],
    },
)

ALL = (TOOLS, MODELS, FAILURES)
