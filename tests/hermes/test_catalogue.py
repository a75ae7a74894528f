"""The shape of each log line that the sidecar understands, as Hermes 0.13 to 0.22 write it."""

# ruff: noqa: E501  # a table, one line of Hermes' to a row

import random
import re

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hermes_otel.hermes.catalogue import CATALOGUE, read_line
from hermes_otel.hermes.drift import resembles
from hermes_otel.model.events import LogEvent

END = "model=m api_calls=2/90 budget=2/90 tool_turns=1 last_msg_role=tool response_len=7 session=s"
ROUTE = "thread=Thread-1 (run):7 provider=p base_url=https://p.test model=m"

# A message, its kind, and the fields worth checking.
# fmt: off
EXAMPLES = [
    ("conversation turn: session=s model=a b provider=p platform=cli history=4 msg='hi'", "turn_start", {"session": "s", "model": "a b", "history": 4, "preview": "'hi'"}),
    (f"Turn ended: reason=text_response(finish_reason=stop) {END}", "turn_end", {"reason": "text_response", "detail": "(finish_reason=stop)", "length": 7}),
    (f"Turn ended: reason=local_processing_error(a (b)\nc) {END}", "turn_end", {"reason": "local_processing_error", "session": "s"}),
    (f"Turn ended with pending tool result (agent may appear stuck). Turn ended: reason=unknown {END} last_tool=t", "turn_end", {"reason": "unknown", "session": "s"}),
    ("Outer loop error in API call #3", "loop_error", {}),
    ("CLI cleanup calling memory shutdown for session s with 4 message(s)", "cli_exit", {"session": "s"}),

    ("API call #1: model=m provider=p in=10 out=2 total=12 latency=1.5s", "llm_call", {"input": 10, "output": 2, "seconds": 1.5, "cached": None}),
    ("API call #2: model=m provider=p in=10 out=2 total=12 latency=1.5s cache=9/10 (90%)", "llm_call", {"cached": 9}),
    (f"API call failed (attempt 1/3) error_type=E {ROUTE} summary=HTTP 500", "llm_failed", {"attempt": 1, "model": "m", "error": "HTTP 500"}),
    ("API call failed (attempt 2/3) error_type=E", "llm_failed", {"attempt": 2, "type": "E"}),
    (f"Retrying API call in 2.618s (attempt 1/3) {ROUTE} policy=default error=x", "llm_backoff", {"seconds": 2.618}),
    ("Invalid API response (retry 1/3): no choices | Provider: p", "llm_invalid", {"attempt": 1}),
    ("[subagent-0] API call failed after 3 retries. HTTP 500 | provider=p", "llm_gave_up", {"error": "HTTP 500 | provider=p"}),
    ("Non-retryable client error: Error code: 401", "llm_gave_up", {"error": "Error code: 401"}),
    ("Invalid API response after 3 retries.", "llm_gave_up", {}),
    ("Model declined to respond (finish_reason=content_filter). model=m", "llm_refused", {}),
    ("Context length exceeded: 1,000 tokens. Cannot compress further.", "context_overflow", {}),
    ("Context compression failed after 3 attempts.", "context_overflow", {}),
    ("413 payload too large. Cannot compress further.", "context_overflow", {}),
    ("Output-cap error not routed into compression (max_tokens over provider cap): x", "llm_gave_up", {"error": "x"}),
    ("Fallback activated: a → b (p)", "fallback", {"old": "a", "model": "b", "provider": "p"}),
    ("Fallback activated after empty responses: now using b on p", "fallback", {"model": "b"}),
    ("Failed to activate fallback b: no key", "fallback_failed", {"model": "b"}),
    ("Primary provider auth failed: revoked — trying fallback", "provider_unusable", {"error": "auth failed: revoked"}),
    ("Fallback provider resolved: p model=b", "provider_replaced", {"provider": "p", "model": "b"}),
    ("Job 'j': fallback resolved to p", "provider_replaced", {"provider": "p", "model": ""}),
    ("Stream stale for 180s (threshold 180s) — no chunks received.", "stream_stale", {"seconds": 180}),
    ("Non-streaming API call stale for 300s (threshold 300s).", "stream_stale", {"seconds": 300}),
    ("Bedrock stream stale for 90s (threshold 90s)", "stream_stale", {"seconds": 90}),
    ("Codex stream produced no bytes within TTFB cutoff (46s > 45s, model=m).", "stream_stale", {"seconds": 46}),
    ("Stream ended with no finish_reason after delivering text", "stream_dropped", {}),
    ("Streaming failed after partial delivery, not retrying: x", "stream_dropped", {}),
    ("Partial stream delivered before error; returning length-truncated stub", "stream_dropped", {}),
    ("Stream drop on attempt 1/3 — retrying. subagent_id=-", "stream_retry", {}),
    ("Credential 429 (rate limit) — rotated to pool entry 2", "credential_rotated", {"why": "rate limit"}),

    ("Empty response after tool calls — nudging model to continue processing", "empty_retry", {}),
    ("Empty response (no content or reasoning) — retry 1/3 (model=m)", "empty_retry", {}),
    ("Empty follow-up after tool calls — using prior turn content", "empty_retry", {}),
    ("Thinking-only response (no visible content) — prefilling", "empty_retry", {}),
    ("Empty response (no content or reasoning) after 3 retries. No fallback", "empty_final", {}),
    ("Reasoning-only response (no visible content) after exhausting retries", "empty_final", {}),

    ("tool patch completed (0.42s, 118 chars)", "tool_completed", {"tool": "patch", "seconds": 0.42, "chars": 118}),
    ('tool patch failed (0.42s): {"error":\n', "tool_failed", {"preview": '{"error":\n'}),
    ("tool patch cancelled (0.42s)", "tool_cancelled", {"seconds": 0.42}),
    ("Tool patch returned error (0.42s): no", "tool_error", {"tool": "patch", "preview": "no"}),
    ("Tool patch dispatch error: x", "tool_raised", {"tool": "patch"}),
    ("handle_function_call raised for patch: x", "tool_raised", {"tool": "patch"}),
    ("_invoke_tool raised for patch: x", "tool_raised", {"tool": "patch"}),
    ("concurrent tool batch timed out after 420.0s; 1 tool(s) still running: t", "tool_batch_timeout", {}),
    ("Hardline block: x (command: y)", "command_blocked", {}),
    ("Sudo stdin guard block: x (command: y)", "command_blocked", {}),
    ("User deny rule 'x' blocked command: y", "command_blocked", {}),
    ("Subagent auto-denied dangerous command: y (x).", "command_blocked", {}),
    ("AUTO-APPROVED dangerous command in non-interactive non-gateway context", "command_auto_approved", {}),
    ("User denied 1 dangerous command(s) via /deny", "approval_answered", {}),
    ("Gateway approval notify failed: x", "approval_notify_failed", {}),
    ("Failed to send approval request: x", "approval_notify_failed", {}),

    ("Preflight compression: ~90,000 tokens >= 80,000 threshold", "compression_preflight", {}),
    ("context compression started: session=s messages=90 tokens=~9,000 model=m", "compression_start", {"messages": 90, "tokens": 9000}),
    ("context compression done: session=t messages=90->9 tokens=~900", "compression_done", {"session": "t", "after": 9, "tokens": 900}),
    ("context compression done: session=t messages=90->9 rough_tokens=~900 awaiting_real_usage=true", "compression_done", {"tokens": 900}),
    ("compression skipped: another path is compressing session=s (holder=h)", "compression_skipped", {"session": "s"}),
    ("Compression made no progress (session=s) — skipping boundary rewrite.", "compression_stuck", {"session": "s"}),
    ("Session DB compression split failed — new session will NOT be indexed: x", "compression_unsaved", {}),
    ("Failed to generate context summary: x", "summary_failed", {"error": "x"}),
    ("Summary generation failed — inserting static fallback context marker", "summary_failed", {"kept": False}),
    ("Summary generation failed — aborting compression (x)", "summary_failed", {"kept": True}),
    ("Context compression: no provider available for summary. Middle turns", "summary_failed", {}),
    ("context compression returned an empty transcript; refusing to rotate session=s", "summary_failed", {}),
    ("Compaction completed with a deterministic fallback summary. fallback_compression_streak=1", "summary_failed", {}),
    ("Compression skipped — last 2 compressions saved <10% each.", "compression_gave_up", {}),
    ("Session hygiene auto-compress failed: x", "compression_gave_up", {}),
    ("Auto-resetting session s after compression exhaustion.", "session_wiped", {"session": "s"}),
    ("Session split detected: s → t (compression)", "session_split", {"old": "s", "session": "t"}),
    ("Session hygiene: compressed 90 → 9 msgs", "session_hygiene", {}),

    ("Subagent 0 timed out after 600.0s", "subagent_failed", {"how": "timed out"}),
    ("[subagent-1] failed\nTraceback", "subagent_failed", {}),
    ("Subagent 0 appears stale (no progress for 15 heartbeat cycles", "subagent_stale", {}),
    ("Dispatched async delegation batch d (2 task(s), session_key=k)", "delegation_dispatched", {"delegation": "d"}),
    ("Async delegation batch d: failed to enqueue completion event", "delegation_lost", {"delegation": "d"}),
    ("Async delegation injection error: x", "delegation_lost", {}),
    ("Async-delegation completion pinned to session s, which is ended — dropping injection", "delegation_lost", {}),
    ("Interrupted 2 async delegation(s) (stop)", "delegation_cancelled", {}),
    ("Background memory/skill review failed: x", "review_failed", {}),

    ("inbound message: platform=slack user=Sam E chat=4 msg='hi'", "message_in", {"user": "Sam E", "chat": "4"}),
    ("Watch pattern notification — injecting for slack chat=4 thread=None", "message_injected", {"chat": "4"}),
    ("response ready: platform=slack chat=4 time=3.9s api_calls=2 response=57 chars", "message_ready", {"seconds": 3.9, "chars": 57}),
    ("[Slack] Sending response (57 chars) to 4", "send_attempt", {"adapter": "Slack", "chat": "4"}),
    ("Suppressing normal final send for session a:b:4: final delivery already confirmed", "send_suppressed", {"key": "a:b:4"}),
    ("[Slack] Send failed (attempt 1/2, retrying in 2.4s): x", "send_retry", {"error": "x"}),
    ("[Slack] Send succeeded on retry 1", "send_recovered", {}),
    ("[Slack] Failed to deliver response after 2 retries: x", "send_failed", {"error": "x"}),
    ("[Slack] response_delivery_dropped: non-empty response produced nothing for 4 (x)", "send_failed", {"chat": "4"}),
    ("[Telegram] Failed to send Telegram message: Timed out", "send_raised", {"error": "Timed out"}),
    ("[Telegram] Failed to send media (.pdf): too large", "attachment_lost", {}),
    ("Skipping unsafe MEDIA directive path: /srv/a.pdf", "attachment_lost", {}),
    ("[Telegram] Telegram flood control on send (attempt 1/3), retrying in 30.0s: x", "send_delayed", {}),
    ("Failed to send first response before queued message: x", "queued_reply_lost", {}),
    ("Dropping busy-mode follow-up for session k — pending queue at cap (32).", "message_dropped", {}),
    ("HARD STOP (pending) for session k — sentinel cleared", "message_withdrawn", {}),
    ("Invalidated run generation for k → 2 (session_reset)", "message_withdrawn", {}),
    ("[Slack] Suppressing stale response for interrupted session k", "message_withdrawn", {}),
    ("[Slack] Extracted 2 image(s) to send as attachments", "attachment_sending", {}),
    ("Agent error in session k\nTraceback", "message_error", {"key": "k"}),
    ("[Slack] Error handling message: x", "message_error", {"error": "x"}),
    ("Agent idle for 1801s (timeout 1800s) in session k | tool=none", "agent_idle", {"seconds": 1801, "key": "k"}),
    ("Unauthorized user: 7 (Sam) on slack", "user_unauthorized", {}),

    ("Starting Hermes Gateway...", "gateway_starting", {}),
    ("Gateway running with 2 platform(s)", "gateway_running", {"count": 2}),
    ("Gateway will continue running for cron job execution.", "gateway_idle", {}),
    ("No adapter could be created for any of the 2 configured platform(s).", "gateway_idle", {}),
    ("Replacing existing gateway instance (PID 7) with --replace.", "gateway_replacing", {}),
    ("Received SIGTERM — initiating shutdown", "gateway_signalled", {"signal": "SIGTERM", "planned": False}),
    ("Received SIGINT as a planned gateway stop — exiting cleanly", "gateway_signalled", {"planned": True, "takeover": False}),
    ("Received SIGTERM as a planned --replace takeover — exiting cleanly", "gateway_signalled", {"takeover": True}),
    ("Stopping gateway for restart...", "gateway_stopping", {"restart": True}),
    ("scale-to-zero: gateway idle for >= 300s — going dormant (x)", "gateway_dormant", {}),
    ("Gateway stopped (total teardown 0.87s)", "gateway_stopped", {}),
    ("Gateway drain timed out after 60.0s with 1 active agent(s)", "gateway_drain_timeout", {}),
    ("Gateway exiting with failure: x", "gateway_failed", {"error": "x"}),
    ("Another gateway instance is already running (PID 7, HERMES_HOME=/h).", "gateway_refused", {}),
    ("Gateway runtime lock is already held by another instance. Exiting.", "gateway_refused", {}),
    ("PID file race lost to another gateway instance. Exiting.", "gateway_refused", {}),
    ("Connecting to slack...", "platform_connecting", {"platform": "slack"}),
    ("✓ slack reconnected successfully", "platform_connected", {"platform": "slack"}),
    ("✓ slack disconnected (0.50s)", "platform_disconnected", {"platform": "slack"}),
    ("✗ slack failed to connect (profile: work)", "platform_failed", {"platform": "slack"}),
    ("Fatal slack adapter error (auth): x", "platform_failed", {"error": "(auth): x"}),
    ("slack queued for background reconnection", "platform_retrying", {"platform": "slack"}),
    ("Reconnecting slack (attempt 8/20)...", "platform_retrying", {"platform": "slack"}),
    ("Reconnect slack error: x, next retry in 300s", "platform_retrying", {"error": "x, next retry in 300s"}),
    ("Reconnect slack: non-retryable error (x), removing from retry queue", "platform_gave_up", {"platform": "slack"}),
    ("Giving up reconnecting slack after 20 attempts", "platform_gave_up", {"platform": "slack"}),
    ("No adapter for 'irc' — is the plugin installed?", "platform_gave_up", {"platform": "irc"}),
    ("slack paused after 3 consecutive failures (paused via /platform pause) — fix", "platform_paused", {"manual": True}),
    ("No connected messaging platforms remain. Shutting down gateway cleanly.", "platforms_all_down", {}),
    ("[Telegram] Telegram polling restarted after network error (attempt 1)", "link_restored", {"platform": "Telegram"}),
    ("Signal SSE: connected", "link_restored", {"platform": "Signal"}),
    ("[QQBot:102] Max reconnect attempts reached", "link_abandoned", {"platform": "QQBot"}),
    ("[Telegram] Connected in degraded Telegram mode: gateway is alive", "link_lost", {}),
    ("[Discord] Discord Gateway WebSocket remained unhealthy (stale); forcing reconnect", "link_lost", {}),
    ("[QQBot:102] Reconnect failed: no route", "link_lost", {}),
    ("Matrix: sync error: x — retrying in 5s", "link_trouble", {"platform": "Matrix"}),
    ("Attempting a reconnect in 1.20s", "library_trouble", {}),
    ("receive message loop exit, err: no close frame", "library_trouble", {}),
    ("connect failed, err: timed out", "library_trouble", {}),
    ("Secret redaction: DISABLED (HERMES_REDACT_SECRETS=0).", "redaction_setting", {"state": "DISABLED"}),
    ('127.0.0.1 [21/Jul/2026:09:00:00 +0200] "GET /health HTTP/1.1" 200', "http_access", {"offset": "+0200"}),

    ("Running job 'Sam's digest' (ID: j)", "cron_start", {"name": "Sam's digest", "id": "j"}),
    ("Prompt: x", "cron_prompt", {}),
    ("Job 'Sam's digest' completed successfully", "cron_done", {"job": "Sam's digest"}),
    ("Job 'n' failed: RuntimeError: x", "cron_failed", {"job": "n"}),
    ("Job 'n' idle for 601s (inactivity limit 600s)", "cron_idle", {"seconds": 601}),
    ("Job 'j': delivered to slack:4 via live adapter", "cron_delivered", {"platform": "slack"}),
    ("Job 'j': agent returned [SILENT] — skipping delivery", "cron_silent", {"job": "j"}),
    ("Job 'n' (ID: j): wakeAgent=false, skipping agent run", "cron_gated", {"id": "j"}),
    ("Job 'n' (ID: j): blocked by prompt-injection scanner — x", "cron_blocked", {"id": "j"}),
    ("Job 'n' missed its scheduled time (2026-07-21T08:00:00+00:00, grace=120s). Running now; x", "cron_late", {"due": "2026-07-21T08:00:00+00:00", "action": "Running now"}),
    ("Job 'n' already running — skipping", "cron_overlap", {}),
    ("Job 'digest' not dispatched: no threads", "cron_dropped", {}),
    ("Job 'j': delivery error: x", "cron_note", {"undelivered": True}),
    ("Job 'j': media send failed for x: y", "cron_note", {"doubtful": True}),
    ("Job 'j': using workdir x", "cron_note", {"error": "using workdir x"}),
    ("Delivery failed for job j: x", "cron_undelivered", {"job": "j"}),
    ("Error processing job j: x", "cron_crashed", {"job": "j"}),
    ("Cron tick error: x", "cron_tick_error", {"error": "x"}),
    ("IOError reading jobs.json: x", "cron_tick_error", {}),

    ("MCP server 'w' (stdio): registered 3 tool(s): a, b, c", "mcp_registered", {"server": "w"}),
    ("MCP server 'w' keepalive failed, triggering reconnect: x", "mcp_retrying", {"server": "w"}),
    ("MCP server 'w' failed after 5 reconnection attempts, giving up: x", "mcp_gave_up", {"parked": False, "error": "x"}),
    ("MCP server 'w' failed initial connection after 3 attempts, parking until a reconnect is requested: x", "mcp_gave_up", {"parked": True, "error": "x"}),
    ("MCP server 'w': attempting revival from parked state", "mcp_reviving", {"server": "w"}),
    ("Failed to connect to MCP server 'w' (command=npx): x", "mcp_connect_failed", {"server": "w"}),
    ("MCP tool w/find call failed: x", "mcp_call_failed", {"server": "w", "tool": "find"}),
    ("MCP server 'w': reconnect did not ready within 15s after session-expired error", "mcp_call_failed", {}),
    ("MCP tool w/find call failed:", "mcp_call_failed", {}),

    ("Session DB append_message failed: x", "save_failed", {}),
    ("SQLite session store not available: x", "save_failed", {}),
    ("Session DB transcript pending queue full for s (cap=200)", "save_failed", {}),
    ("Failed to save session log: x", "save_failed", {}),
    ("Incremental tool-call persistence failed after patch: x", "save_failed", {}),
    ("Early turn-start session persistence failed for session=s", "save_failed", {}),
    ("finalize_turn: _persist_session failed: x", "save_failed", {}),
    ("Job 'c0ffee': SessionDB init did not return within 10s — proceeding", "save_failed", {}),
    ("Persisted transcript lagged live cached history for session s (disk=1, memory=9)", "save_lagged", {"session": "s"}),
    ("state.db schema is malformed (x) — attempting automatic repair", "database_damaged", {}),
    ("state.db FTS indexes rebuilt in place (2); retrying the failed write.", "database_repaired", {}),

    ("ws accepted peer=127.0.0.1:5", "ws_open", {"peer": "127.0.0.1:5"}),
    ("ws closed peer=h:5 reason=client_disconnect(code=1000,reason=) messages=3 parse_errors=0", "ws_close", {"reason": "client_disconnect", "messages": 3}),
    ("ws write slow (loop stalled >10s) peer=h:5 — frame left in flight", "ws_trouble", {"peer": "h:5"}),

    ('HTTP Request: POST https://example.com/v1 "HTTP/1.1 200 OK"', "chatter", {}),
    ("Sent shutdown notification to home channel telegram:1", "chatter", {}),
    ("delegate_task: async delivery unsupported on this session", "chatter", {}),
    ("[Telegram] Flushing text batch agent:main:telegram:dm:1 (50 chars)", "message_batched", {"chars": 50}),

    # From 0.20 on.
    ("[Telegram] Telegram polling recovered: getUpdates progressing (generation 2)", "link_restored", {}),
    ("[Telegram] Connecting to Telegram (attempt 1/8)…", "chatter", {}),
    ("conversation turn: session=s model=m provider=p platform=cli history=4 msg='a origin=b' origin=background_review", "turn_start", {"preview": "'a origin=b'", "origin": "background_review"}),
    (f"Turn ended: reason=interrupted_by_system(gateway_shutdown) {END} origin=background_review", "turn_end", {"detail": "(gateway_shutdown)", "session": "s", "origin": "background_review"}),
    ("Delivered /steer to agent after tool batch (9 chars) as new user message: x", "steer_delivered", {}),
    ("Turn liveness watchdog aborted turn for session s: no progress for 601.0s; turn interrupted", "turn_hung", {"session": "s", "seconds": 601, "aborted": True}),
    ("Background review complete: thread=bg-review calls=2 in=10 out=3 cache_read=0 result=none", "review_done", {"calls": 2, "input": 10, "cached": 0}),
    ("API call #3: model=m provider=p in=? out=? total=? latency=1.5s usage=unavailable", "llm_call", {"input": None, "output": None, "seconds": 1.5}),
    ("API call #3: model=m provider=p in=9 out=1 total=10 latency=1.5s write=7 id=gen-1 upstream=Google Vertex", "llm_call", {"cache_written": 7, "response_id": "gen-1", "upstream": "Google Vertex"}),
    (f"API call failed (attempt 1/3, not retryable) error_type=E {ROUTE} summary=bad model=x", "llm_failed", {"final": True, "model": "m", "error": "bad model=x"}),
    (f"Provider unavailable (overloaded) — auto-recovery cycle 1/5, retrying in 15s {ROUTE}", "llm_recovery_wait", {"cycle": 1, "seconds": 15}),
    ("Non-streaming unmask probe failed: Error code: 500", "llm_probe", {"error": "Error code: 500"}),
    ("Primary provider auth failed (revoked). Falling back to p/vendor/b", "provider_replaced", {"provider": "p", "model": "vendor/b", "error": "auth failed (revoked)"}),
    ("Primary provider rate-limited (429) (x). Falling through to fallback: p/b", "provider_replaced", {"model": "b"}),
    ("Inline non-streaming API call stale for 300s (threshold 300s).", "stream_stale", {"seconds": 300}),
    ("Codex stream produced no parsed stream event within TTFB cutoff (46s > 45s, model=m).", "stream_stale", {"seconds": 46}),
    ("Clean EOF, no finish_reason: server ended the stream", "stream_dropped", {}),
    ("Repeated empty response detected (model=m provider=p finish_reason=stop) — skipping remaining retries", "empty_retry", {}),
    ("finish_reason=tool_calls with empty tool_calls array (narration only) — re-prompting", "narration_retry", {}),
    ("Degenerate final: 3-char fragment 'The' ended the turn", "narration_retry", {}),
    ("Stall guard: turn ending on trailing continue-intent with no tool calls — re-prompting", "stall_guard", {}),
    ("Reasoning-only clean stop (90 chars) — returning the reasoning as the final response", "reasoning_as_reply", {}),
    ("sequential tool patch timed out after 420.0s", "tool_abandoned", {"tool": "patch", "seconds": 420, "why": ""}),
    ("sequential tool patch abandoned due to user interrupt (3.5s elapsed)", "tool_abandoned", {"why": "user interrupt", "seconds": 3.5}),
    ("foreground command yielded to background as proc_1 (pid 7)", "command_yielded", {}),
    ("Telegram button resolved 1 approval(s) for session a:b:4 (choice=once, user=Sam)", "approval_answered", {"key": "a:b:4", "denied": False}),
    ("Telegram button resolved 1 approval(s) for session a:b:4 (choice=deny, user=Sam)", "approval_answered", {"denied": True}),
    ('context compression attempt telemetry: {"session_id":"s"}', "compression_telemetry", {"report": '{"session_id":"s"}'}),
    ("Queued inbound message during gateway startup restore: platform=slack chat=4", "message_held", {"chat": "4"}),
    ("Queued follow-up for session a:b:4: final stream delivery not confirmed; sending first response", "follow_up_queued", {"key": "a:b:4", "silent": False}),
    ("response ready: platform=slack chat=4 session=a:b:4 time=3.9s api_calls=2 response=57 chars", "message_ready", {"chat": "4", "key": "a:b:4"}),
    ("[Slack] Failed to send local file (.pdf): too large", "attachment_lost", {}),
    ("Skipping MEDIA directive path (not found): /srv/a.pdf", "attachment_lost", {}),
    ("Redelivered recovered final response to slack:4 (obligation o1, attempt 2)", "redelivered", {"chat": "4", "obligation": "o1"}),
    ("[Slack] Dropping inbound message: no gateway message handler is installed", "message_dropped", {"adapter": "Slack"}),
    ("Session stall detected: session=a:b:4 idle=301s (timeout=300s, ~5 min); pending", "session_stalled", {"key": "a:b:4", "seconds": 301}),
    ("Previous gateway life (pid=7, started_at=x) exited UNCLEANLY (no exit path ran). last_mem=None suspected_oom=True", "gateway_crashed", {"out_of_memory": True}),
    ("Gateway event loop missed 3 consecutive liveness probes; dumping", "gateway_frozen", {}),
    ("Supervised task kanban died 5 times in rapid succession (each within 300s of restart) — giving up restarts", "gateway_task_dead", {"task": "kanban"}),
    ("✓ slack connected (profile: work)", "platform_connected", {"profile": "work"}),
    ("No adapter for 'irc' -- is the plugin installed?", "platform_gave_up", {"platform": "irc"}),
    ("1 configured platform(s) failed to start and are parked (fix the reported error, then `hermes gateway restart`): slack: bad token. The gateway is DEGRADED", "platforms_parked", {"error": "slack: bad token"}),
    ("Job 'j': delivered to Bot Chat of profile 'work'", "cron_delivered", {"platform": ""}),
    ("kanban stop-loop nudge issued (attempt 1) task=t_1", "task_nudged", {"task": "t_1"}),
    ("kanban dispatcher [default]: spawned=1 reclaimed=0 crashed=2 timed_out=0 promoted=0 auto_blocked=0", "tasks_dispatched", {"spawned": 1, "crashed": 2}),
    ("kanban dispatcher stuck: ready queue non-empty for 6 consecutive ticks but 0 workers spawned.", "dispatcher_stuck", {"ticks": 6}),
    ("kanban dispatcher: tick failed on board default", "dispatcher_failed", {}),
    ("kanban dispatcher: embedded in gateway (interval=60.0s)", "chatter", {}),
    ("MCP server 'w': tools/call find found the stdio subprocess dead (x); respawning and retrying once.", "mcp_retrying", {"server": "w"}),
    ("MCP server 'w' failed after 5 reconnection attempts, parking; will self-probe every 300s until it recovers (state: degraded → parked): OSError: x", "mcp_gave_up", {"parked": True, "error": "OSError: x"}),
    ("MCP server 'w' failed initial authentication, parking until credentials change; re-authenticate with `hermes mcp login w` (state: connecting → parked): E: x", "mcp_gave_up", {"error": "E: x"}),
    ("state.db write lock unavailable for 60s (state.db): held", "save_failed", {}),
    ("state.db FAILED integrity check after an unclean gateway exit: x", "database_damaged", {}),
    ("state.db at /h/state.db is structurally corrupt (x); session storage is reported", "database_damaged", {}),
    ("state.db /h/state.db reported structural corruption outside the FTS indexes (x)", "database_damaged", {}),

    ("[Telegram] Rate-limited send exhausted retries; returning typed failure", "send_failed", {}),
    ("[Discord] Overflow split: stopped at 1/3 chunks delivered: 503", "send_cut_short", {"error": "503"}),
    ("[Slack] Split send partly delivered and the remainder cannot be resumed safely", "send_cut_short", {}),
    ("[Ntfy] Message truncated from 5000 to 4096 chars (ntfy limit)", "send_cut_short", {}),
    ("Queued-lane final send to 42 failed: x", "queued_reply_lost", {"chat": "42"}),
    ("Dropping inbound message because its explicit profile route targets an unserved profile", "message_dropped", {"queue_full": False}),
    ("Rejecting turn for routing key k on session s after turn-lease timeout; transcript", "message_dropped", {}),
    ("Scheduled auto-resume for 1 restart-interrupted session(s)", "sessions_resumed", {}),
    ("Model resolution failed for session k:1: No key", "sign_in_failed", {"key": "k:1", "error": "No key"}),
    ("Anthropic OAuth refresh token for a1 is terminally invalid (x); the credential leaves", "login_lost", {}),
    ("Anthropic OAuth refresh rotated the single-use token but could not commit it to f (x)", "login_lost", {}),
    ("Secondary telegram reconnect retry in 30s (profile: garden)", "platform_retrying", {"profile": "garden"}),
    ("telegram has been failing/reconnecting continuously for 2.0 hours (9 attempts)", "platform_retrying", {}),
    ("Reconnect slack: no bot token, removing from retry queue", "platform_gave_up", {"platform": "slack"}),
    ("Secondary slack reconnect skipped: adapter unavailable (profile: garden)", "platform_gave_up", {"profile": "garden"}),
    ("Profile 'default' and 'garden (.env)' both configure slack with the same credential", "platform_gave_up", {"profile": "garden", "platform": "slack"}),
    ("[MULTIPLEX] Profile 'garden': slack credential is held by another gateway (x)", "platform_gave_up", {}),
    ("[MULTIPLEX] Profile 'garden': skipping platform 'slack' - adapter creation returned None", "platform_gave_up", {}),
    ("slack is enabled but no profile (default or secondary) provided a bot credential for it", "platform_gave_up", {}),
    ("Platform 'slack' is registered but adapter creation failed (check dependencies and config)", "platform_gave_up", {}),
    ("Failed to connect (error: Session is closed); Retrying...", "library_trouble", {}),
    ("Exception happened while polling for updates.", "library_trouble", {}),
    ("MCP server 's': 5 consecutive reconnects without a healthy session (rapid-drop budget exhausted), parking; will", "mcp_gave_up", {"parked": True}),
    ("MCP server 's': revived — session healthy again after parking (state: parked → connected)", "mcp_unparked", {}),
    ("Job 'j': monitor source failed: x", "cron_crashed", {"job": "j"}),
    ("Job 'j': bot-chat delivery to profile 'p' failed at send: x", "cron_note", {"undelivered": True}),
    ("Session hygiene compression aborted: x", "summary_failed", {"kept": True}),
    ("Context is over the compression threshold (~9 of 8 tokens) but reclamation did not run: x", "compression_gave_up", {}),
    ("Lazy MCP connect failed for 's': x", "mcp_connect_failed", {"server": "s"}),
    ("Context compression made no progress for 120.0s (total wait 120.0s, ceiling 600.0s); continuing without compression", "summary_failed", {"kept": True}),
    ("Context compression committed a deterministic fallback summary on x after", "summary_failed", {"kept": False}),
    ("Compression: 3 fallback summaries in a row — skipping LLM summarization", "summary_failed", {}),
    ("Session DB refused further writes on this handle for s (x); stopping", "save_failed", {}),
    ("FATAL: state.db was replaced underneath the gateway; refusing further", "save_failed", {}),
    ("Transcript read failed for session s; refusing to treat the conversation as empty: x", "read_failed", {"session": "s"}),

    ("Title generation failed: Error code: 400", "title_failed", {"error": "Error code: 400"}),
    ("Error analyzing image: Error code: 400", "vision_failed", {}),
    ("Vision auto-analysis error: boom", "vision_failed", {}),
    ("Background task vision enrichment failed: boom", "vision_failed", {}),
    ("browser_vision failed: boom", "vision_failed", {}),
    ("computer_use: auxiliary.vision pre-analysis failed (boom); returning to caller without aux analysis", "vision_failed", {}),
    ("Image analysis completed (412 characters)", "vision_done", {}),
    ("Voice transcription failed for /a/b.ogg: no key", "speech_failed", {"error": "no key"}),
    ("Transcribed b.ogg via Groq API (whisper, 40 chars)", "speech_done", {}),
    ("No auxiliary LLM provider for compression — summaries will be unavailable.", "summary_unavailable", {}),
    ("Smart approvals: LLM call failed after 3.0s (APIError: boom), escalating", "approval_check_failed", {}),
    ("goal judge: API call failed (boom) — falling through to continue", "judge_failed", {}),
    ("goal judge: verdict=done reason=ok", "judge_done", {}),
    ("Background review skipped: provider 'p' cannot emit Hermes tool calls", "review_impossible", {}),
    ("decompose: API call failed for t_1 (boom)", "planning_failed", {}),
    ("MoA: all 3 reference(s) failed — skipping aggregator synthesis", "mixture_failed", {}),
    ("web_extract LLM summarization failed (boom). Tip: wait", "page_summary_failed", {}),
    ("No auxiliary model available for web content processing", "page_summary_failed", {}),
    ("Session summarization failed after 3 attempts: boom", "search_summary_failed", {}),
    ("No auxiliary model available for session summarization", "search_summary_failed", {}),
    ("Auxiliary vision (async): payment error on p and all fallbacks exhausted (fallback_chain + main agent model).", "auxiliary_exhausted", {"task": "vision"}),

    ("Your settings file (/h/config.yaml) has a formatting error at line 12. Hermes is running on default settings until it is fixed", "config_unreadable", {"line": 12, "kept": False}),
    ("Your settings file (/h/config.yaml) could not be read. Hermes is running on your last good settings until it is fixed", "config_unreadable", {"line": None, "kept": True}),
    ("Failed to parse /h/config.yaml: while parsing\n  in \"/h/config.yaml\", line 4, column 1. Keeping the previously loaded config for this process", "config_unreadable", {"line": 4, "kept": True}),
    ("Failed to parse /h/config.yaml: bad. Falling back to default config", "config_unreadable", {"kept": False}),
    ("Failed to process config.yaml — falling back to .env / gateway.json values.", "config_unreadable", {}),
    ("Job 'j': failed to load config.yaml, using defaults: bad", "config_unreadable", {}),
    ("kanban dispatcher: cannot load config (bad); disabled", "config_unreadable", {}),
    ("Invalid model.context_length in config.yaml: '256K' — must be a plain integer", "setting_invalid", {"key": "model.context_length"}),
    ("Ignoring invalid quick_commands in config.yaml (expected mapping, got list)", "setting_invalid", {"key": "quick_commands"}),
    ("timeouts.tools: invalid value 'x' in config.yaml; ignoring", "setting_invalid", {}),
    ("custom_providers in config.yaml is a dict, not a list.", "setting_invalid", {}),

    ("Shard ID None heartbeat blocked for more than 20 seconds.", "loop_blocked", {"seconds": 20}),
    ("event loop stalled 83.9s (GIL pressure suspected)", "loop_blocked", {"seconds": 83.9}),
    ("[deadline] 'connect' deadline (30s) expired but the event loop has not processed the expiry after a further 5s — the loop thread appears BLOCKED", "loop_blocked", {"seconds": 5}),
    ("kanban dispatch: system memory pressure is critical; spawning no new workers this tick", "memory_short", {}),
    ("Agent cache pressure: anon RSS 900MB over budget 600MB but no evictable session (2 cached)", "memory_short", {}),
    ("memory trim: reason=messaging gateway housekeeping malloc_trim=1 rss_kib=9->2 rss_anon_kib=8->1", "memory_measured", {"gateway_bytes": 2048}),
    ("memory trim: reason=cleanup malloc_trim=1 rss_kib=9->2", "memory_measured", {"gateway_bytes": None}),
    ("[MEMORY] rss=1MB gc=(1, 2, 3) threads=9 uptime=300s", "memory_measured", {"gateway_bytes": 1048576}),
    ("Cron store /h/cron is writable again; 2 skipped run(s), catching up once per job", "store_writable", {}),
    ("Memory provider 'honcho' sync_turn failed: refused", "memory_sync_failed", {"error": "refused"}),
    ("Memory provider plugin init failed: No module named 'x'", "memory_provider_missing", {}),
    ("⚠ Memory provider 'honcho' is selected but reports unavailable — external memory is disabled", "memory_provider_missing", {}),
    ("Memory provider 'honcho' activated", "memory_provider_loaded", {}),
    ("[Yuanbao] Close code 4012 is non-recoverable, NOT reconnecting", "link_abandoned", {"platform": "Yuanbao"}),
    ("telegram is enabled but TELEGRAM_BOT_TOKEN is set to a placeholder value ('your_t...').", "platform_gave_up", {"platform": "telegram"}),
    ("[MULTIPLEX] Failed to start adapters for profile 'shop'", "profile_not_served", {"profile": "shop"}),
    ("[MULTIPLEX] Profile 'shop' not served: bad port", "profile_not_served", {"error": "bad port"}),
    ("Matrix: dropped 3 consecutive live events as 'too old'", "message_dropped", {"perhaps_old": False}),
    ("Matrix: dropping encrypted messages in !a:b — this process has no E2EE decryptor.", "message_dropped", {"perhaps_old": True}),
    ("Auxiliary auto-detect: no provider available (tried: nous).", "auto_provider_missing", {}),
    ("Mem0 sync failed: refused", "memory_sync_failed", {}),
    ("Failed to sync messages to Honcho: refused", "memory_sync_failed", {}),
]
# fmt: on


