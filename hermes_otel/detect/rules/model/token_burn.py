"""Token use far above this agent's normal, or above its budget."""

from collections.abc import Mapping

from msgspec import field

from hermes_otel.detect.kind import Draft, Kind
from hermes_otel.detect.location import Location, at_line
from hermes_otel.detect.rule import LineHandler, Rule
from hermes_otel.detect.saving import SavedState
from hermes_otel.hermes.catalogue import on
from hermes_otel.hermes.lines import models
from hermes_otel.model.moment import Place

KIND = Kind(
    name="token_burn",
    severity="alert",
    layer="model",
    next_step="Look for a loop or a swollen session: `hermes-otel stats --by session --since 1d`.",
)
_SLOT_S, _SLOTS = 600, 6  # the last hour, in steps
_CACHED_SHARE = 0.1  # about what providers charge for a cached token
_ENOUGH_SLOTS = 48
_DAY_S = 86_400


class State(SavedState):
    slot: int = 0
    recent: list[float] = field(default_factory=lambda: [0.0] * _SLOTS)  # newest last
    normal: float = 0.0  # the mean hour, of those in which the agent worked
    slots_seen: int = 0
    day: int = 0
    day_tokens: int = 0


class TokenBurn(Rule):
    name = "token_burn"
    kinds = (KIND,)
    state: State

    def lines(self) -> Mapping[str, LineHandler]:
        return on(self._called, models.LlmCall)

    def _called(self, event: models.LlmCall, place: Place | None) -> None:
        settings = self.settings
        tokens = (event.input or 0) + (event.output or 0)
        slot = int(event.ts // _SLOT_S)
        if slot > self.state.slot:
            self._move_to(slot)
        cached = min(event.cached or 0, tokens)
        self.state.recent[-1] += tokens - cached * (1 - _CACHED_SHARE)
        hour = sum(self.state.recent)
        if hour > settings.token_burn_floor:
            self._judge_hour(hour, event, place)
        if settings.token_budget is not None:
            self._spend(tokens, settings.token_budget, event, place)

    def _move_to(self, slot: int) -> None:
        if self.state.slot:
            self.state.slots_seen += 1
            # Slow to follow, so that a runaway does not become the normal while it runs.
            weight = 1 / min(self.state.slots_seen, 20 * _ENOUGH_SLOTS)
            self.state.normal += (sum(self.state.recent) - self.state.normal) * weight
        steps = min(slot - self.state.slot, _SLOTS)
        self.state.slot, self.state.recent = slot, self.state.recent[steps:] + [0.0] * steps

    def _judge_hour(self, hour: float, event: models.LlmCall, place: Place | None) -> None:
        known = self.state.slots_seen >= _ENOUGH_SLOTS
        if known and hour <= self.settings.token_burn_factor * self.state.normal:
            return
        if not self.findings.has(KIND, "hour"):
            where = _locate(event, place, event.stamp)
            normal = f"{self.state.normal:,.0f}" if known else "not known yet"
            draft = Draft(
                KIND,
                f"The agent used over {hour / 1e6:.1f} million tokens within an hour.",
                [f"a normal working hour: {normal}", "cached tokens count a tenth"],
                severity="alert" if known else "suspect",
                subject=where.model,
            )
            self.findings.begin("hour", draft, where)
        self.findings.expire(KIND, "hour", event.ts + _SLOT_S * _SLOTS)

    def _spend(self, tokens: int, budget: int, event: models.LlmCall, place: Place | None) -> None:
        day = int(event.ts // _DAY_S)
        if day > self.state.day:
            self.state.day, self.state.day_tokens = day, 0
        self.state.day_tokens += tokens
        if self.state.day_tokens > budget and not self.findings.has(KIND, "budget"):
            draft = Draft(
                KIND,
                f"The agent has passed its budget of {budget:,} tokens a day.",
                [f"used since midnight UTC: {self.state.day_tokens:,}"],
            )
            self.findings.begin("budget", draft, _locate(event, place, f"day {self.state.day}"))
            self.findings.expire(KIND, "budget", (self.state.day + 1) * _DAY_S)


def _locate(event: models.LlmCall, place: Place | None, key: str) -> Location:
    where = at_line(event, place)
    where.key, where.model = key, event.model
    return where
