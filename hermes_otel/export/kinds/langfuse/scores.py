"""Findings as Langfuse scores. The `langfuse` package is large, so the first finding loads it."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, TypeAlias

from hermes_otel.export import transport
from hermes_otel.export.transport.endpoint import Endpoint
from hermes_otel.export.transport.reply import NOTHING_TO_SEND, ExportReply
from hermes_otel.redact.safe import SafeFinding
from hermes_otel.store.outbox_rows import FindingChange

if TYPE_CHECKING:
    from hermes_otel.export.kinds.langfuse.client import ScoreClient

TRACES_PATH = "/api/public/otel/v1/traces"
BATCH_LIMIT = 100

Score: TypeAlias = dict[str, Any]


class ScoreSender:
    def __init__(
        self,
        traces: Endpoint,
        environment: str,
        project: Callable[[SafeFinding], SafeFinding],
    ) -> None:
        self._traces, self._environment = traces, environment
        self._project = project
        self._transport = transport.connect(traces)
        self._client: ScoreClient | None = None

    def send(self, records: Sequence[FindingChange]) -> ExportReply:
        scores = {}
        for item in records:
            finding = self._project(item.finding)
            # A score needs something to hang on, which a dead gateway, say, does not have.
            if (finding.trace_id or finding.session_id) and item.change != "resolved":
                scores[finding.id] = _score(finding, item.raised_ts, self._environment)
        if not scores:
            return NOTHING_TO_SEND
        if self._client is None:
            from hermes_otel.export.kinds.langfuse.client import ScoreClient

            self._client = ScoreClient(self._traces, self._traces.url.removesuffix(TRACES_PATH))
        return self._client.create(list(scores.values()))

    def probe(self) -> ExportReply:
        return transport.probe(self._transport)

    def close(self) -> None:
        self._transport.close()
        if self._client:
            self._client.close()


def _score(finding: SafeFinding, raised_ts: float, environment: str) -> Score:
    # Langfuse takes a trace or a session, never both.
    target = (
        {"trace_id": finding.trace_id, "observation_id": finding.span_id}
        if finding.trace_id
        else {"session_id": finding.session_id}
    )
    evidence = [f"- {line}" for line in (*finding.evidence, *finding.quotes)]
    return {
        # These three are its key: sent again, it replaces itself.
        "id": finding.id,
        "name": f"hermes.{finding.kind}",
        "timestamp": datetime.fromtimestamp(round(raised_ts, 3), UTC),
        "value": finding.severity,
        "data_type": "CATEGORICAL",
        "comment": "\n".join([finding.summary, *evidence, f"Next: {finding.next_step}"]),
        "environment": environment,
        "metadata": {
            "layer": finding.layer,
            "instance": finding.instance,
            "profile": finding.profile,
        },
        **{key: value for key, value in target.items() if value},
    }
