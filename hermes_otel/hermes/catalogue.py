"""Every log line that the sidecar understands, for Hermes 0.13 to 0.19. A new line is one entry.

A pattern is matched at the start of the message, and may leave a tail: Hermes appends fields from
one release to the next. Logger names moved between releases, so they are not part of a match.
An error can be empty, as many timeouts are, and the space before it is then gone too.
"""

import re
from typing import NamedTuple


class Line(NamedTuple):
    kind: str
    pattern: str


_ADAPTER = r"\[(?P<adapter>[^\]]+)\] "
# How an adapter names itself on its connection lines: "[Telegram] ", "[QQBot:102] ", "Signal SSE: ".
_LINK = r"\[?(?P<platform>(?<=\[)\w+|Signal|Matrix|Mattermost|SimpleX|IRC)(?:(?::\w+)?\]|(?: SSE| WS)?:?) "
_JOB = r"Job '(?P<job>.*?)'"  # the job's name on some lines, its id on others
_MCP = r"MCP server '(?P<server>[^']*)'"
_CHILD = r"(?:\[subagent-\d+\] ?)?"
_TOOL_TIME = r"\((?P<seconds>\d{1,9}\.\d+)s"
_TURN_END = (
    r"Turn ended: reason=(?P<reason>\w+)(?P<detail>.*?) model=(?P<model>\S*)"
    r" api_calls=(?P<calls>\d+)/(?P<limit>\d+) .*?response_len=(?P<length>\d+)"
    r" session=(?P<session>\S+)"
)

