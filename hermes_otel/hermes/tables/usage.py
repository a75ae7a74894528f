"""`session_model_usage`: each session's running totals, by model and kind of call."""

import zlib
from pathlib import Path

from hermes_otel.hermes.tables.table import Fields, Table
from hermes_otel.hermes.values import integer, moment, number, text
from hermes_otel.model.facts import Fact, ModelUsage

_KEY = ("model", "billing_provider", "billing_base_url", "billing_mode", "task")
_COUNTS = ("api_call_count", "cache_read_tokens", "cache_write_tokens")
_MAIN_ROUTES = ("voice_chat",)  # the conversation's own calls, filed under a task
_COSTS = ("actual_cost_usd", "estimated_cost_usd", "cost_status")


def table(database: Path) -> Table:
    return Table(
        key="usage",
        source="database",
        path=database,
        name="session_model_usage",
        essential=("session_id", "model", "input_tokens", "output_tokens", "last_seen"),
        optional=(*_KEY, *_COUNTS, *_COSTS, "first_seen"),
        events=_events,
        revised="last_seen",
    )


def cost_of(row: Fields) -> float | None:
    """Hermes writes zero for a cost that it does not know. `sessions` has the same columns."""
    if cost := number(row["actual_cost_usd"]) or number(row["estimated_cost_usd"]):
        return float(cost)
    return 0.0 if row["cost_status"] in ("actual", "estimated", "included") else None


def _events(row: Fields) -> tuple[list[Fact], bool]:
    ts = moment(row["last_seen"]) or moment(row["first_seen"])
    if ts is None:
        return [], False
    calls, cached, written = (integer(row[name]) or 0 for name in _COUNTS)
    # Hashed, because the provider's address may hold a credential.
    key = zlib.crc32("\n".join(text(row[name]) for name in _KEY).encode())
    usage = ModelUsage(
        ts=ts,
        session_id=text(row["session_id"]),
        key=f"{key:08x}",
        model=text(row["model"]),
        provider=text(row["billing_provider"]),
        task="" if row["task"] in _MAIN_ROUTES else text(row["task"]),
        first_ts=moment(row["first_seen"]) or ts,
        calls=calls,
        input_tokens=(integer(row["input_tokens"]) or 0) + cached + written,
        cached_tokens=cached,
        output_tokens=integer(row["output_tokens"]) or 0,
        cost_usd=cost_of(row),
    )
    return [usage], False
