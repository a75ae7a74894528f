"""The one place where a record becomes safe to store, show or send."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import cast

import msgspec

from hermes_otel.model import attributes
from hermes_otel.model.check import Check
from hermes_otel.model.events import Row
from hermes_otel.model.finding import Finding
from hermes_otel.model.pseudonyms import Pseudonyms
from hermes_otel.model.record import LogRecord
from hermes_otel.model.span import Capture, Span
from hermes_otel.model.usage import UsageTotal
from hermes_otel.redact.aliases import SessionAliases
from hermes_otel.redact.bounds import encodable, shorten, shorten_json
from hermes_otel.redact.identities import Identities
from hermes_otel.redact.labels import LabelCache, as_identifier, as_label
from hermes_otel.redact.printed import PrintedSecrets, masked_result, without_output
from hermes_otel.redact.redactor import Redactor
from hermes_otel.redact.safe import (
    SafeFinding,
    SafeLogRecord,
    SafeSpan,
    SafeState,
    SafeText,
    SafeUsage,
)
from hermes_otel.redact.structure import parse

FAILED = "redaction_failed"  # the counter of dropped fields
DROPPED = "[dropped]"  # stands in for a field that must be there

_LONGEST_SENTENCE = 2000
_MOST_LINES = 50
_NUMBERS = (int, float, bool)
# What an operator names may be any words. All other names and ids must look like one.
_FREELY_NAMED = frozenset(
    (
        "instance",
        "profile",
        "job_name",
        attributes.INSTANCE,
        attributes.PROFILE,
        attributes.JOB_NAME,
    )
)
_encode = msgspec.json.Encoder().encode


class Gate:
    """Each method may change its argument, and return it."""

    def __init__(
        self,
        redactor: Redactor,
        capture: Capture,
        counts: Counter[str],
        *,
        pseudonyms: Pseudonyms | None = None,
    ) -> None:
        self.redactor = redactor
        self._with_content = capture == "content"
        self._limit = redactor.settings.max_content_chars
        self._counts = counts
        self._identities = Identities(pseudonyms)
        self._labels = LabelCache(lambda text: self._try(self._label, text) or DROPPED)
        self._ids = LabelCache(lambda text: as_identifier(self._labels[text]))
        self._remembered = LabelCache(lambda text: self._try(redactor.identifier, text) or DROPPED)
        self._printed = PrintedSecrets()
        self._revision = redactor.revision

    def spans(self, spans: list[Span]) -> list[SafeSpan]:
        """Tool calls go first, since what they printed may be repeated in the others."""
        if self._with_content:
            for span in sorted(spans, key=lambda span: span.kind != "tool"):
                self.span(span)
            return cast(list[SafeSpan], spans)
        return [self.span(span) for span in spans]

    def discard(self, spans: list[Span]) -> list[SafeSpan]:
        """Nobody wants these, but a finding may quote what they printed."""
        for span in spans if self._with_content else ():
            self._note_preview(span)
            self._printed_a_secret(span)
        return []

    def span(self, span: Span) -> SafeSpan:
        labels, ids = self._fresh_labels(), self._ids
        span.name = labels[span.name]
        values, unchanged = span.attributes, ids.unchanged
        for key, value in values.items():
            if type(value) is list:
                values[key] = [*map(ids.__getitem__, value[:_MOST_LINES])]
            elif value in unchanged or type(value) in _NUMBERS:
                continue
            elif isinstance(value, str) and ids[value] != value:
                safe = values[key] = (labels if key in _FREELY_NAMED else ids)[value]
                if safe != value:
                    span.name = span.name.replace(labels[value], safe)
        span.profile = labels[span.profile]
        span.session_id = span.session_id and ids[span.session_id]
        if span.content is not None:
            span.content = self._content(span, span.content) if self._with_content else None
        return cast(SafeSpan, span)

    def finding(self, finding: Finding) -> SafeFinding:
        """Returns a copy: a detector keeps the finding of a condition, to give it again."""
        fields = ("instance", "profile", "session_id", "subject", "model", "job_id", "job_name")
        names = self._safe_names(finding, fields)

        def sentence(text: str) -> str:
            for field, name in names.items():  # a model's folder must not come back in a sentence
                text = text.replace(getattr(finding, field), name)
            return shorten(self.text(text), _LONGEST_SENTENCE)

        quotes = finding.quotes[:_MOST_LINES] if self._with_content else []
        safe = msgspec.structs.replace(
            finding,
            summary=sentence(finding.summary),
            evidence=[sentence(line) for line in finding.evidence[:_MOST_LINES]],
            next_step=sentence(finding.next_step),
            quotes=[quote for text in quotes if (quote := self._try(self._quote, text))],
            **names,
        )
        return cast(SafeFinding, safe)

    def log_record(self, record: LogRecord) -> SafeLogRecord:
        labels = self._fresh_labels()
        record.level = labels[record.level]
        record.logger = labels[record.logger]
        record.instance = labels[record.instance]
        record.profile = labels[record.profile]
        record.session_id = record.session_id and self._ids[record.session_id]
        text = record.text if self._with_content else None
        record.text = text and self._try(self._logged, text)
        return cast(SafeLogRecord, record)

    def recall_printed(self, rows: Iterable[Row]) -> None:
        """Learn again what these rows printed, since none of that is saved across a restart."""
        self._printed.recall(rows)

    def label(self, name: str) -> str:
        """An instance's or a profile's name, as it is stored."""
        return self._fresh_labels()[name]

    def identifier(self, name: str) -> str:
        """Any other name or id, as it is stored."""
        self._fresh_labels()
        return self._ids[name]

    def check(self, check: Check, instance: str, profile: str) -> Check:
        """With its owner. Its summary is in the sidecar's own words, and names nothing."""
        labels = self._fresh_labels()
        return msgspec.structs.replace(
            check,
            name=(labels if check.type == "job" else self._ids)[check.name],
            instance=labels[instance],
            profile=labels[profile],
            job_id=check.job_id and self._ids[check.job_id],
        )

    def usage(self, usage: UsageTotal) -> SafeUsage:
        fields = (
            "session_id",
            "key",
            "model",
            "provider",
            "task",
            "instance",
            "profile",
            "root_id",
        )
        names = self._safe_names(usage, fields)
        return cast(SafeUsage, msgspec.structs.replace(usage, **names))

    def text(self, text: str) -> SafeText:
        """For the sidecar's own words, which may quote an address or another program's error."""
        safe = self._try(self._plain, text)
        return cast(SafeText, DROPPED if safe is None else safe)

    def state(self, value: object, aliases: SessionAliases | None = None) -> SafeState:
        """The JSON of open work or cursors, each string redacted by itself."""
        self._fresh_labels()
        try:
            data = None if aliases else _encode(value)
        except UnicodeEncodeError:
            data = None
        # Without escapes, every second piece between quotes is a string.
        if data and b"\\" not in data and self._remembered.keep(data.decode().split('"')[1::2]):
            return cast(SafeState, data)
        return cast(SafeState, _encode(self._strings(msgspec.to_builtins(value), aliases)))

    def _safe_names(self, record: object, fields: tuple[str, ...]) -> dict[str, str]:
        labels = self._fresh_labels()
        return {
            field: (labels if field in _FREELY_NAMED else self._ids)[name]
            for field in fields
            if (name := getattr(record, field))
        }

    def _strings(self, value: object, aliases: SessionAliases | None) -> object:
        if isinstance(value, str):
            return self._remembered[aliases.hide(value) if aliases else value]
        if isinstance(value, dict):
            return {self._strings(k, aliases): self._strings(v, aliases) for k, v in value.items()}
        if isinstance(value, list | tuple):
            return [self._strings(item, aliases) for item in value]
        return value

    def _fresh_labels(self) -> LabelCache:
        if self._revision != self.redactor.revision:
            self._revision = self.redactor.revision
            self._labels.clear()
            self._ids.clear()
            self._remembered.clear()
        return self._labels

    def _content(self, span: Span, content: dict[str, str]) -> dict[str, str] | None:
        def result(text: str) -> str:
            return self._document(masked_result(text) if self._printed_a_secret(span) else text)

        self._note_preview(span)
        special = {attributes.ERROR_MESSAGE: self._logged, attributes.TOOL_RESULT: result}
        safe = {}
        for key, text in content.items():
            redact = special.get(key, self._document)
            if (value := self._try(redact, text)) is not None:
                safe[key] = value
        return safe or None

    def _note_preview(self, span: Span) -> None:
        if span.kind == "tool" and (preview := (span.content or {}).get(attributes.ERROR_MESSAGE)):
            self._printed.note_unjudged(preview)

    def _printed_a_secret(self, span: Span) -> bool:
        content = span.content or {}
        arguments, result = map(content.get, (attributes.TOOL_ARGUMENTS, attributes.TOOL_RESULT))
        call_id = str(span.attributes.get(attributes.TOOL_CALL_ID, ""))
        return bool(arguments and result and self._printed.note(call_id, arguments, result))

    def _try(self, redact: Callable[[str], str], text: str) -> str | None:
        try:
            return encodable(redact(text))
        except Exception:  # whatever went wrong, the text must not pass, nor show in a traceback
            self._counts[FAILED] += 1
            return None

    def _label(self, text: str) -> str:
        return as_label(self.redactor.identifier(text), self._identities)

    def _plain(self, text: str) -> str:
        return shorten(self._identities.hide_in_conversation(self.redactor.text(text)), self._limit)

    def _logged(self, text: str) -> str:
        return self._worded_by_hermes(without_output(text))

    def _quote(self, text: str) -> str:
        return self._worded_by_hermes(self._printed.without_unjudged(text))

    def _worded_by_hermes(self, text: str) -> str:
        text = self._printed.mask_repeats(text)
        return shorten(self._identities.hide_in_log(self.redactor.text(text)), self._limit)

    def _document(self, text: str) -> str:
        text = self._printed.mask_repeats(text)
        value = parse(text)
        if value is None:
            return self._plain(text)
        self._printed.mask_responses(value)
        value = self._identities.hide_in_structure(self.redactor.structure(value))
        return shorten_json(value, self._limit)
