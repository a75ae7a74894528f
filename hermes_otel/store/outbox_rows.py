"""The three tables that feed destinations, and what a row of each holds."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

from hermes_otel.redact import safe
from hermes_otel.redact.safe import SafeFinding, SafeLogRecord, SafeSpan

Record = TypeVar("Record")


class FindingChange(NamedTuple):
    finding: SafeFinding  # as it stands now
    change: str  # raised, escalated or resolved
    ts: float
    raised_ts: float


@dataclass(frozen=True)
class OutboxTable(Generic[Record]):
    table: str
    noun: str
    ts: str  # the column that dates a row
    body: str
    extra: str
    decode: Callable[[bytes, Any], Record]  # takes `body` and `extra`


def _finding_change(body: bytes, extra: str) -> FindingChange:
    change, ts, raised_ts = extra.split()
    return FindingChange(safe.stored_finding(body), change, float(ts), float(raised_ts))


SPANS: OutboxTable[SafeSpan] = OutboxTable(
    "spans", "spans", "end_ts", "body", "content", safe.stored_span
)
LOG_RECORDS: OutboxTable[SafeLogRecord] = OutboxTable(
    "log_records", "log records", "ts", "body", "NULL", lambda body, _: safe.stored_log_record(body)
)
FINDING_CHANGES: OutboxTable[FindingChange] = OutboxTable(
    "finding_changes",
    "findings",
    "ts",
    "(SELECT body FROM findings WHERE id = finding_id)",
    """printf('%s %.6f %.6f', change, ts, coalesce((
        SELECT ts FROM finding_changes AS first
        WHERE first.finding_id = finding_changes.finding_id AND first.change = 'raised'
    ), ts))""",
    _finding_change,
)
