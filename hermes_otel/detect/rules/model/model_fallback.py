"""Another model took the place of the chosen one."""

from collections.abc import Mapping

from hermes_otel.detect.kind import Draft, Kind
from hermes_otel.detect.location import at_line
from hermes_otel.detect.rule import LineHandler, Rule
from hermes_otel.model.events import LogEvent
from hermes_otel.model.moment import Place

KIND = Kind(
    name="model_fallback",
    severity="notice",
    layer="environment",
    next_step="Find out why the first model failed, and check what the fallback costs.",
)


class ModelFallback(Rule):
    name = "model_fallback"
    kinds = (KIND,)

    def lines(self) -> Mapping[str, LineHandler]:
        return {"fallback": self._switched, "provider_replaced": self._switched}

    def _switched(self, event: LogEvent, place: Place | None) -> None:
        fields = event.fields
        stand_in = fields["model"] or fields["provider"]
        where = at_line(event, place)
        where.model = fields["model"] or None
        draft = Draft(
            KIND,
            f"Hermes fell back from {fields.get('old') or 'its model'} to {stand_in}.",
            [f"fallback provider: {fields['provider']}"],
            subject=stand_in,
        )
        self.findings.report(draft, where)
