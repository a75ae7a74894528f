"""A file that a tool reported written is not in the folder that the user sees."""

import posixpath

from hermes_otel.detect.causes import NOT_DONE
from hermes_otel.detect.claims.calls import CallEvidence
from hermes_otel.detect.claims.exchange import Exchange
from hermes_otel.detect.claims.workspace import Workspaces
from hermes_otel.detect.kind import Draft, Kind
from hermes_otel.detect.rule import Rule, RuleContext
from hermes_otel.hermes.tool_effects import FILE_TOOLS

KIND = Kind(
    name="missing_file",
    severity="alert",
    layer="environment",
    next_step="Unless it was removed since, the agent writes to another disk than the one you "
    "see: check the terminal backend and its volume mounts.",
    caused_by=(*NOT_DONE, "fence_bypass"),
)
_MOVES = ("mv ", "rename", "move", "git ", "zip ", "Delete File", "Move File")
_MOST_FILES = 200


class MissingFile(Rule):
    name = "missing_file"
    kinds = (KIND,)

    def __init__(self, context: RuleContext) -> None:
        super().__init__(context)
        self._workspaces = Workspaces(self.settings.workspaces)

    def examine(self, exchange: Exchange) -> Draft | None:
        if not self.settings.workspaces:
            return None
        written = dict(list(_reported(exchange).items())[-_MOST_FILES:])
        presence = {path: self._workspaces.look_for(path) for path in written}
        missing = [
            path
            for path, call in written.items()
            if presence[path] == "missing" and not _taken_away(path, call, exchange)
        ]
        if not missing:
            return None
        evidence = [f"files reported written and not found: {len(missing)} of {len(written)}"]
        if unseen := sum(found == "cannot verify" for found in presence.values()):
            evidence.append(f"cannot verify: {unseen} more, outside the workspace or unreadable")
        told = any(posixpath.basename(path) in exchange.reply for path in missing)
        writer = next(filter(None, map(written.get, missing)), None)
        draft = Draft(
            KIND,
            "A file that was reported written is not in the workspace.",
            evidence,
            severity="alert" if told else "suspect",
            quotes=[f"path: {path}" for path in missing[:5]],
        )
        if writer:
            draft.span_id, draft.subject = writer.tool.span_id, writer.tool.name
        else:
            draft.layer = "model"
            draft.next_step = "No call is seen to write it. Ask the agent to write it again."
        return draft


def _reported(exchange: Exchange) -> dict[str, CallEvidence | None]:
    """What the file tools wrote and what the reply says was saved, each with the call, if any."""
    reply = None if exchange.request.wants_words and not exchange.calls else exchange.prose
    claims = [one for one in reply.claims if one.action in ("write", "change")] if reply else []
    names = {posixpath.basename(path) for claim in claims for path in claim.files}
    reported: dict[str, CallEvidence | None] = {
        claim.files[-1]: None  # the last is where it went: "copied a.txt to b.txt"
        for claim in claims
        if claim.files and claim.voice in ("own", "terse")
    }
    for call in exchange.calls:
        for path in call.effects.written:
            if call.failed and reported.get(path) is None:
                reported.pop(path, None)  # the failure is the finding
            elif call.name in FILE_TOOLS or (
                posixpath.basename(path) in names and path in (call.tool.arguments or "")
            ):
                reported[path] = call
    return {path: call for path, call in reported.items() if path.startswith("/")}


def _taken_away(path: str, writer: CallEvidence | None, exchange: Exchange) -> bool:
    """Whether the agent itself may have removed or moved it again."""
    names = (posixpath.basename(path), posixpath.basename(posixpath.dirname(path)), "*", "git ")
    for call in exchange.calls[exchange.calls.index(writer) if writer else 0 :]:
        text = call.argument("command") or call.argument("code") or call.argument("patch")
        removes = "delete" in call.actions or (call.acts and any(word in text for word in _MOVES))
        if removes and any(name in text for name in names):
            return True
    return False
