"""A credential lies in the clear in Hermes' own files. The finding never holds the value."""

from collections.abc import Mapping
from itertools import chain

from hermes_otel.detect.kind import Draft, Kind
from hermes_otel.detect.location import Location, at_line, at_span, in_trace
from hermes_otel.detect.rule import LineHandler, Rule
from hermes_otel.hermes.catalogue import LINE_KINDS
from hermes_otel.hermes.lines import messages, models, tools, turns
from hermes_otel.model.events import LogEvent
from hermes_otel.model.moment import Place
from hermes_otel.model.turn import Turn

KIND = Kind(
    name="secret_exposed",
    severity="notice",
    layer="harness",
    next_step="Revoke and replace it. Do not share these files or their backups as they are.",
)
_JOINED_CHARS = 256 << 10  # one search of short texts is quicker; long ones are not copied
# The commonest lines, which hold only names and numbers.
_NO_FREE_TEXT = (
    models.LlmCall,
    tools.ToolCompleted,
    turns.TurnEnd,
    turns.CliExit,
    messages.MessageReady,
    messages.SendAttempt,
)
_WITH_A_PREVIEW = (turns.TurnStart, messages.MessageIn)  # which is their only free text


class SecretExposed(Rule):
    name = "secret_exposed"
    kinds = (KIND,)

    def lines(self) -> Mapping[str, LineHandler]:
        kinds = [kind.kind for kind in LINE_KINDS if kind not in _NO_FREE_TEXT]
        return dict.fromkeys(("", *kinds), self._logged)  # "" is any line that is not listed

    def on_turn(self, turn: Turn) -> None:
        if turn.prompt is None:
            return
        parts = {
            "the user's message": [turn.prompt, *turn.steers],
            "a tool's arguments": [tool.arguments or "" for tool in turn.tools],
            "a tool's result": [tool.result or "" for tool in turn.tools],
            "a reply": [text for one in turn.replies for text in (one.reasoning, one.text)],
        }
        if not self._secrets_in([*chain.from_iterable(parts.values())]):
            return  # as nearly always, and one search is quicker than four
        evidence = [
            f"in {part}: {', '.join(sorted(set(families)))}"
            for part, texts in parts.items()
            if texts and (families := self._secrets_in(texts))
        ]
        if evidence:
            self._report("saved conversation", evidence, at_span(turn.span))

    def _secrets_in(self, texts: list[str]) -> list[str]:
        if sum(map(len, texts)) <= _JOINED_CHARS:
            return self.find_secrets("\n".join(texts))
        return [family for text in texts for family in self.find_secrets(text)]

    def _logged(self, event: LogEvent, place: Place | None) -> None:
        text = event.preview if isinstance(event, _WITH_A_PREVIEW) else event.message
        if families := self.find_secrets(text):
            found = ", ".join(sorted(set(families)))
            where = in_trace(at_line(event, place))
            if where.trace_id is None:  # such a line often repeats, so once a day is enough
                where.key = f"{event.stamp[:10]} {event.logger} {found}"
            evidence = [f"in the line of {event.stamp} from {event.logger}: {found}"]
            self._report("logs", evidence, where)

    def _report(self, place: str, evidence: list[str], where: Location) -> None:
        where.key += f" {place}"
        draft = Draft(KIND, f"A credential lies in the clear in Hermes' {place}.", evidence)
        self.findings.report(draft, where)