# fmt: off
LINES = (
    # Turns.
    Line("turn_start", r"conversation turn: session=(?P<session>\S+) model=(?P<model>.*?) provider=(?P<provider>.*?) platform=(?P<platform>\S+) history=(?P<history>\d+).*? msg=(?P<preview>.*)"),
    Line("turn_end", _TURN_END),
    Line("turn_end", r"Turn ended with pending tool result.*?" + _TURN_END),
    Line("loop_error", r"Outer loop error in API call"),
    Line("cli_exit", r"CLI cleanup calling memory shutdown for session (?P<session>\S+)"),

    # Model calls.
    Line("llm_call", r"API call #(?P<number>\d{1,9}): model=(?P<model>.*?) provider=(?P<provider>.*?) in=(?P<input>\d+) out=(?P<output>\d+) .*?latency=(?P<seconds>\d{1,9}\.\d+)s(?: cache=(?P<cached>\d+))?"),
    Line("llm_failed", r"API call failed \(attempt (?P<attempt>\d+)/\d+\) error_type=(?P<type>\S+).*? provider=(?P<provider>.*?) base_url=.*? model=(?P<model>.*?) summary=(?P<error>.*)"),
    Line("llm_failed", r"API call failed \(attempt (?P<attempt>\d+)/\d+\)(?: error_type=(?P<type>\S+))?(?P<error>.*)"),
    Line("llm_backoff", r"Retrying API call in (?P<seconds>\d{1,9}(?:\.\d+)?)s"),
    Line("llm_invalid", r"Invalid API response \(retry (?P<attempt>\d+)/\d+\): ?(?P<error>.*)"),
    Line("llm_gave_up", _CHILD + r"API call failed after \d+ retries\. (?P<error>.*)"),
    Line("llm_gave_up", _CHILD + r"Non-retryable client error: ?(?P<error>.*)"),
    Line("llm_gave_up", _CHILD + r"(?P<error>Invalid API response after \d+ retries)"),
    Line("llm_gave_up", _CHILD + r"Output-cap error not routed into compression[^:]*:? ?(?P<error>.*)"),
    Line("llm_refused", _CHILD + r"Model declined to respond"),
    Line("context_overflow", _CHILD + r"Context (?:length exceeded: .*Cannot compress|compression failed after|overflow .*auto-compaction disabled)"),
    Line("context_overflow", _CHILD + r"413 (?:payload too large|compression failed)"),
    Line("fallback", r"Fallback activated: (?P<old>.*?) → (?P<model>.*?) \((?P<provider>[^()]*)\)"),
    Line("fallback", r"Fallback activated after empty responses: now using (?P<model>.*?) on (?P<provider>\S+)"),
    Line("fallback_failed", r"Failed to activate fallback (?P<model>\S+): ?(?P<error>.*)"),
    Line("provider_unusable", r"Primary provider (?P<error>(?:auth failed|rate-limited).*) — trying fallback"),
    Line("provider_replaced", r"Fallback provider resolved: (?P<provider>\S+)(?: model=(?P<model>\S+))?"),
    Line("provider_replaced", _JOB + r": fallback resolved to (?P<provider>\S+)(?: model (?P<model>\S+))?"),
    Line("stream_stale", r"Stream stale for (?P<seconds>\d{1,9})s"),
    Line("stream_stale", r"Non-streaming API call stale for (?P<seconds>\d{1,9})s"),
    Line("stream_stale", r"Bedrock stream stale for (?P<seconds>\d{1,9})s"),
    Line("stream_stale", r"Codex stream produced no (?:bytes within TTFB cutoff \(|SSE events for )(?P<seconds>\d{1,9})s"),
    Line("stream_dropped", r"Stream ended with no finish_reason"),
    Line("stream_dropped", r"Streaming failed after partial delivery"),
    Line("stream_dropped", r"Partial stream delivered before error"),
    Line("stream_retry", r"Stream .*? on attempt \d+/\d+ — retrying"),
    Line("credential_rotated", r"Credential \S+ \((?P<why>[^)]*)\) — rotated"),

    # Empty replies. Each of these says that the reply just logged was thrown away.
    Line("empty_retry", r"Empty response after (?:tool calls|\d+ retries) — "),
    Line("empty_retry", r"Empty response \(no content or reasoning\) — retry"),
    Line("empty_retry", r"Empty follow-up after tool calls"),
    Line("empty_retry", r"Thinking-only response"),
    Line("empty_final", r"Empty response \(no content or reasoning\) after \d+ retries"),
    Line("empty_final", r"Reasoning-only response"),

    # Tools.
    Line("tool_completed", r"tool (?P<tool>\S+) completed " + _TOOL_TIME + r", (?P<chars>\d+) chars"),
    Line("tool_failed", r"tool (?P<tool>\S+) failed " + _TOOL_TIME + r"\): ?(?P<preview>.*)"),
    Line("tool_cancelled", r"tool (?P<tool>\S+) cancelled " + _TOOL_TIME),
    Line("tool_error", r"Tool (?P<tool>\S+) returned error " + _TOOL_TIME + r"\): ?(?P<preview>.*)"),
    Line("tool_raised", r"Tool (?P<tool>\S+) dispatch error"),
    Line("tool_raised", r"handle_function_call raised for (?P<tool>[^\s:]+)"),
    Line("tool_raised", r"_invoke_tool raised for (?P<tool>[^\s:]+)"),
    Line("tool_batch_timeout", r"concurrent tool batch timed out after (?P<seconds>\d{1,9})"),
    Line("command_blocked", r"Hardline block: "),
    Line("command_blocked", r"Sudo stdin guard block: "),
    Line("command_blocked", r"User deny rule "),
    Line("command_blocked", r"Subagent auto-denied dangerous command"),
    Line("command_auto_approved", r"AUTO-APPROVED dangerous command"),
    Line("approval_answered", r"User (?:approved|denied) \d+ dangerous command"),
    Line("approval_notify_failed", r"Gateway approval notify failed"),
    Line("approval_notify_failed", r"Failed to send approval request"),

    # Compression.
    Line("compression_preflight", r"Preflight compression: "),
    Line("compression_start", r"context compression started: session=(?P<session>\S+) messages=(?P<messages>\d+) tokens=~(?P<tokens>[\d,]+|\w*)"),
    Line("compression_done", r"context compression done: session=(?P<session>\S+) messages=(?P<before>\d+)->(?P<after>\d+)(?: (?:rough_)?tokens=~(?P<tokens>[\d,]+))?"),
    Line("compression_skipped", r"compression skipped: another path is compressing session=(?P<session>\S+)"),
    Line("compression_stuck", r"Compression made no progress \(session=(?P<session>[^)]+)\)"),
    Line("compression_unsaved", r"Session DB compression split failed"),
    Line("summary_failed", r"Failed to generate context summary: ?(?P<error>.*)"),
    Line("summary_failed", r"Summary generation failed(?P<error>(?P<kept>.*?aborting compression)?.*)"),
    Line("summary_failed", r"Context compression: (?P<error>no provider available for summary)"),
    Line("summary_failed", r"context compression (?P<error>returned an empty transcript(?P<kept>; refusing)?)"),
    Line("summary_failed", r"Compaction completed with (?P<error>a deterministic fallback summary)"),
    Line("compression_gave_up", r"Compression skipped — (?:last \d+ compressions saved|repeated compaction attempts)"),
    Line("compression_gave_up", r"Session hygiene(?: auto-compress failed|: still ~)"),
    Line("session_wiped", r"Auto-resetting session (?P<session>\S+) after compression exhaustion"),
    Line("session_split", r"Session split detected: (?P<old>\S+) → (?P<session>\S+)"),
    Line("session_hygiene", r"Session hygiene: "),

    # Delegation.
    Line("subagent_failed", r"Subagent \d+ (?P<how>timed out|raised \S+) after (?P<seconds>\d{1,9}(?:\.\d+)?)s"),
    Line("subagent_failed", r"\[subagent-\d+\] failed"),
    Line("subagent_stale", r"Subagent \d+ appears stale"),
    Line("delegation_dispatched", r"Dispatched async delegation (?:batch )?(?P<delegation>\S+)"),
    Line("delegation_lost", r"Async delegation (?:batch )?(?P<delegation>[^\s:]+)(?: crashed|: failed to enqueue| finished but)"),
    Line("delegation_lost", r"Async delegation injection error"),
    Line("delegation_lost", r"Async-delegation completion pinned to .*? dropping injection"),
    Line("delegation_cancelled", r"Interrupted \d+ async delegation"),
    Line("review_failed", r"Background memory/skill review failed"),

    # Gateway messages.
    Line("message_in", r"inbound message: platform=(?P<platform>\S+) user=(?P<user>.*?) chat=(?P<chat>.*?) msg=(?P<preview>.*)"),
    Line("message_injected", r"Watch pattern notification — injecting for (?P<platform>\S+) chat=(?P<chat>\S+)"),
    Line("message_ready", r"response ready: platform=(?P<platform>\S+) chat=(?P<chat>.*?) time=(?P<seconds>\d{1,9}(?:\.\d+)?)s api_calls=(?P<calls>\d+) response=(?P<chars>\d+)"),
    Line("send_attempt", _ADAPTER + r"Sending response \(\d+ chars\) to (?P<chat>.*)"),
    Line("send_suppressed", r"Suppressing (?:normal final send|intentional silence marker) for session (?P<key>\S+?):?(?:\s|$)"),
    Line("send_retry", _ADAPTER + r"Send failed(?: \(attempt [^)]*\))?: ?(?P<error>.*)"),
    Line("send_recovered", _ADAPTER + r"Send succeeded on retry"),
    Line("send_failed", _ADAPTER + r"(?:Failed to deliver response after \d+ retries|Fallback send also failed): ?(?P<error>.*)"),
    Line("send_failed", _ADAPTER + r"response_delivery_dropped: (?P<error>.*? for (?P<chat>\S+).*)"),
    Line("send_error", _ADAPTER + r"(?:Failed to send (?:\w+ )?message|[Ss]end (?:error|failed to=\S+)): ?(?P<error>.*)"),
    Line("send_delayed", _ADAPTER + r"(?P<error>Telegram flood control on send .*? retrying in (?P<seconds>\d{1,9}).*)"),
    Line("attachment_lost", _ADAPTER + r"(?P<error>(?:Failed to send (?:media \(|image:)|Error sending (?:media|image|local file)|Post-stream [a-z ]+ delivery failed).*)"),
    Line("attachment_lost", r"(?P<error>Skipping unsafe MEDIA directive path.*)"),
    Line("queued_reply_lost", r"Failed to send first response before queued message: ?(?P<error>.*)"),
    Line("message_dropped", r"Dropping busy-mode follow-up for session"),
    Line("message_withdrawn", r"(?:HARD )?STOP (?:\([a-z ]+\) )?(?:for session|by) "),
    Line("message_withdrawn", r"Invalidated run generation for (?P<key>\S+) .*\((?!stale_running)"),
    Line("message_withdrawn", _ADAPTER + r"Suppressing stale response for interrupted session"),
    Line("attachment_sending", _ADAPTER + r"(?:Extracted \d+ image|extract_local_files found|Sending \d+ image)"),
    Line("message_error", r"Agent error in session (?P<key>\S+)(?P<error>.*)"),
    Line("message_error", _ADAPTER + r"Error handling message: ?(?P<error>.*)"),
    Line("agent_idle", r"Agent idle for (?P<seconds>\d{1,9})s .*?in session (?P<key>\S+)"),
    Line("user_unauthorized", r"Unauthorized user: "),

    # The gateway and its platforms.
    Line("gateway_starting", r"Starting Hermes Gateway"),
    Line("gateway_running", r"Gateway running with (?P<count>\d+) platform"),
    Line("gateway_idle", r"Gateway (?:will continue running for cron|started with no connected platforms)"),
    Line("gateway_idle", r"No adapter could be created for any"),
    Line("gateway_replacing", r"Replacing existing gateway instance"),
    Line("gateway_signalled", r"Received (?P<signal>.*?) (?P<planned>as a planned )?(?(planned)(?P<takeover>--replace)?|— initiating shutdown)"),
    Line("gateway_stopping", r"Stopping gateway(?P<restart> for restart)?"),
    Line("gateway_dormant", r"scale-to-zero: gateway idle .*going dormant"),
    Line("gateway_stopped", r"Gateway stopped"),
    Line("gateway_drain_timeout", r"Gateway drain timed out"),
    Line("gateway_failed", r"Gateway (?:exiting with failure|exiting cleanly|hit a non-retryable startup conflict|failed to connect any configured messaging platform): ?(?P<error>.*)"),
    Line("gateway_refused", r"Another gateway instance "),
    Line("gateway_refused", r"Gateway runtime lock is already held"),
    Line("gateway_refused", r"PID file race lost"),
    Line("platform_connecting", r"Connecting to (?P<platform>\w+)(?:\.\.\.| \(profile)"),
    Line("platform_connected", r"✓ (?P<platform>\S+) (?:re)?connected"),
    Line("platform_disconnected", r"✓ (?P<platform>\S+) disconnected"),
    Line("platform_failed", r"✗ (?P<platform>\S+) (?:failed to connect|error)(?P<error>.*)"),
    Line("platform_failed", r"Fatal (?P<platform>\S+) adapter error (?P<error>.*)"),
    Line("platform_retrying", r"(?P<platform>\S+) queued for background reconnection"),
    Line("platform_retrying", r"Reconnecting (?P<platform>\S+) \(attempt"),
    Line("platform_retrying", r"Reconnect (?P<platform>\S+) (?:failed|error:? ?(?P<error>.*))"),
    Line("platform_gave_up", r"Reconnect (?P<platform>[^\s:]+): (?:non-retryable error|no bot credential|adapter creation returned None)(?P<error>.*)"),
    Line("platform_gave_up", r"Giving up reconnecting (?P<platform>\S+)"),
    Line("platform_gave_up", r"No adapter (?:available for |for ')(?P<platform>\w+)(?:$|' — is the plugin installed)"),
    Line("platform_paused", r"(?P<platform>\w+) paused after \d+ consecutive failures \((?P<manual>paused via )?(?P<error>.*?)\) — "),
    Line("platforms_all_down", r"No connected messaging platforms remain"),
    # An adapter's own connection. "link_lost" is always followed by a line once it is mended; "link_trouble" is not.
    Line("link_restored", _LINK + r"(?:Telegram polling (?:resumed|restarted)|(?:WebSocket |Socket Mode |Pub/Sub stream )?(?:[Rr]ec|[Cc])onnected\b(?! in degraded)|Session resumed|Ready\b)"),
    Line("link_abandoned", _LINK + r"(?P<error>Max reconnect attempts reached|Too many quick disconnects|Session expired; pausing|[^\n]{0,200}— stopping reconnect)"),
    Line("link_lost", _LINK + r"(?P<error>(?:Telegram (?:network error \(attempt|polling (?:conflict|degraded|reconnect failed|retry)|updater is not running)|Connected in degraded|Updater (?:not running|made no getUpdates progress)|getUpdates consumer appears wedged).*)"),
    Line("link_lost", _LINK + r"(?P<error>(?:Telegram (?:polling could not|reconnect task wedged)|Discord Gateway WebSocket remained unhealthy).*)"),
    Line("link_lost", r"\[(?P<platform>QQBot)(?::\w+)?\] (?P<error>(?:WebSocket (?:closed|error)|Reconnect failed).*)"),
    Line("link_trouble", _LINK + r"(?P<error>(?:[^\n]{0,160}?(?:[Rr]econnecting|[Rr]econnect(?:ion)? failed|forcing reconnect)|getUpdates failed|(?:[Ss]ync|[Pp]oll|IMAP fetch|WebSocket|Telegram polling) (?:error|_redact)).*)"),
    Line("library_trouble", r"(?P<error>Attempting a reconnect in .*)"),
    Line("library_trouble", r"(?P<error>receive message loop exit.*)"),
    Line("library_trouble", r"(?P<error>connect failed, err.*)"),
    Line("redaction_setting", r"Secret redaction: (?P<state>ENABLED|DISABLED)"),
    Line("http_access", r"\S+ \[(?P<time>\d\d/\w+/\d{4}:[\d:]+) (?P<offset>[+-]\d{4})\] "),

    # Cron.
    Line("cron_start", r"Running job '(?P<name>.*)' \(ID: (?P<id>[^)]+)\)"),
    Line("cron_prompt", r"Prompt: "),
    Line("cron_done", _JOB + r" completed successfully"),
    Line("cron_failed", _JOB + r" failed: ?(?P<error>.*)"),
    Line("cron_idle", _JOB + r" idle for (?P<seconds>\d{1,9})s"),
    Line("cron_delivered", _JOB + r": delivered to (?P<platform>[^:\s]+)"),
    Line("cron_silent", _JOB + r"(?:: agent returned .*skipping delivery| \(no_agent\): empty stdout)"),
    Line("cron_gated", _JOB + r" \((?:ID: (?P<id>[^)]+)|no_agent)\): wakeAgent=false"),
    Line("cron_blocked", _JOB + r"(?: \(ID: (?P<id>[^)]+)\): blocked by prompt-injection|: SKIPPED — )"),
    Line("cron_late", _JOB + r" missed its scheduled time \((?P<due>.*?), grace=\d+s\)\. (?P<action>Fast-forwarding|Running now)"),
    Line("cron_overlap", _JOB + r" already running"),
    Line("cron_dropped", _JOB + r"(?: not dispatched:|: one-shot dispatch limit .*removing stale)"),
    Line("save_failed", _JOB + r": (?P<error>SessionDB init did not return.*)"),
    Line("cron_note", _JOB + r": (?P<error>(?P<undelivered>no delivery target|failed to load gateway config|unknown platform|platform '[^']*' not configured|delivery to |delivery error).*)"),
    Line("cron_note", _JOB + r": (?P<error>(?P<doubtful>deliver=origin but no origin|media send failed|failed to send media|cannot send media).*)"),
    Line("cron_note", _JOB + r": ?(?P<error>.*)"),  # most delivery errors, as a WARNING or an ERROR
    Line("cron_undelivered", r"Delivery failed for job (?P<job>[^\s:]+): ?(?P<error>.*)"),
    Line("cron_crashed", r"Error processing job (?P<job>[^\s:]+): ?(?P<error>.*)"),
    Line("cron_tick_error", r"Cron tick error: ?(?P<error>.*)"),
    Line("cron_tick_error", r"(?P<error>(?:IOError reading|Failed to auto-repair) jobs\.json.*)"),

    # MCP servers.
    Line("mcp_registered", _MCP + r" \([^)]*\): registered"),
    Line("mcp_retrying", _MCP + r" (?:initial connection failed|connection lost|keepalive failed)"),
    Line("mcp_gave_up", _MCP + r" failed (?:initial connection after|after \d+ reconnection|initial OAuth)[^,]*(?P<parked>, parking)?[^:]*:? ?(?P<error>.*)"),
    Line("mcp_reviving", _MCP + r": attempting revival"),
    Line("mcp_connect_failed", r"Failed to connect to " + _MCP + r"(?P<error>.*)"),
    Line("mcp_call_failed", r"MCP tool (?P<server>[^/\s]+)/(?P<tool>\S+) call failed: ?(?P<error>.*)"),
    Line("mcp_call_failed", _MCP + r": (?P<error>(?:reconnect did not ready|lazy reconnect after stdio recycle failed).*)"),

    # Hermes' own storage.
    Line("save_failed", r"Session DB (?:creation|append_message|transcript append) failed(?P<error>.*)"),
    Line("save_failed", r"SQLite session store not available(?P<error>.*)"),
    Line("save_failed", r"Session DB transcript pending queue full(?P<error>.*)"),
    Line("save_failed", r"Failed to (?:save session log|initialize SessionDB)(?P<error>.*)"),
    Line("save_failed", r"Incremental tool-call persistence failed(?P<error>.*)"),
    Line("save_failed", r"Early turn-start session persistence failed(?P<error>.*)"),
    Line("save_failed", r"finalize_turn: _persist_session failed(?P<error>.*)"),
    Line("save_lagged", r"Persisted transcript lagged live cached history for session (?P<session>\S+)"),
    Line("database_damaged", r"state\.db (?:schema is malformed|write failed with an FTS-corruption)"),
    Line("database_repaired", r"state\.db (?:FTS indexes rebuilt|schema repaired)"),

    # The GUI.
    Line("ws_open", r"ws accepted peer=(?P<peer>\S+)"),
    Line("ws_close", r"ws closed peer=(?P<peer>\S+) reason=(?P<reason>\w+).*? messages=(?P<messages>\d+)"),
    Line("ws_trouble", r"ws [a-z ]+?(?: \([^)]*\))? peer=(?P<peer>\S+)"),

    # Known, and of no use for spans. Unlike the routine lines below, they are searched for secrets.
    Line("chatter", r"HTTP Request: "),
    Line("chatter", r"Sent shutdown notification to "),
    Line("chatter", r"delegate_task: async delivery unsupported"),
    Line("chatter", _ADAPTER + r"(?:set_my_commands|Flushing text batch|Using custom|API server|extract_local_files|Telegram (?:menu|fallback-IP))"),
)
# fmt: on