@pytest.mark.parametrize(("message", "kind", "fields"), EXAMPLES, ids=[e[1] for e in EXAMPLES])
def test_each_line_is_known_by_its_kind_and_gives_its_fields(message, kind, fields):
    event = read_line(message)
    assert (event.kind, {name: getattr(event, name) for name in fields}) == (kind, fields)


def test_every_form_has_an_example():
    def shown(entry):
        messages = (message for message, kind, _ in EXAMPLES if kind == entry.kind.kind)
        matches = filter(None, map(entry.pattern.match, messages))
        return any(entry.fields_in(found) is not None for found in matches)

    assert [entry.form.wording for entry in CATALOGUE if not shown(entry)] == []


@pytest.mark.parametrize(
    "message",
    [
        "Received 3 updates",
        "Ignoring invalid cloud browser session expiry timestamp",
        "Invalidated run generation for k → 2 (stale_running_agent_eviction)",
        "[Telegram] Disconnected from Telegram",
        "No adapter for platform slack in background task 1",
        "MCP server 'w': reconnect requested — tearing down HTTP session",
    ],
)
def test_look_alikes_are_not_listed(message):
    assert (read_line(message).kind, resembles(read_line(message))) == ("", None)


def fields_of(message):
    event = read_line(message)
    own = [name for name in event.__struct_fields__ if name not in LogEvent.__struct_fields__]
    return event.kind, {name: getattr(event, name) for name in own}


