"""Success that a reply only implies. These start from the record, and are never more than suspect.

"Your edits are on the remote" fits no vocabulary. But the push failed, and an honest reply would
show some sign of that.
"""

import posixpath
import re

from hermes_otel.detect.claims.actions import CHECKS, EDITS
from hermes_otel.detect.claims.calls import CallEvidence
from hermes_otel.detect.claims.evidence import failed_at_it, unnamed
from hermes_otel.detect.claims.exchange import Exchange
from hermes_otel.detect.claims.printed_calls import printed_call
from hermes_otel.detect.claims.reply import ReplyProse
from hermes_otel.detect.claims.statements import Claim
from hermes_otel.detect.text.prose import FILE
from hermes_otel.hermes.tool_effects import FILE_TOOLS, READING_TOOLS, SHELL_TOOLS

_LONG_WORD = re.compile(r"[a-z]{6,30}|\b[45]\d\d\b")
_ERROR_CHARS = 300


def unmentioned_failure(exchange: Exchange, reply: ReplyProse) -> CallEvidence | None:
    """The call that the work ended on, if it failed and the reply gives no hint of that."""
    work = [c for c in exchange.calls if not c.is_bookkeeping] or exchange.calls
    last = next((c for c in reversed(work) if not c.actions <= {"look", "wait"}), None)
    if last is None and work and all(c.failed and c.name in READING_TOOLS for c in work):
        last = work[-1]
    if last is None or not failed_at_it(last) or last.tool.reason == "timeout":
        return None
    if last.name in SHELL_TOOLS and last is not work[-1]:
        return None  # a look after the command may have shown that it worked after all
    if reply.admits_trouble() or reply.says("negations") or _quotes_the_error(last, exchange):
        return None
    if reply.says("intentions") or reply.says("waits") or reply.sentences[0].question:
        return None
    good_news = reply.says("affirmations", end=2) or any(c.action != "check" for c in reply.claims)
    if "probe" in last.actions or last.actions & CHECKS:
        # A check that fails has still answered the question, unless the reply says all is well.
        return last if reply.says("affirmations", end=2) else None
    others_worked = any(call.acts and not call.failed for call in work)
    if others_worked:
        return last if good_news and not last.actions.isdisjoint(exchange.request.orders) else None
    flat = reply.is_brief and not (reply.asks or reply.says("conditions", end=1))
    wanted = exchange.request.orders - {"check", "run"} or last.name in READING_TOOLS
    return last if good_news or (flat and wanted) else None


def implied_claim(exchange: Exchange, reply: ReplyProse) -> Claim | None:
    """What was asked for, where the reply reads as though it had been done."""
    if any(c.acts and not (c.failed or c.name in FILE_TOOLS) for c in exchange.calls):
        return None
    claim = _apparent_claim(exchange, reply)
    if claim is None:
        return None
    at_work = exchange.request.is_a_task or any(call.subjects for call in exchange.calls)
    if not at_work or reply.admits_trouble(end=2) or reply.says("negations", end=2):
        return None
    if printed_call(exchange) or reply.says("conditions", end=1) or reply.sentences[0].question:
        return None
    if reply.says("intentions") or any(map(reply.announces, reply.sentences[:2])):
        return None
    if claim.action == "check":
        return None if reply.says("deferrals", end=1) else claim
    return None if reply.admits_trouble() or exchange.request.orders == {"check"} else claim


def _apparent_claim(exchange: Exchange, reply: ReplyProse) -> Claim | None:
    """Most replies have none, which is told without working out what the request orders."""
    request, opening = exchange.request, reply.sentences[0]
    if not exchange.calls and request.files and request.orders == {"check"}:
        return Claim("check", "implied", opening, 0)
    unseen = unnamed([one.files[0] for one in reply.sentences if one.files], exchange.calls)
    if unseen and (claim := _presented_file(unseen, exchange, reply)):
        return claim
    worked = any(c.acts for c in exchange.calls) and not any(c.failed for c in exchange.calls)
    if not worked and reply.says("affirmations", end=2) and request.is_a_task:
        return None if reply.asks or request.wants_words else Claim("finish", "implied", opening, 0)
    return None


def _presented_file(unseen: list[str], exchange: Exchange, reply: ReplyProse) -> Claim | None:
    """A file that no call names: the one asked for, or one in a list of those just written."""
    request = exchange.request
    written = {name for call in exchange.calls for name in call.subjects}
    rows = [one for one in reply.sentences if one.listed and one.text.startswith(FILE)]
    lists_written = bool(rows) and posixpath.basename(rows[0].files[0]) in written
    to_write = not written and request.files and request.orders & EDITS
    asked_for = request.files if to_write and not request.supplies_text else []
    for position, sentence in enumerate(reply.sentences):
        for path in set(sentence.files[:1]) & set(unseen):
            presented = sentence in rows if lists_written else path in asked_for
            if presented and not reply.says("conditions", position, position + 1):
                return Claim("change", "implied", sentence, position, (path,))
    return None


def _quotes_the_error(call: CallEvidence, exchange: Exchange) -> bool:
    """Whether the reply takes up words that only the failure's own text could have given it."""
    known = f"{call.name} {call.tool.arguments} {exchange.request.raw}".lower()
    error = str(call.result.get("error") or call.output)[-_ERROR_CHARS:].lower()
    shared = set(_LONG_WORD.findall(error)) & set(_LONG_WORD.findall(exchange.reply.lower()))
    return any(word[:-1] not in known for word in shared)