# Lines that say nothing about Hermes' work. They are most of a log, and are passed over unread.
# A warning from one of these loggers is read all the same.
ROUTINE_LOGGERS = (
    "hermes_cli.plugins",
    "hermes_cli.web_server",
    "hermes.security_audit",
    "agent.auxiliary_client",
    "agent.model_metadata",
    "telegram.ext.Application",
    "tools.environments.base",
    "tools.environments.local",
    "tools.file_tools",
    "tools.tirith_security",
)
ROUTINE_OPENINGS = (
    "OpenAI client ",
    "check_fn ",
    "No .env file found",
    "Loaded environment variables",
    "Streaming failed before delivery",
    "Shutdown phase: ",
    "kanban dispatcher: ",
    "Session storage: ",
    "Agent budget: ",
    "Channel directory built",
    "Press Ctrl+C to stop",
    "Gateway housekeeping ",
    "Cron ticker ",
    "In-process cron scheduler ",
    "Shutdown context: ",
    "Agent cache idle",
    "Creating new local environment",
    "local environment ready",
    "Cleaned up inactive environment",
    "Manually cleaned up environment",
    "Cleaned ",
    "Shutting down ",
)

_KEY_LENGTH = 4
_LITERAL_OPENING = re.compile(r"(?:\(\?P<\w+>)?([^\\(\[.?*+|]*)")
Candidates = list[tuple[str, re.Pattern[str]]]


