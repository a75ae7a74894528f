"""The `langfuse.*` attributes that make a span the observation that its own SDK would send."""

import msgspec

from hermes_otel.export.kinds.langfuse.messages import as_chat
from hermes_otel.model import attributes as names
from hermes_otel.model.span import Attributes
from hermes_otel.redact.safe import SafeSpan

_TYPES = {"turn": "agent", "llm": "generation", "tool": "tool"}
_INPUTS = (names.INPUT_MESSAGES, names.TOOL_ARGUMENTS)
_OUTPUTS = (names.OUTPUT_MESSAGES, names.TOOL_RESULT)
_MESSAGES = (names.INPUT_MESSAGES, names.OUTPUT_MESSAGES)
_TEXTS = (*_INPUTS, *_OUTPUTS)


def trace_attributes(opening: SafeSpan) -> Attributes:
    """Langfuse 4 has no record of a trace, so these go on every span."""
    get = opening.attributes.get
    platform, job = get(names.PLATFORM), get(names.JOB_NAME) or get(names.JOB_ID)
    task = get(names.TASK_ID)
    name = f"cron {job}" if job else "hermes task" if task else f"hermes {platform or ''}"
    facets = {
        "instance": get(names.INSTANCE),
        "profile": opening.profile,
        "platform": platform,
        "job": job,
    }
    tags = ["hermes", *(f"{key}:{value}" for key, value in facets.items() if value)]
    if get(names.BACKGROUND_REVIEW):
        tags.append("background-review")
    found = {
        "langfuse.trace.name": name.strip(),
        "langfuse.trace.metadata.task": task,
        "langfuse.trace.tags": tags,
        "langfuse.session.id": opening.session_id,
        "langfuse.user.id": get(names.USER) or get(names.CHAT),
        **{f"langfuse.trace.metadata.{key}": value for key, value in facets.items()},
    }
    return {key: value for key, value in found.items() if value}


def as_observation(span: SafeSpan, turns: list[SafeSpan], of_trace: Attributes) -> SafeSpan:
    """A message, cron run or task takes its input and output from the `turns` within it."""
    level, message = _level(span)
    found = {
        "type": _TYPES.get(span.kind, "span"),
        "level": level,
        "metadata.timing": span.timing,
        "metadata.status": span.status,
        "metadata.wait_reason": str(span.attributes.get(names.WAIT_REASON, "")),
        "metadata.task_outcome": str(span.attributes.get(names.TASK_OUTCOME, "")),
    }
    if span.kind == "llm":
        found["usage_details"] = _usage(span.attributes)
        if (cost := span.attributes.get(names.COST)) is not None:
            found["cost_details"] = _json({"total": cost})
    texts = {
        "status_message": message,
        "input": _first_text([span, *turns], _INPUTS),
        "output": _first_text([span, *reversed(turns)], _OUTPUTS),
    }
    # Input and output travel once, under Langfuse's names.
    rest = {key: value for key, value in (span.content or {}).items() if key not in _TEXTS}
    attributes = span.attributes | of_trace
    if not found.get("usage_details"):
        # Given a model and no usage, Langfuse prices the text, which is only the newest messages.
        found["metadata.model"] = str(attributes.pop(names.MODEL, ""))
    attributes |= _prefixed(found)
    return msgspec.structs.replace(span, attributes=attributes, content=rest | _prefixed(texts))


def _prefixed(fields: dict[str, str]) -> dict[str, str]:
    return {f"langfuse.observation.{key}": value for key, value in fields.items() if value}


def _level(span: SafeSpan) -> tuple[str, str]:
    if span.status == "error":
        reason = str(span.attributes.get(names.ERROR_TYPE, "error"))
        text = (span.content or {}).get(names.ERROR_MESSAGE)
        return "ERROR", f"{reason}: {text}" if text else reason
    if span.status != "ok":
        return "WARNING", span.status
    if kinds := span.attributes.get(names.FINDINGS):
        return "WARNING", ", ".join(kinds) if isinstance(kinds, list) else str(kinds)
    return "DEFAULT", ""


def _first_text(spans: list[SafeSpan], keys: tuple[str, ...]) -> str:
    for span in spans:
        for key in keys:
            if text := (span.content or {}).get(key):
                return as_chat(text) if key in _MESSAGES else text
    return ""


def _usage(attributes: Attributes) -> str:
    """Langfuse adds its buckets up, so the cached tokens are taken out of the input."""
    buckets = {
        "input": attributes.get(names.INPUT_TOKENS),
        "input_cached_tokens": attributes.get(names.CACHED_TOKENS) or None,
        "output": attributes.get(names.OUTPUT_TOKENS),
    }
    usage = {key: value for key, value in buckets.items() if isinstance(value, int)}
    if "input" in usage:
        usage["input"] = max(usage["input"] - usage.get("input_cached_tokens", 0), 0)
    return _json(usage) if usage else ""


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
