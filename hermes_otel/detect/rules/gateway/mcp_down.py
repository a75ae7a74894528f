"""An MCP server is gone."""

from collections.abc import Mapping

from hermes_otel.detect.kind import Draft, Kind
from hermes_otel.detect.location import at_line
from hermes_otel.detect.memory import Streak, extend, remember
from hermes_otel.detect.rule import LineHandler, Rule
from hermes_otel.detect.saving import SavedState
from hermes_otel.hermes.catalogue import on
from hermes_otel.hermes.lines import gateway, mcp, tools
from hermes_otel.hermes.outcomes import provider_reason
from hermes_otel.hermes.results import unreachable_mcp_server
from hermes_otel.hermes.tools import is_mcp_tool, is_served_by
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


class State(SavedState):
    failed_calls: dict[str, Streak] = {}
    flaps: dict[str, Streak] = {}
    parked_ts: dict[str, float] = {}  # servers whose recovery Hermes will log


class McpDown(Rule):
    name = "mcp_down"
    kinds = (KIND,)
    state: State

    def lines(self) -> Mapping[str, LineHandler]:
        return {
            **on(self._gave_up, mcp.McpGaveUp, mcp.McpConnectFailed),
            **on(self._retrying, mcp.McpRetrying),
            **on(self._reviving, mcp.McpReviving),
            **on(self._registered, mcp.McpRegistered, mcp.McpUnparked),
            **on(self._call_failed, mcp.McpCallFailed),
            **on(self._tool_failed, tools.ToolError),
            **on(self._tool_worked, tools.ToolCompleted),
            **on(self._restarted, gateway.GatewayStarting),
        }

    def _gave_up(self, event: mcp.McpEvent, place: Place | None) -> None:
        server, parked = event.server, isinstance(event, mcp.McpGaveUp) and event.parked
        if isinstance(event, mcp.McpGaveUp) and event.until_revived:
            remember(self.state.parked_ts, server, event.ts)
        extend(self.state.flaps, server, event, _FLAP_PAUSE_S)
        told_again = isinstance(event, mcp.McpConnectFailed) and self.findings.has(KIND, server)
        wait_s = _PROBE_S if parked or told_again else 0
        self._begin(server, "Hermes could not connect to it", event.error, wait_s, event, None)

    def _retrying(self, event: mcp.McpRetrying, place: Place | None) -> None:
        server = event.server
        streak = extend(self.state.flaps, server, event, _FLAP_PAUSE_S)
        if streak.count >= _FLAPS and streak.seconds >= _PROBE_S:
            self._begin(server, "its connection keeps failing", event.message, 0, event, None)
            self._expire(server, event.ts + 2 * _PROBE_S)
        else:
            self._reviving(event, place)

    def _reviving(self, event: mcp.McpEvent, place: Place | None) -> None:
        """Before 0.20, a revival that works logs nothing more."""
        self._expire(event.server, event.ts + _CONNECT_S)

    def _expire(self, server: str, ts: float) -> None:
        if server not in self.state.parked_ts:
            self.findings.expire(KIND, server, ts)

    def _registered(self, event: mcp.McpEvent, place: Place | None) -> None:
        self._works(event.server, event.ts)

    def _works(self, server: str, ts: float) -> None:
        self.state.failed_calls.pop(server, None)
        self.state.parked_ts.pop(server, None)
        self.findings.end(KIND, server, ts)

    def _call_failed(self, event: mcp.McpCallFailed, place: Place | None) -> None:
        server, error = event.server, event.error.partition("\n")[0]
        streak = extend(self.state.failed_calls, server, event, within_s=86_400)
        if streak.count >= (2 if event.disconnected else 3):
            self._begin(server, "calls to it keep failing", error, 0, event, place)

    def _tool_failed(self, event: tools.ToolError, place: Place | None) -> None:
        preview = event.preview
        if is_mcp_tool(event.tool) and (server := unreachable_mcp_server(preview)):
            self._begin(server, "Hermes refuses calls to it", preview, 0, event, place)

    def _tool_worked(self, event: tools.ToolCompleted, place: Place | None) -> None:
        tool = event.tool
        if not is_mcp_tool(tool):
            return
        for server in {*self.state.failed_calls, *self.findings.names(KIND)}:
            if is_served_by(tool, server):
                self._works(server, event.ts)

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
        if provider_reason(error) == "auth":
            draft.evidence.append("reason: auth")
            draft.next_step = "Sign in again with `hermes mcp login`, or renew its key."
        where = at_line(event, place or Place(None, None, None))
        where.key = f"{server} {event.stamp}"
        self.findings.begin(server, draft, where, due_ts=event.ts + wait_s + self.limits.mcp_grace)
