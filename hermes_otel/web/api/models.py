"""What each model did, with the size of each sample."""

from collections import Counter, defaultdict

from hermes_otel.model.finding import LAYERS
from hermes_otel.store.queries import findings, series
from hermes_otel.views.sums import Calls, Spend
from hermes_otel.web.api import timeline
from hermes_otel.web.api.request import SCOPE, ApiRequest, ApiRoute, JsonObject


class _Model:
    def __init__(self) -> None:
        self.calls, self.turns, self.spend = Calls(), Calls(), Spend()
        self.with_call = self.with_text = self.tool_calls = self.redundant = 0
        self.findings: dict[str, Counter[str]] = {layer: Counter() for layer in LAYERS}

    def public(self) -> JsonObject:
        return {
            "calls": self.calls.public(),
            "turns": self.turns.public(),
            **self.spend.public(),
            "answers_with_tool_call": self.with_call,
            "text_with_tool_call": self.with_text,
            "tool_calls": self.tool_calls,
            "redundant_calls": self.redundant,
            "findings": self.findings,
        }


def compare(request: ApiRequest) -> JsonObject:
    db, scope = request.db, request.scope
    models: defaultdict[str, _Model] = defaultdict(_Model)
    for block in series.read(db, "call", scope):
        models[block.name].calls.add(block)
        models[block.name].with_call += block.total("with_call")
        models[block.name].with_text += block.total("with_text")
    for block in series.read(db, "turn", scope):
        models[block.name].turns.add(block)
        models[block.name].tool_calls += block.total("tool_calls")
    for block in series.read(db, "redundant", scope):
        models[block.name].redundant += len(block)
    for block in series.read(db, "spend", scope):
        models[block.name].spend.add(block)
    unattributed = 0
    for row in findings.count_by_model(db, scope):
        if row.model and row.model in models:
            models[row.model].findings[row.layer][row.kind] += row.findings
        else:
            unattributed += row.findings
    names = sorted(models, key=lambda name: (-models[name].calls.count, name))
    return {
        "bounds": timeline.bounds(request),
        "models": [{"model": name, **models[name].public()} for name in names],
        "unattributed_findings": unattributed,
    }


ROUTES = (ApiRoute("/api/page/models", compare, SCOPE),)
