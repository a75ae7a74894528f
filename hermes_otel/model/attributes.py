"""Span attribute names: OpenTelemetry's where one exists, else `hermes.*`. See docs/spans.md."""

from typing import Final

# On every span that has the fact.
INSTANCE: Final = "hermes.instance"
PROFILE: Final = "hermes.profile"
CONVERSATION: Final = "gen_ai.conversation.id"
OPERATION: Final = "gen_ai.operation.name"
PLATFORM: Final = "hermes.platform"
JOB_ID: Final = "hermes.job.id"
JOB_NAME: Final = "hermes.job.name"
TASK_ID: Final = "hermes.task.id"
VERSION: Final = "hermes.version"  # the Hermes release, where its files say it
CHAT: Final = "hermes.chat.id"  # a keyed pseudonym
USER: Final = "hermes.user.id"  # a keyed pseudonym
BACKGROUND_REVIEW: Final = "hermes.background_review"
ERROR_TYPE: Final = "error.type"  # a `model.reasons.Reason`
FINDINGS: Final = "hermes.findings"  # the kinds found before the span left

# Turns and model calls.
MODEL: Final = "gen_ai.request.model"
PROVIDER: Final = "gen_ai.provider.name"

# Turns. Their token sums avoid `gen_ai.usage.*`, which backends would count a second time.
AGENT: Final = "gen_ai.agent.name"
ORIGIN: Final = "hermes.turn.origin"  # a `model.turn.Origin`
END_REASON: Final = "hermes.turn.end_reason"
WAITING_FOR: Final = "hermes.turn.waiting_for"  # while it runs: a `model.turn.WaitingFor`
TURN_CALLS: Final = "hermes.turn.api_call_count"
TURN_TOOLS: Final = "hermes.turn.tool_count"
TURN_INPUT_TOKENS: Final = "hermes.turn.input_tokens"
TURN_OUTPUT_TOKENS: Final = "hermes.turn.output_tokens"
PARENT_SESSION: Final = "hermes.session.parent_id"
# Hermes' running totals when the turn was read: take the largest of a session, never the sum.
SESSION_COST: Final = "hermes.session.cost_usd"
SESSION_INPUT_TOKENS: Final = "hermes.session.input_tokens"
SESSION_CACHED_TOKENS: Final = "hermes.session.cached_tokens"
SESSION_OUTPUT_TOKENS: Final = "hermes.session.output_tokens"

# Model calls.
INPUT_TOKENS: Final = "gen_ai.usage.input_tokens"  # cached ones included
OUTPUT_TOKENS: Final = "gen_ai.usage.output_tokens"
CACHED_TOKENS: Final = "gen_ai.usage.cache_read.input_tokens"
FINISH_REASONS: Final = "gen_ai.response.finish_reasons"
HTTP_STATUS: Final = "http.response.status_code"
ATTEMPT: Final = "hermes.llm.attempt"
FALLBACK_FROM: Final = "hermes.llm.fallback_from"
TEXT_WITH_CALL: Final = "hermes.llm.text_with_tool_call"
COST: Final = "hermes.cost_usd"  # only where the model has a price
COST_SOURCE: Final = "hermes.cost_source"  # a `model.prices.CostSource`

# Tools.
TOOL_NAME: Final = "gen_ai.tool.name"
TOOL_CALL_ID: Final = "gen_ai.tool.call.id"
EXIT_CODE: Final = "hermes.tool.exit_code"
COMMAND: Final = "hermes.tool.command"  # of `terminal`: a well-known program, else "other"
WAIT_MS: Final = "hermes.tool.wait_ms"  # the part of the span in which nothing ran
PARALLEL: Final = "hermes.tool.parallel"
RESULT_CHARS: Final = "hermes.tool.result_chars"
REDUNDANT: Final = "hermes.tool.redundant"  # same call, same result, earlier in the turn
FORMER_ID: Final = "hermes.tool.former_span_id"  # its id while its turn ran, if that differed
GUESSED: Final = "hermes.tool.session_guessed"

# Waits, compression, messages, cron runs, tasks and connections.
WAIT_REASON: Final = "hermes.wait.reason"  # a `model.span.WaitReason`
TASK_OUTCOME: Final = "hermes.task.outcome"
MESSAGES_BEFORE: Final = "hermes.compression.messages_before"
MESSAGES_AFTER: Final = "hermes.compression.messages_after"
TOKENS_BEFORE: Final = "hermes.compression.tokens_before"
TOKENS_AFTER: Final = "hermes.compression.tokens_after"
NEXT_SESSION: Final = "hermes.compression.session_id"  # if the compression began a new session
DELIVERY: Final = "hermes.delivery"  # attempted, delivered, retrying, failed, suppressed
RESPONSE_CHARS: Final = "hermes.message.response_chars"
CONNECTION_MESSAGES: Final = "hermes.connection.messages"
CLOSE_REASON: Final = "hermes.connection.close_reason"

# Content: in `Span.content`, and only at the `content` capture level.
INPUT_MESSAGES: Final = "gen_ai.input.messages"
OUTPUT_MESSAGES: Final = "gen_ai.output.messages"
TOOL_ARGUMENTS: Final = "gen_ai.tool.call.arguments"
TOOL_RESULT: Final = "gen_ai.tool.call.result"
ERROR_MESSAGE: Final = "hermes.error.message"
