"""Pick sessions out of a stream of any length, holding only a bounded part of it."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator

from msgspec import Struct

from hermes_otel.model.errors import InputError
from hermes_otel.model.finding import Finding
from hermes_otel.model.prices import Prices
from hermes_otel.model.span import Span
from hermes_otel.redact.safe import SafeSpan, SafeUsage
from hermes_otel.store.batch import Batch
from hermes_otel.views.tree.families import Ancestors, Family, SessionIndex, owner

_HELD = 5000


class Story(Struct):
    """Everything that one family of sessions did."""

    family: Family
    spans: list[SafeSpan]
    findings: list[Finding]
    usage: list[SafeUsage] = []
    prices: Prices | None = None


class AmbiguousError(InputError):
    def __init__(self, wanted: str, matches: list[Family]) -> None:
        super().__init__(f"{wanted!r} is a part of {len(matches):,} session ids. Give more of one.")
        self.matches = matches


class NoSuchSessionError(InputError):
    pass


class SessionChoice:
    """Reads the input once, and again only if what is chosen had left memory by the end."""

    def __init__(
        self,
        read: Callable[[], Iterable[Batch]],
        wanted: str | None,
        ancestors: Ancestors,
        held: int = _HELD,
    ) -> None:
        self._read, self._wanted = read, wanted
        self._matching: deque[SafeSpan | Finding] = deque(maxlen=held)
        self._latest: deque[SafeSpan | Finding] = deque(maxlen=held)
        self._counts: Counter[str | None] = Counter()
        self._usage: defaultdict[str, list[SafeUsage]] = defaultdict(list)
        self._prices: Prices | None = None
        register = SessionIndex()
        for item in _items(map(self._note_usage, read())):
            key = owner(item)
            self._counts[key] += 1
            (self._matching if wanted and wanted in (key or "") else self._latest).append(item)
            if isinstance(item, Span):
                register.add(item)
        self.families = register.families(ancestors)
        self.has_other_findings = None in self._counts  # such as a gateway that is down

    def named(self) -> Story:
        """The one that `wanted` names. For a subagent, the traces that it took part in."""
        wanted = self._wanted or ""
        exact = [one for one in self.families if any(m.id == wanted for m in one.members)]
        matches = exact or [
            one
            for one in self.families
            if any(m.is_session and wanted in m.id for m in one.members)
        ]
        if len(matches) > 1:
            raise AmbiguousError(wanted, matches)
        story = next(iter(self.stories(matches)), None)
        if story is None:
            raise NoSuchSessionError(
                f"no session id holds {wanted!r}. Check PATH, --since and --chat;"
                " 'hermes-otel stats --by session' lists every session."
            )
        named = {m.id: m for m in story.family.members if wanted in m.id}
        if all(member.is_subagent for member in named.values()):
            traces = {span.trace_id for span in story.spans if span.session_id in named}
            story.spans = [span for span in story.spans if span.trace_id in traces]
            story.findings = [one for one in story.findings if one.trace_id in traces]
            story.usage = [total for total in story.usage if total.session_id in named]
        return story

    def stories(self, families: list[Family]) -> list[Story]:
        stories = [Story(family, [], [], prices=self._prices) for family in families]
        by_member: dict[str | None, Story] = {
            member.id: story for story in stories for member in story.family.members
        }
        for key, story in by_member.items():
            story.usage += self._usage.get(key or "", ())
        items = [item for item in (*self._matching, *self._latest) if owner(item) in by_member]
        if len(items) < sum(self._counts[key] for key in by_member):
            items = [item for item in _items(self._read()) if owner(item) in by_member]
        # A condition is given again when it clears.
        findings = {item.id: item for item in items if isinstance(item, Finding)}
        for finding in sorted(findings.values(), key=lambda one: one.ts):
            by_member[owner(finding)].findings.append(finding)
        for item in items:
            if isinstance(item, Span):
                by_member[owner(item)].spans.append(item)
        return [story for story in stories if story.spans]  # the files may have changed since

    def _note_usage(self, batch: Batch) -> Batch:
        self._prices = batch.prices or self._prices
        for total in batch.usage:
            self._usage[total.session_id].append(total)
        return batch


def _items(batches: Iterable[Batch]) -> Iterator[SafeSpan | Finding]:
    for batch in batches:
        yield from batch.spans
        yield from batch.findings
