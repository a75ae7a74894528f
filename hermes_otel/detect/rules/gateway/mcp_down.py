"""An MCP server is gone."""

import re
from collections.abc import Mapping

from hermes_otel.detect.kind import Draft, Kind
from hermes_otel.detect.location import at_line
from hermes_otel.detect.memory import Streak, extend
from hermes_otel.detect.rule import LineHandler, Rule
from hermes_otel.detect.saving import SavedState
from hermes_otel.model.events import LogEvent
from hermes_otel.model.moment import Place

KIND = Kind(
    name="mcp_down",
    severity="alert",
    layer="environment",
    next_step="Test it with `hermes mcp test`, read logs/mcp-stderr.log, then /reload-mcp.",
)
_PROBE_S = 300  # Hermes 0.19 tries a parked server this often
_CONNECT_S = 90
_FLAPS, _FLAP_PAUSE_S = 6, 120
_REFUSAL = re.compile(
    r"MCP server '([^'\n]{1,64})' "
    r"(?:is not connected|is unreachable|transport is down|requires re-auth)"
)
_BROKEN_PIPE = re.compile(r"closed|broken|connect|terminated|^\s*$", re.IGNORECASE)


class State(SavedState):
    failed_calls: dict[str, Streak] = {}
    flaps: dict[str, Streak] = {}


class McpDown(Rule):
    name = "mcp_down"
    kinds = (KIND,)
    state: State

    def lines(self) -> Mapping[str, LineHandler]:
        return {
            "mcp_gave_up": self._gave_up,
            "mcp_connect_failed": self._gave_up,
            "mcp_retrying": self._retrying,
            "mcp_reviving": self._reviving,
            "mcp_registered": self._registered,
            "mcp_call_failed": self._call_failed,
            "tool_error": self._tool_failed,
            "tool_completed": self._tool_worked,
            "gateway_starting": self._restarted,
        }

    def _gave_up(self, event: LogEvent, place: Place | None) -> None:
        server, fields = event.fields["server"], event.fields
        extend(self.state.flaps, server, event, _FLAP_PAUSE_S)
        told_again = event.kind == "mcp_connect_failed" and self.findings.has(KIND, server)
        wait_s = _PROBE_S if fields.get("parked") or told_again else 0
        self._begin(server, "Hermes could not connect to it", fields["error"], wait_s, event, None)

    def _retrying(self, event: LogEvent, place: Place | None) -> None:
        server = event.fields["server"]
        streak = extend(self.state.flaps, server, event, _FLAP_PAUSE_S)
        if streak.count >= _FLAPS and streak.seconds >= _PROBE_S:
            self._begin(server, "its connection keeps failing", event.message, 0, event, None)
            self.findings.expire(KIND, server, event.ts + 2 * _PROBE_S)
        else:
            self._reviving(event, place)

    def _reviving(self, event: LogEvent, place: Place | None) -> None:
        """A revival that works logs nothing more."""
        self.findings.expire(KIND, event.fields["server"], event.ts + _CONNECT_S)

    def _registered(self, event: LogEvent, place: Place | None) -> None:
        self.state.failed_calls.pop(event.fields["server"], None)
        self.findings.end(KIND, event.fields["server"], event.ts)

    def _call_failed(self, event: LogEvent, place: Place | None) -> None:
        server, error = event.fields["server"], event.fields["error"].partition("\n")[0]
        streak = extend(self.state.failed_calls, server, event, within_s=86_400)
        if streak.count >= (2 if _BROKEN_PIPE.search(error) else 3):
            self._begin(server, "calls to it keep failing", error, 0, event, place)

    def _tool_failed(self, event: LogEvent, place: Place | None) -> None:
        preview = event.fields["preview"]
        if event.fields["tool"].startswith("mcp_") and (found := _REFUSAL.search(preview)):
            self._begin(found[1], "Hermes refuses calls to it", preview, 0, event, place)

    def _tool_worked(self, event: LogEvent, place: Place | None) -> None:
        tool = event.fields["tool"]
        if not tool.startswith("mcp_"):
            return
        for server in {*self.state.failed_calls, *self.findings.names(KIND)}:
            if tool[len("mcp_") :].lstrip("_").startswith(re.sub(r"\W", "_", server) + "_"):
                self.state.failed_calls.pop(server, None)
                self.findings.end(KIND, server, event.ts)

    def _restarted(self, event: LogEvent, place: Place | None) -> None:
        """A server that has been removed from the settings is never mentioned again."""
        for server in self.findings.names(KIND):
            streak = self.state.flaps.get(server)
            if streak is None or event.ts - streak.last_ts > _FLAP_PAUSE_S:
                self.findings.expire(KIND, server, event.ts + 2 * _PROBE_S)

    def _begin(
        self,
        server: str,
        evidence: str,
        error: str,
        wait_s: float,
        event: LogEvent,
        place: Place | None,
    ) -> None:
        draft = Draft(
            KIND,
            f"The MCP server '{server}' is down, so the agent lacks its tools.",
            [evidence],
            quotes=[error and f"error: {error.lstrip(': ')}"],
            subject=server,
        )
        where = at_line(event, place or Place(None, None, None))
        where.key = f"{server} {event.stamp}"
        self.findings.begin(server, draft, where, due_ts=event.ts + wait_s + self.limits.mcp_grace)
