"""A credential lies in the clear in Hermes' own files. The finding never holds the value."""

from collections.abc import Mapping

from hermes_otel.detect.scene import Scene, at_line, at_span, in_trace
from hermes_otel.detect.symptom import Symptom
from hermes_otel.detect.watcher import Context, LineHandler, Watcher
from hermes_otel.hermes.catalogue import LINES
from hermes_otel.model.events import LogEvent
from hermes_otel.model.moment import Place
from hermes_otel.model.turn import Turn

KIND = "secret_exposed"
# The commonest lines, which hold only names and numbers.
_NO_FREE_TEXT = ("llm_call", "tool_completed", "turn_end", "message_ready", "send_attempt")
_PREVIEWS = ("turn_start", "message_in")


class SecretExposed(Watcher):
    def lines(self) -> Mapping[str, LineHandler]:
        kinds = {"", *(line.kind for line in LINES)}.difference(_NO_FREE_TEXT)
        return dict.fromkeys(kinds, self._logged)

    def on_turn(self, turn: Turn, context: Context) -> None:
        if turn.prompt is None:
            return
        parts = {
            "the user's message": turn.prompt,
            "a tool's arguments": "\n".join([tool.arguments or "" for tool in turn.tools]),
            "a tool's result": "\n".join([tool.result or "" for tool in turn.tools]),
            "a reply": "\n".join([f"{one.reasoning}\n{one.text}" for one in turn.replies]),
        }
        evidence = [
            f"in {part}: {', '.join(sorted(set(families)))}"
            for part, text in parts.items()
            if text and (families := context.find_secrets(text))
        ]
        if evidence:
            _report("saved conversation", evidence, at_span(turn.span), context)

    def _logged(self, event: LogEvent, place: Place | None, context: Context) -> None:
        # A preview is the only free text of a turn's first line.
        text = event.fields["preview"] if event.kind in _PREVIEWS else event.message
        if families := context.find_secrets(text):
            found = ", ".join(sorted(set(families)))
            scene = in_trace(at_line(event, place))
            if scene.trace_id is None:  # such a line often repeats, so once a day is enough
                scene.key = f"{event.stamp[:10]} {event.logger} {found}"
            evidence = [f"in the line of {event.stamp} from {event.logger}: {found}"]
            _report("logs", evidence, scene, context)


def _report(where: str, evidence: list[str], scene: Scene, context: Context) -> None:
    scene.key += f" {where}"
    symptom = Symptom(
        kind=KIND,
        severity="notice",
        layer="harness",
        summary=f"A credential lies in the clear in Hermes' {where}.",
        evidence=evidence,
        next_step="Revoke and replace it. Do not share these files or their backups as they are.",
    )
    context.book.report(symptom, scene)
