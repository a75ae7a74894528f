"""Model calls: answers, failed attempts, waits, fallbacks, and replies that were thrown away."""

from hermes_otel.hermes.lines.forms import SECONDS, VALUE, Keyed, line
from hermes_otel.model.events import LogEvent

_CHILD = r"(?:\[subagent-\d+\] ?)?"
_ATTEMPT = r"API call failed \(attempt (?P<attempt>\d+)/\d+(?P<final>, not retryable)?[^)]*\)"


@line(
    Keyed(
        r"API call #(?P<number>\d{1,9}):",
        "model",
        "provider",
        r"in=(?P<input>\d[\d,]*+|\?)(?![\w.])",
        r"out=(?P<output>\d[\d,]*+|\?)(?![\w.])",
        f"latency={SECONDS}",
        optional=(
            r"cache=(?P<cached>\d+)",
            r"write=(?P<cache_written>\d+)",
            f"id=(?P<response_id>{VALUE})",
            "upstream",
        ),
    )
)
class LlmCall(LogEvent):
    """A call that was answered. The counts are None where the provider reports no usage."""

    number: int
    model: str
    provider: str
    input: int | None  # cached tokens included
    output: int | None
    seconds: float  # covers the failed attempts too, and the waits between them
    cached: int | None = None
    cache_written: int | None = None
    response_id: str = ""
    upstream: str = ""  # who served the call, behind a router


class LlmAttemptFailure(LogEvent):
    """An attempt that failed."""

    attempt: int
    error: str
    type: str = ""  # the exception's class
    provider: str = ""
    model: str = ""
    final: bool = False  # Hermes will not retry it


@line(
    Keyed(
        _ATTEMPT,
        "summary=(?P<error>.*)",
        optional=(f"error_type=(?P<type>{VALUE})", "provider", "model"),
    ),
    _ATTEMPT + r"(?: error_type=(?P<type>\S+))?(?P<error>.*)",
)
class LlmFailed(LlmAttemptFailure):
    pass


@line(r"Invalid API response \(retry (?P<attempt>\d+)/\d+\): ?(?P<error>.*)")
class LlmInvalid(LlmAttemptFailure):
    pass


@line(r"Retrying API call in " + SECONDS)
class LlmBackoff(LogEvent):
    seconds: float


@line(
    _CHILD
    + r"Provider unavailable \((?P<error>.*?)\) — auto-recovery cycle (?P<cycle>\d+)/(?P<cycles>\d+), retrying in "
    + SECONDS
)
class LlmRecoveryWait(LogEvent):
    """Retries and fallbacks are spent. Hermes waits, then counts its attempts from 1 again."""

    error: str
    cycle: int
    cycles: int
    seconds: float


@line(r"Non-streaming unmask probe [^:]*: ?(?P<error>.*)")
class LlmProbe(LogEvent):
    """One extra request after a streamed 5xx, which is counted in no attempt."""

    error: str


class LlmFinalFailure(LogEvent):
    """A failure that ends the turn."""

    error: str = ""


@line(
    _CHILD + r"API call failed after \d+ retries\. ?(?P<error>.*)",
    _CHILD + r"Non-retryable client error: ?(?P<error>.*)",
    _CHILD + r"(?P<error>Invalid API response after \d+ retries)",
    _CHILD + r"Output-cap error not routed into compression[^:]*:? ?(?P<error>.*)",
)
class LlmGaveUp(LlmFinalFailure):
    pass


@line(_CHILD + r"Model declined to respond")
class LlmRefused(LlmFinalFailure):
    pass


@line(
    _CHILD
    + r"Context (?:length exceeded: .*Cannot compress|compression failed after|overflow .*auto-compaction disabled)",
    _CHILD + r"413 (?:payload too large|compression failed)",
)
class ContextOverflow(LlmFinalFailure):
    pass


