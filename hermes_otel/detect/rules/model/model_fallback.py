"""Another model took the place of the chosen one."""

from collections.abc import Mapping

from hermes_otel.detect.kind import Draft, Kind
from hermes_otel.detect.location import at_line
from hermes_otel.detect.rule import LineHandler, Rule
from hermes_otel.hermes.catalogue import on
from hermes_otel.hermes.lines import (
    models,
)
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
        return {
            **on(self._switched, models.Fallback),
            **on(self._switched, models.ProviderReplaced),
        }

    def _switched(
        self, event: models.Fallback | models.ProviderReplaced, place: Place | None
    ) -> None:
        old = event.old if isinstance(event, models.Fallback) else ""
        stand_in = event.model or event.provider
        where = at_line(event, place)
        where.model = event.model or None
        draft = Draft(
            KIND,
            f"Hermes fell back from {old or 'its model'} to {stand_in}.",
            [f"fallback provider: {event.provider}"],
            subject=stand_in,
        )
        self.findings.report(draft, where)
