"""Another model took the place of the chosen one."""

from collections.abc import Mapping

from hermes_otel.detect.kind import Draft, Kind
from hermes_otel.detect.location import Location, at_line
from hermes_otel.detect.memory import remember
from hermes_otel.detect.rule import LineHandler, Rule
from hermes_otel.detect.saving import SavedState
from hermes_otel.hermes.catalogue import on
from hermes_otel.hermes.lines import models, turns
from hermes_otel.model.moment import Place

KIND = Kind(
    name="model_fallback",
    severity="notice",
    layer="environment",
    next_step="Find out why the first model failed, and check what the fallback costs.",
)


class State(SavedState):
    models: dict[str, str] = {}  # by session: the one that its turn began with


class ModelFallback(Rule):
    name = "model_fallback"
    kinds = (KIND,)
    state: State

    def lines(self) -> Mapping[str, LineHandler]:
        return {
            **on(self._started, turns.TurnStart),
            **on(self._switched, models.Fallback),
            **on(self._replaced, models.ProviderReplaced),
        }

    def _started(self, event: turns.TurnStart, place: Place | None) -> None:
        remember(self.state.models, event.session, event.model)

    def _switched(self, event: models.Fallback, place: Place | None) -> None:
        where = at_line(event, place)
        self._report(event.old or self.state.models.get(where.session_id or ""), event, where)

    def _replaced(self, event: models.ProviderReplaced, place: Place | None) -> None:
        """The line comes before the turn, and does not name the model that was meant."""
        others = (one for one in reversed(self.state.models.values()) if one != event.model)
        self._report(next(others, None), event, at_line(event, place))

    def _report(
        self, failed: str | None, event: models.Fallback | models.ProviderReplaced, where: Location
    ) -> None:
        where.model = failed
        stand_in = event.model or event.provider
        summary = f"Hermes fell back from {failed or 'its model'} to {stand_in}."
        draft = Draft(KIND, summary, [f"fallback provider: {event.provider}"], subject=stand_in)
        self.findings.report(draft, where)