@line(
    r"Fallback activated: (?P<old>.*?) → (?P<model>.*?) \((?P<provider>[^()]*)\)",
    r"Fallback activated after empty responses: now using (?P<model>.*?) on (?P<provider>\S+)",
)
class Fallback(LogEvent):
    model: str
    provider: str
    old: str = ""


@line(r"Failed to activate fallback (?P<model>\S+): ?(?P<error>.*)")
class FallbackFailed(LogEvent):
    model: str
    error: str


@line(r"Primary provider (?P<error>(?:auth failed|rate-limited).*) — trying fallback")
class ProviderUnusable(LogEvent):
    error: str


@line(r"Model resolution failed for session (?P<key>\S*): ?(?P<error>.*)")
class SignInFailed(LogEvent):
    """A message is answered with an error, and no turn begins."""

    key: str
    error: str


@line(
    r"[^\n]{1,40}? refresh token (?:for \S+ )?is terminally invalid \((?P<error>.*)",
    r"Anthropic \S+ refresh rotated the single-use token but (?P<error>could not commit it.*)",
)
class LoginLost(LogEvent):
    """Only signing in again restores it. Another credential may stand in."""

    error: str


@line(
    r"Fallback provider resolved: (?P<provider>\S+)(?: model=(?P<model>\S+))?",
    r"Job '(?P<job>.*?)': fallback resolved to (?P<provider>\S+)(?: model (?P<model>\S+))?",
    r"Primary provider (?P<error>.*)\. Falling (?:back to|through to fallback:) (?P<provider>[^/\s]+)/(?P<model>\S*)",
)
class ProviderReplaced(LogEvent):
    """A fallback was chosen before the turn began."""

    provider: str
    model: str
    job: str = ""
    error: str = ""  # before 0.21 it is on a `ProviderUnusable` line of its own


@line(
    r"Stream stale for " + SECONDS,
    r"Non-streaming API call stale for " + SECONDS,
    r"Inline non-streaming API call stale for " + SECONDS,
    r"Bedrock stream stale for " + SECONDS,
    r"Codex stream produced no (?:(?:bytes|parsed stream event) within TTFB cutoff \(|SSE events for )"
    + SECONDS,
)
class StreamStale(LogEvent):
    seconds: float


@line(
    r"Stream ended with no finish_reason",
    r"Clean EOF, no finish_reason",
    r"Streaming failed after partial delivery",
    r"Partial stream delivered before error",
)
class StreamDropped(LogEvent):
    pass


@line(r"Stream .*? on attempt \d+/\d+ — retrying")
class StreamRetry(LogEvent):
    pass


@line(r"Credential \S+ \((?P<why>[^)]*)\) — rotated")
class CredentialRotated(LogEvent):
    why: str


class ReplyDiscarded(LogEvent):
    """The reply just logged was thrown away, so no row holds it."""


@line(
    r"Empty response after (?:tool calls|\d+ retries) — ",
    r"Empty response \(no content or reasoning\) — retry(?: \d+/\d+ in " + SECONDS + ")?",
    r"Empty follow-up after tool calls",
    r"Thinking-only response",
    r"Repeated empty response detected",
)
class EmptyRetry(ReplyDiscarded):
    seconds: float | None = None  # of the wait before it


@line(r"Empty response \(no content or reasoning\) after \d+ retries", r"Reasoning-only response")
class EmptyFinal(ReplyDiscarded):
    pass


@line(r"finish_reason=tool_calls with empty tool_calls array", r"Degenerate final: ")
class NarrationRetry(ReplyDiscarded):
    """The model announced a call without making it, or ended on a fragment, and is asked again."""


@line(r"Stall guard: turn ending on trailing continue-intent")
class StallGuard(LogEvent):
    """The model said that it would go on and stopped, and is asked again."""


@line(r"Reasoning-only clean stop")
class ReasoningAsReply(LogEvent):
    """The row's content is empty, and the user was given the reasoning."""
