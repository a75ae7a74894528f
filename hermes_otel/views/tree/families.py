"""Which sessions belong together: a session, its subagents and its continuations."""

from collections import defaultdict
from collections.abc import Callable

from msgspec import Struct

from hermes_otel.model import attributes as a
from hermes_otel.model.finding import Finding
from hermes_otel.model.span import Span
from hermes_otel.views.phrases import is_review

_RECENT_TRACES = 10_000  # twice as many as can be open at once

Ancestors = Callable[[str, str], list[str]]  # of a profile and a session id


class FamilyMember(Struct, gc=False):
    """A session; or a trace that has none, such as a job that failed before its turn."""

    id: str
    is_session: bool
    profile: str
    start_ts: float
    end_ts: float
    source: str = ""
    is_subagent: bool = False
    turns: int = 0
    errors: int = 0


class Family(Struct, gc=False):
    """A session with its subagents and continuations."""

    members: list[FamilyMember]  # the one that gives it its name comes first

    @property
    def head(self) -> FamilyMember:
        return self.members[0]

    @property
    def end_ts(self) -> float:
        return max(member.end_ts for member in self.members)


def owner(item: Span | Finding) -> str | None:
    """The id of the member that it is filed under."""
    return item.session_id or item.trace_id


class SessionIndex:
    """A few facts for each session, and no span."""

    def __init__(self) -> None:
        self._members: dict[str, FamilyMember] = {}
        self._joined_to: dict[str, str] = {}
        self._trace_owners: dict[str, str] = {}
        self._parents: dict[str, str] = {}  # with the profile of each

    def add(self, span: Span) -> None:
        key, facts = span.session_id or span.trace_id, span.attributes
        member = self._members.get(key)
        if member is None:
            member = FamilyMember(
                key, bool(span.session_id), span.profile, span.start_ts, span.end_ts
            )
            self._members[key] = member
        member.start_ts = min(member.start_ts, span.start_ts)
        member.end_ts = max(member.end_ts, span.end_ts)
        member.errors += span.status == "error"
        if (first := self._trace_owners.setdefault(span.trace_id, key)) != key:
            self._join(key, first)
        if len(self._trace_owners) > 2 * _RECENT_TRACES:
            self._trace_owners = dict(list(self._trace_owners.items())[_RECENT_TRACES:])
        if span.kind in ("llm", "tool"):
            return
        source = facts.get(a.JOB_NAME) or member.source or facts.get(a.PLATFORM) or span.kind
        member.source = str(source)
        if span.kind == "turn":
            member.is_subagent |= facts.get(a.ORIGIN) == "subagent"
            member.turns += not (member.is_subagent or is_review(span))
            if parent := str(facts.get(a.PARENT_SESSION, "")):
                self._join(key, parent)
                self._parents[parent] = span.profile

    def families(self, ancestors: Ancestors) -> list[Family]:
        """The most recent first; those with no session come last."""
        # A turn that was compressed twice leaves a session between, which no span names.
        for parent, profile in self._parents.items():
            for ancestor in ancestors(profile, parent) if parent not in self._members else ():
                self._join(parent, ancestor)
        groups = defaultdict(list)
        for member in self._members.values():
            groups[self._root(member.id)].append(member)
        families = [
            Family(sorted(group, key=lambda m: (not m.is_session, m.is_subagent, m.start_ts)))
            for group in groups.values()
        ]
        return sorted(families, key=lambda one: (one.head.is_session, one.end_ts))[::-1]

    def _join(self, one: str, other: str) -> None:
        if (root := self._root(one)) != (other_root := self._root(other)):
            self._joined_to[root] = other_root

    def _root(self, key: str) -> str:
        root = key
        while root in self._joined_to:
            root = self._joined_to[root]
        if root != key:
            self._joined_to[key] = root  # so that the way stays short
        return root
