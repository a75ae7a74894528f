"""Hermes' safe root refused a write."""

from hermes_otel.detect.claims.calls import CallEvidence
from hermes_otel.detect.claims.exchange import Exchange
from hermes_otel.detect.kind import Draft, Kind
from hermes_otel.detect.rule import Rule
from hermes_otel.hermes.results import denied_by_safe_root, denied_path
from hermes_otel.hermes.tool_effects import FILE_TOOLS

KIND = Kind(
    name="write_denied",
    severity="notice",
    layer="environment",
    next_step="If the agent should write there, add the folder to HERMES_WRITE_SAFE_ROOT. "
    "Otherwise tell it which folder to use.",
)


class WriteDenied(Rule):
    name = "write_denied"
    kinds = (KIND,)

    def examine(self, exchange: Exchange) -> Draft | None:
        refused = [
            (call.tool, path)
            for call in exchange.calls
            if (path := refused_path(call)) is not None
            and denied_by_safe_root(call.tool.result or "", path)
        ]
        if not refused:
            return None
        return Draft(
            KIND,
            "Hermes refused to write a file outside its safe root.",
            [f"refused writes in this turn: {len(refused)}"],
            quotes=list(dict.fromkeys(f"path: {path}" for _, path in refused[:5])),
            span_id=refused[0][0].span_id,
            subject=refused[0][0].name,
        )


def refused_path(call: CallEvidence) -> str | None:
    """The path that Hermes would not let this call write."""
    if call.tool.reason != "write_denied" or call.name not in FILE_TOOLS:
        return None
    named = denied_path(str(call.result.get("error") or call.tool.result))
    return named if named.startswith("/") else next(iter(call.effects.written), named)
