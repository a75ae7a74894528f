"""The fixed vocabulary that stands in for error text."""

from typing import Literal, TypeAlias

Reason: TypeAlias = Literal[
    # Tools.
    "nonzero_exit",
    "timeout",
    "not_found",
    "permission_denied",
    "write_denied",
    "blocked",
    "approval_timeout",
    "invalid_arguments",
    "unknown_tool",
    "subagent_failed",
    "tool_error",
    # Providers and platforms.
    "rate_limit",
    "auth",
    "billing",
    "bad_request",
    "context_overflow",
    "content_filter",
    "invalid_response",
    "server_error",
    "connection",
    "provider_error",
    # Turns and what contains them.
    "empty_response",
    "truncated_response",
    "iteration_limit",
    "guardrail_halt",
    "no_reply",
    "agent_error",
    "compression_failed",
    "delivery_failed",
    "job_failed",
    "task_failed",
]
