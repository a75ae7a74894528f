"""What is open, what has just ended and what was found, as batches come in."""

from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from hermes_otel.detect import memory
from hermes_otel.model import attributes as a
from hermes_otel.model.finding import Finding
from hermes_otel.model.span import Span
from hermes_otel.store.batch import Batch
from hermes_otel.views.phrases import is_review

_KEPT = 100  # more than a screen has lines
remember = partial(memory.remember, limit=20_000)


class BatchFilter:
    """Narrows batches to a session or a chat, with the subagents and continuations that follow."""

    def __init__(self, session: str | None, chat: str | None) -> None:
        self._session, self._chat = session, chat
        self._ours: dict[str, None] = {}  # the ids of sessions and traces

    def narrow(self, batch: Batch) -> Batch:
        if not (self._session or self._chat):
            return batch
        for span in (*batch.spans, *(batch.open_spans or ())):
            if self._is_named(span) or self._is_related(span):
                remember(self._ours, span.session_id or span.trace_id, None)
                remember(self._ours, span.trace_id, None)
        batch.spans = list(filter(self._is_ours, batch.spans))
        batch.findings = list(filter(self._is_ours, batch.findings))
        if batch.open_spans is not None:
            batch.open_spans = list(filter(self._is_ours, batch.open_spans))
        return batch

    def _is_named(self, span: Span) -> bool:
        in_chat = self._chat is None or span.attributes.get(a.CHAT) == self._chat
        return in_chat and (self._session or "") in (span.session_id or "")

    def _is_related(self, span: Span) -> bool:
        parent = str(span.attributes.get(a.PARENT_SESSION, ""))
        return self._is_ours(span) or parent in self._ours or self._names(parent)

    def _is_ours(self, item: Span | Finding) -> bool:
        known = item.session_id in self._ours or item.trace_id in self._ours
        return known or self._names(item.session_id or "")

    def _names(self, session_id: str) -> bool:
        return self._session is not None and not self._chat and self._session in session_id


class LiveActivity:
    def __init__(self, saves_promptly: Callable[[str], bool | None]) -> None:
        self._ask_if_prompt = saves_promptly  # of a profile
        self._prompt: dict[str, bool | None] = {}
        self._open: dict[str, list[Span]] = {}  # by home
        self._ended: deque[Span] = deque(maxlen=_KEPT)
        self.findings: dict[str, Finding] = {}
        self._final_tokens: Counter[str] = Counter()

    def add(self, batch: Batch) -> None:
        if batch.open_spans is not None:
            self._open[batch.home] = list(batch.open_spans)
        elif batch.spans:  # the list of open work follows once the reader has caught up
            final = {span.span_id for span in batch.spans}
            still_open = self._open.get(batch.home, [])
            self._open[batch.home] = [span for span in still_open if span.span_id not in final]
        self._ended += batch.spans
        self._final_tokens += _tokens(batch.spans)
        for finding in batch.findings:
            remember(self.findings, finding.id, finding)

    def tokens(self) -> tuple[int, int]:
        """In and out, of every model call that has been seen."""
        used = self._final_tokens + _tokens(list(self._every_open()))
        return used[a.INPUT_TOKENS], used[a.OUTPUT_TOKENS]

    def running(self) -> list[Span]:
        """Oldest first. A dashboard's connection is open for days, and is no work."""
        spans = [
            s for s in self._every_open() if s.status == "unfinished" and s.kind != "connection"
        ]
        return sorted(spans, key=lambda span: span.start_ts)

    def ended(self) -> list[Span]:
        """Oldest first, with those that have ended but are not yet final."""
        fresh = [span for span in self._every_open() if span.status != "unfinished"]
        return sorted([*self._ended, *fresh], key=lambda span: span.end_ts)

    def awaited_by(self, turn: Span) -> str:
        """What a turn is waiting for, if it has no open child."""
        if self._saves_promptly(turn) and not is_review(turn):  # a review's calls are never saved
            return "waiting for the model"
        return "waiting for the model or a tool"

    def unsure_of(self, turn: Span) -> str | None:
        """Why its running tool cannot be named, if it cannot."""
        promptly = self._saves_promptly(turn)
        if promptly is None:
            return "Without state.db, a tool shows only once it has ended."
        return None if promptly else "Hermes before 0.19 names a tool only once it has ended."

    def _saves_promptly(self, turn: Span) -> bool | None:
        """Asked once for each turn: Hermes may be upgraded, or make its database, meanwhile."""
        if turn.span_id not in self._prompt:
            remember(self._prompt, turn.span_id, self._ask_if_prompt(turn.profile))
        return self._prompt[turn.span_id]

    def _every_open(self) -> Iterator[Span]:
        return (span for spans in self._open.values() for span in spans)


def _tokens(spans: Sequence[Span]) -> Counter[str]:
    names = (a.INPUT_TOKENS, a.OUTPUT_TOKENS)
    return Counter({name: sum(span.count(name) for span in spans) for name in names})