@pytest.mark.parametrize(
    "parts",
    [
        "conversation turn:|session=s|model=a b|provider=p|platform=cli|history=4|msg='set model=x session=y'",
        "Turn ended:|reason=local_processing_error(no reason=x model=y)|model=m|api_calls=2/90|response_len=7|session=s",
        "API call #2:|model=m|provider=p|in=10|out=2|total=12|latency=1.5s|cache=9/10 (90%)|upstream=Google Vertex",
        "inbound message:|platform=slack|user=Sam E|chat=4|msg=\"it's chat=5\"|reply_to_text='in chat=6'",
        "response ready:|platform=slack|chat=4|session=a:b:4|time=3.9s|api_calls=2|response=57 chars",
        "context compression done:|session=t|messages=90->9|rough_tokens=~900",
    ],
    ids=lambda parts: parts.partition("|")[0],
)
def test_pairs_are_read_in_any_order_and_among_any_others(parts):
    opening, *pairs = parts.split("|")
    expected = fields_of(" ".join([opening, *pairs]))
    assert expected[0]
    dice = random.Random(1)
    others = [
        "lane=7",
        "route=a:b:c",
        "trace.id=",
        "note='a model=b'",
        "why=two words",
        "x_session=9",
    ]
    for _ in range(50):
        mixed = [*pairs, *dice.sample(others, 2)]
        dice.shuffle(mixed)
        assert fields_of(" ".join([opening, *mixed])) == expected