def _index() -> tuple[dict[str, Candidates], Candidates]:
    """Patterns by their first letters, so that a line meets two or three of them, not all."""
    by_opening: dict[str, Candidates] = {}
    others: Candidates = []
    for kind, pattern in LINES:
        found = _LITERAL_OPENING.match(pattern)
        opening = found[1][:_KEY_LENGTH] if found else ""
        group = by_opening.setdefault(opening, []) if len(opening) == _KEY_LENGTH else others
        group.append((kind, re.compile(pattern, re.DOTALL)))
    return {opening: group + others for opening, group in by_opening.items()}, others


_BY_OPENING, _OTHERS = _index()
# No field lies further into a message than this, and the bound keeps every match quick.
MATCHED_CHARS = 2000


def identify(message: str) -> tuple[str, dict[str, str]]:
    """The kind of a log message and its fields, or "" if it is not listed."""
    for kind, pattern in _BY_OPENING.get(message[:_KEY_LENGTH], _OTHERS):
        if found := pattern.match(message, 0, MATCHED_CHARS):
            return kind, found.groupdict("")
    return "", {}


# How the lines that spans are made of begin. One that begins so and is not listed has changed.
_ESSENTIAL_OPENINGS = {
    "turn_start": "conversation turn",
    "turn_end": "Turn ended",
    "llm_call": "API call #",
    "message_in": "inbound message",
    "message_ready": "response ready",
}


def resembles(message: str) -> str:
    """The essential kind that an unlisted message seems to be a new form of, or ""."""
    return next(
        (kind for kind, text in _ESSENTIAL_OPENINGS.items() if message.startswith(text)), ""
    )
