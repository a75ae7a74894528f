"""The parts of a span's captured content that a person wants to see first."""

import msgspec
from msgspec import Struct

from hermes_otel.hermes import results, tools
from hermes_otel.hermes.messages import without_job_preamble
from hermes_otel.model import attributes as a
from hermes_otel.model.span import Span


class _Part(Struct):
    type: str = ""
    content: str = ""


class _Message(Struct):
    parts: list[_Part] = []


def prompt(span: Span) -> str:
    text = _words(span, a.INPUT_MESSAGES)
    return without_job_preamble(text) if span.attributes.get(a.ORIGIN) == "cron" else text


def reply(span: Span) -> str:
    return _words(span, a.OUTPUT_MESSAGES)


def main_argument(tool: Span) -> str:
    return tools.main_argument(field(tool, a.TOOL_ARGUMENTS))


def error_text(span: Span) -> str:
    return results.error_line(field(span, a.ERROR_MESSAGE) or field(span, a.TOOL_RESULT))


def field(span: Span, name: str) -> str:
    return (span.content or {}).get(name, "")


def _words(span: Span, name: str) -> str:
    try:
        messages = msgspec.json.decode(field(span, name) or "[]", type=list[_Message])
    except msgspec.DecodeError:
        return ""
    return "\n".join(part.content for one in messages for part in one.parts if part.type == "text")