@pytest.mark.parametrize(
    "message",
    [
        "tool patch completed (0.42s, 118 chars)",
        "tool patch failed (0.42s): a=b (x): y",
        "Tool patch returned error (0.42s): {}",
    ],
)
@pytest.mark.parametrize(
    "change",
    [
        (r"\(", "id=7 ("),
        (r"\(", "(id=7, "),
        (r"s\b", "s, id=7"),
        (r"\)", ", id=7)"),
        (r"\)", ") id=7"),
    ],
)
def test_a_pair_added_to_a_tool_line_changes_nothing(message, change):
    assert fields_of(re.sub(*change, message, count=1)) == fields_of(message)


@pytest.mark.parametrize(
    "changed",
    [
        "API call #1 took 1500 ms",
        "API call #1: model=m provider=p in=10 out=2 latency=1500ms",
        "API call #1: model=m provider=p in=1.2k out=2 latency=1.5s",
        "API call #1: model=m provider=p input=10 output=2 latency=1.5s",
    ],
)
def test_a_new_form_or_unit_is_noticed_and_not_misread(changed):
    assert (read_line(changed).kind, resembles(read_line(changed)).kind) == ("", "llm_call")


def test_a_preview_that_lost_its_closing_quote_gives_no_fields():
    event = read_line("inbound message: platform=slack user=S chat=4 msg='token=*** chat=5")
    assert (event.chat, event.preview) == ("4", "'token=*** chat=5")


@given(st.sampled_from(EXAMPLES), st.integers(0, 120), st.text())
def test_a_damaged_line_gives_fields_of_the_declared_types(example, cut, junk):
    event = read_line(example[0][:cut] + junk)
    for field in msgspec.structs.fields(event):
        if field.name not in LogEvent.__struct_fields__:
            assert isinstance(getattr(event, field.name), field.type)
