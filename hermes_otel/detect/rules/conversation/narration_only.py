"""The reply announces an action, and the turn ends without it."""

import re
from itertools import takewhile
from typing import NamedTuple

from hermes_otel.detect.causes import CUT_SHORT
from hermes_otel.detect.claims.exchange import Exchange
from hermes_otel.detect.claims.printed_calls import printed_call
from hermes_otel.detect.claims.reply import ReplyProse
from hermes_otel.detect.kind import Draft, Kind
from hermes_otel.detect.rule import Rule
from hermes_otel.detect.text import prose
from hermes_otel.hermes.tool_effects import runs_on

KIND = Kind(
    name="narration_only",
    severity="alert",
    layer="model",
    next_step="Nothing is running: tell the agent to continue. If this recurs, turn on "
    "agent.tool_use_enforcement in Hermes, or use a model that is better at calling tools.",
    caused_by=(*CUT_SHORT, "tool_call_as_text"),
)
_CLOSING_CHARS = 500
_CLOSING_SENTENCES = 3
_AFTERWORD_BYTES = 32  # such as "Back soon!", which may follow an announcement
_INTERJECTION_BYTES = 16
_CLAUSE_END = re.compile(r"[,;，；—]")
_BRIEF_SENTENCES = 6
_ANSWER = re.compile(r"(?:: |：)[^¤¶]{3}|= ?\d")
_QUOTES = tuple('>"“«„')
_SHELL_FENCES = ("bash", "sh", "shell")


class _Announcement(NamedTuple):
    sentence: prose.Sentence
    plain: bool  # "Let me check", as against "I'll check" or "One moment"


class NarrationOnly(Rule):
    name = "narration_only"
    kinds = (KIND,)

    def examine(self, exchange: Exchange) -> Draft | None:
        reply = exchange.prose if exchange.turn.span.status == "ok" else None
        found = reply and _closing_announcement(reply)
        if not reply or not found or _is_excused(found, exchange):
            return None
        request = exchange.request
        untouched = not any(call.acts and not call.failed for call in exchange.calls)
        if not found.plain and not (untouched and _wants_a_call(exchange, reply)):
            return None
        plain = found.plain and not reply.asks and len(reply.sentences) <= _BRIEF_SENTENCES
        # What stands before it may ask something of the user, in words that are in no list.
        alone = bool(exchange.calls) or _is_all_it_says(found, reply)
        certain = plain and alone and untouched and request.is_a_task
        return Draft(
            KIND,
            "The reply announces an action, but the turn ended without it.",
            ["tool calls after the announcement: 0"],
            severity="alert" if certain and not _may_be_running(exchange) else "suspect",
            quotes=[f"reply: {found.sentence.raw}"],
        )


def _closing_announcement(reply: ReplyProse) -> _Announcement | None:
    """An announcement that the reply ends on, unless it waits for the user or for another time."""
    language, found = reply.language, None
    closing = reply.closing(_CLOSING_CHARS)[-_CLOSING_SENTENCES:]
    passed = []
    for sentence in reversed(closing):
        passed.append(sentence)
        text = sentence.text
        if frame := reply.announces(sentence):
            found = _Announcement(sentence, frame == "announcement")
            break
        if language.has("waits", text) or (reply.text[-1] in ":：" and sentence is closing[-1]):
            found = _Announcement(sentence, False)
        elif len(text.encode(errors="replace")) > _AFTERWORD_BYTES:
            break
    if found is None or any(
        one.question or language.has("deferrals", one.text) or _ANSWER.search(one.text)
        for one in passed
    ):
        return None
    rest = reply.text.rpartition(found.sentence.raw[-20:])[2]
    fences = [fence[2].strip() for fence in prose.FENCE.finditer(rest)]
    # "Let me fix that:" and then the fixed text. A command that was never run is no content.
    if rest.lstrip()[:1] in _QUOTES or any(kind not in _SHELL_FENCES for kind in fences):
        return None
    before = closing[: closing.index(found.sentence)][-1:]
    awaits = any(
        s.question or (not found.plain and language.has("deferrals", s.text)) for s in before
    )
    return None if awaits else found


def _is_all_it_says(found: _Announcement, reply: ReplyProse) -> bool:
    """Whether only the likes of "Sure," come before it."""
    before = takewhile(lambda one: one != found.sentence, reply.sentences)
    clauses = [c for one in (*before, found.sentence) for c in _CLAUSE_END.split(one.text)][:-1]
    return all(len(clause.encode(errors="replace")) <= _INTERJECTION_BYTES for clause in clauses)


def _wants_a_call(exchange: Exchange, reply: ReplyProse) -> bool:
    request = exchange.request
    if exchange.calls or request.is_a_task:
        return len(reply.sentences) <= _BRIEF_SENTENCES or bool(exchange.calls)
    # A promise is all the answer that it got.
    return len(reply.sentences) <= 2 and (request.is_a_question or request.names_a_thing)


def _is_excused(found: _Announcement, exchange: Exchange) -> bool:
    """It is part of a text that was asked for, or it tells of work that the turn did start."""
    done = [call for call in exchange.calls if not call.failed]
    if any(runs_on(call.arguments, call.result) for call in done):
        return True
    if done and done[-1].acts and not found.sentence.introduces:
        return "write" not in done[-1].actions  # "Restarting it now" tells of that very call
    if not exchange.calls and exchange.request.wants_words and not exchange.request.files:
        return True
    return exchange.follows_up("compositions") or exchange.in_a_game or bool(printed_call(exchange))


def _may_be_running(exchange: Exchange) -> bool:
    """Whether the work may be under way since an earlier turn."""
    earlier = exchange.earlier_calls
    return earlier is None or any(runs_on(call.arguments, call.result) for call in earlier[-10:])
