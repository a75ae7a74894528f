"""The types that only the gate makes.

At run time they are the plain records. To mypy they are abstract subclasses, so code outside the
gate can neither construct one nor pass a raw record where one is wanted.
"""

from abc import abstractmethod
from typing import TYPE_CHECKING, cast

import msgspec

from hermes_otel.model.finding import Finding
from hermes_otel.model.record import LogRecord
from hermes_otel.model.span import Span
from hermes_otel.model.usage import UsageTotal

if TYPE_CHECKING:

    class _Sealed:
        @abstractmethod
        def _made_by_the_gate(self) -> None: ...

    class SafeSpan(Span, _Sealed): ...

    class SafeFinding(Finding, _Sealed): ...

    class SafeLogRecord(LogRecord, _Sealed): ...

    class SafeUsage(UsageTotal, _Sealed, frozen=True): ...

    class SafeText(str, _Sealed): ...

    class SafeState(bytes, _Sealed): ...

else:
    SafeSpan, SafeFinding, SafeLogRecord = Span, Finding, LogRecord
    SafeText, SafeState, SafeUsage = str, bytes, UsageTotal

_span = msgspec.json.Decoder(Span)
_finding = msgspec.json.Decoder(Finding)
_log_record = msgspec.json.Decoder(LogRecord)


# For the store alone: it reads back what passed the gate on the way in.
def stored_span(body: bytes, content: bytes | None = None) -> SafeSpan:
    span = _span.decode(body)
    if content is not None:
        span.content = msgspec.json.decode(content)
    return cast(SafeSpan, span)


def stored_finding(body: bytes) -> SafeFinding:
    return cast(SafeFinding, _finding.decode(body))


def stored_log_record(body: bytes) -> SafeLogRecord:
    return cast(SafeLogRecord, _log_record.decode(body))


def span_metadata(span: SafeSpan) -> SafeSpan:
    return msgspec.structs.replace(span, content=None) if span.content else span


def finding_metadata(finding: SafeFinding) -> SafeFinding:
    return msgspec.structs.replace(finding, quotes=[]) if finding.quotes else finding
