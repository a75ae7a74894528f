"""The rules, the user's own secrets and the user's settings, put together."""

import re
from functools import cache, partial

from hermes_otel.redact import masks
from hermes_otel.redact.interruptions import interrupted_hits
from hermes_otel.redact.known import KnownSecrets
from hermes_otel.redact.masks import Hit
from hermes_otel.redact.rules import CREDENTIALS, personal
from hermes_otel.redact.scanner import Scanner, narrow, secret_span
from hermes_otel.redact.settings import RedactSettings
from hermes_otel.redact.structure import Walker

_MOST_PASSES = 5
_GENERATED_ID = re.compile(
    r"[0-9a-f]{12,64}|(?:cron_\w+_)?\d{8}_\d{6}\w*|(?:api|call|toolu|chatcmpl)[_-][\w-]+"
    r"|\d{4}-\d\d-\d\d[ T][\d:,.+]+"
)
_VAGUE = ("password", "named_secret", "authorization", "known_secret")


class Redactor:
    def __init__(self, settings: RedactSettings, known: KnownSecrets | None = None) -> None:
        self.settings = settings
        self._known = known if settings.known_secrets else None
        if self._known:
            self._known.start()
        self._scanner = _scanner(settings.strict, settings.emails)
        self._patterns = [re.compile(pattern) for pattern in settings.patterns]
        self._allowed = [re.compile(pattern) for pattern in settings.allow]
        self._walker = Walker(self.text, partial(self.text, keep_lines=True), self._mask_field)

    @property
    def revision(self) -> int:
        """Changes when the same text may come out differently."""
        return self._known.revision if self._known else 0

    def text(self, text: str, *, keep_lines: bool = False) -> str:
        """With `keep_lines`, a secret that spans lines leaves its line ends behind."""
        # A mask is a new neighbour, which can lay bare another secret: go on until none is left.
        for _ in range(_MOST_PASSES):
            hits = self._hits(text, self._patterns)
            if not hits:
                break
            text = masks.apply(text, hits, strict=self.settings.strict, keep_lines=keep_lines)
        return text

    def identifier(self, text: str) -> str:
        """As `text`, but a pattern of the user's, such as `\\d{8}`, leaves generated ids whole."""
        if self._patterns and _GENERATED_ID.fullmatch(text) and not self._hits(text, []):
            return text
        return self.text(text)

    def structure(self, value: object) -> object:
        """A redacted copy of nested dicts and lists."""
        return self._walker.walk(value)

    def find(self, text: str) -> list[str]:
        """The families of the credentials that lie whole and in the clear, beyond doubt."""
        hits = self._built_in_hits(text)
        if not hits:
            return []
        # A value that several rules found goes by its most telling name.
        families: dict[int, str] = {}
        for hit in sorted(hits, key=lambda hit: hit.family in _VAGUE):
            if hit.certain and not self._is_allowed(text[hit.start : hit.end]):
                families.setdefault(hit.end, hit.family)
        return sorted(set(families.values()))

    def _hits(self, text: str, patterns: list[re.Pattern[str]]) -> list[Hit]:
        hits = self._built_in_hits(text)
        hits += interrupted_hits(text, hits, self._built_in_hits)
        for pattern in patterns:
            spans = map(secret_span, pattern.finditer(text))
            hits += [
                Hit(start, end, "custom") for start, end in spans if text[start:end].strip("*")
            ]
        if self._allowed:
            return [hit for hit in hits if not self._is_allowed(text[hit.start : hit.end])]
        return hits

    def _built_in_hits(self, text: str) -> list[Hit]:
        narrowed = narrow(text)
        hits = self._scanner.hits(text, narrowed)
        return hits + self._known.hits(narrowed) if self._known else hits

    def _is_allowed(self, value: str) -> bool:
        return any(pattern.fullmatch(value) for pattern in self._allowed)

    def _mask_field(self, value: str, hermes_knows_name: bool) -> str:
        if self._is_allowed(value):
            return value
        if hermes_knows_name and not self.settings.strict and self.text(value) == value:
            return masks.keep_ends(value)
        return masks.HIDDEN


@cache
def _scanner(strict: bool, emails: bool) -> Scanner:
    rules = [*CREDENTIALS, *personal.RULES]
    if strict:
        rules.append(personal.LeftByHermes())
    if emails:
        rules.append(personal.EMAIL)
    return Scanner(rules)
