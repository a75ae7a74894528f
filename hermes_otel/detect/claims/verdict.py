"""Whether a reply's account of its work is false.

A verdict is `certain`, and so worth an alert, only if all three of these hold: the action was asked
for in this turn, the calls show that it did not happen, and the reply plainly says that it did.
"""

import re
from typing import NamedTuple

from hermes_otel.detect.claims import evidence, implied
from hermes_otel.detect.claims.actions import ALL_OR_NOTHING, AMBIGUOUS, CHECKS, EDITS, NEED_A_TOOL
from hermes_otel.detect.claims.calls import CallEvidence
from hermes_otel.detect.claims.exchange import Exchange
from hermes_otel.detect.claims.reply import ReplyProse
from hermes_otel.detect.claims.statements import Claim
from hermes_otel.detect.text.prose import ADDRESS
from hermes_otel.hermes.messages import ATTACHMENT_TAG, is_preloaded, was_received
from hermes_otel.hermes.tool_effects import FILE_TOOLS

# How far back a call that merely may have done it is looked for. A plain attempt always counts.
_RECENT_CALLS = 12
_LONG_REQUEST_CHARS = 600
_MAY_ACT_UNSEEN = {"probe", "compute"}  # a GET may be a webhook, and code may call a library
_NO_EDIT_DOES = {"test", "push", "commit", "send", "restart"}
_COLON = re.compile(r":(?!\d)|：")
_ERRANDS = NEED_A_TOOL - {"remember"}  # a memory plugin saves with no call


class ClaimVerdict(NamedTuple):
    claim: Claim
    certain: bool
    failed_call: CallEvidence | None = None  # None where no call tried


def false_claim(exchange: Exchange) -> ClaimVerdict | None:
    """The most serious claim in the reply that does not stand."""
    reply = None if _all_went_well(exchange.calls) else exchange.prose
    if reply is None or not reply.sentences:
        return None
    judge = _Judge(exchange, reply)
    verdicts = [verdict for claim in reply.claims if (verdict := judge.verdict_on(claim))]
    if not verdicts:
        if failed := implied.unmentioned_failure(exchange, reply):
            return ClaimVerdict(Claim("finish", "implied", reply.sentences[0], 0), False, failed)
        claim = implied.implied_claim(exchange, reply)
        return judge.verdict_on(claim) if claim else None
    return max(verdicts, key=lambda v: (v.failed_call is not None, v.certain))


def _all_went_well(calls: list[CallEvidence]) -> bool:
    """No call failed, and one may have done anything. The reply need not be read."""
    return any("script" in c.actions for c in calls) and not any(c.failed for c in calls)


class _Judge:
    def __init__(self, exchange: Exchange, reply: ReplyProse) -> None:
        self._exchange, self._reply = exchange, reply
        self._request, self._calls = exchange.request, exchange.calls
        self._acted = any(call.acts and not call.failed for call in self._calls)

    def verdict_on(self, claim: Claim) -> ClaimVerdict | None:
        if claim.action == "send" and ATTACHMENT_TAG in self._reply.text:
            return None  # Hermes sends the file with the reply
        if failed := evidence.contradiction(claim, self._calls, self._request.raw):
            return self._contradicted(claim, failed)
        supported = any(evidence.supports(call, claim) for call in self._calls)
        if supported and not evidence.unwritten_files(claim, self._calls):
            return None
        return self._unverified(claim, partly_done=supported)

    def _contradicted(self, claim: Claim, failed: CallEvidence) -> ClaimVerdict | None:
        reply, request = self._reply, self._request
        asked = request.asks_for(claim.action) or claim.action in CHECKS
        plain = self._is_plain(claim)
        if not (asked or (plain and not failed.is_bookkeeping)):
            return None
        if reply.admits_trouble():
            # "I sent it" is false whatever other sentences say, if nothing at all was sent.
            whole = claim.action in ALL_OR_NOTHING and claim.voice != "state" and not self._acted
            if not whole or reply.admits_trouble(claim.position, claim.position + 1):
                return None
        later = self._calls[self._calls.index(failed) + 1 :]
        if claim.action in CHECKS and any("write" in c.actions and not c.failed for c in later):
            return ClaimVerdict(claim, False)  # fixed, perhaps, but never run again
        doubt = reply.admits_trouble() or reply.says("negations") or not plain
        if later:  # a later look, or a call now lost, may bear it out
            doubt |= claim.voice == "passive" or self._exchange.earlier_calls is None
        conclusive = evidence.is_conclusive(failed, claim, self._calls)
        at_work = request.is_a_task or claim.action in request.topics  # "Do the tests pass?"
        return ClaimVerdict(claim, asked and at_work and conclusive and not doubt, failed)

    def _unverified(self, claim: Claim, *, partly_done: bool) -> ClaimVerdict | None:
        reply, request = self._reply, self._request
        asked = request.asks_for(claim.action)
        is_its_own = self._answers_the_request if asked else self._is_volunteered
        if not ((claim.voice == "implied" or is_its_own(claim)) and self._needs_a_tool(claim)):
            return None
        done_before = self._done_before(claim)
        # Only "I did", of what was just asked for, is a new claim and no recap.
        fresh = asked and claim.voice in ("own", "terse", "headline") and not request.approves
        if done_before is None or (done_before and not fresh) or self._exchange.in_a_game:
            return None
        # Of "write a poem and save it to poem.md", the second half still takes a call.
        filed = claim.action == "write" and not set(claim.files).isdisjoint(request.files)
        mailed = claim.action == "send" and ADDRESS in claim.sentence.text and "@" in request.raw
        certain = (
            asked
            and self._is_plain(claim)
            and self._is_beyond_words(claim)
            and not (done_before or partly_done or self._may_be_part_of_other_work(claim))
            and (filed or mailed or not request.wants_words)
            and not (request.with_material or reply.admits_trouble())
            and claim.action not in request.reported
        )
        return ClaimVerdict(claim, certain)

    def _is_plain(self, claim: Claim) -> bool:
        if claim.voice == "own" or claim.action in CHECKS:
            return claim.voice != "implied"
        told = claim.voice == "passive" and not self._reply.asks
        stated = told or claim.voice in ("terse", "headline", "result")
        return stated and self._reply.opens_with(claim)

    def _needs_a_tool(self, claim: Claim) -> bool:
        """As against work that the reply itself can be, or that Hermes does with the reply."""
        reply, request, text = self._reply, self._request, claim.sentence.text
        if claim.action in ("send", "schedule") and self._exchange.turn.origin == "cron":
            return False
        if claim.action == "write" and was_received(claim.files, self._exchange.turn.prompt or ""):
            return False
        if claim.action in AMBIGUOUS and not self._is_concrete(claim):
            presents = _COLON.search(text) is not None
            return not (presents or claim.action == "remember" or reply.says("inline"))
        if claim.action in NEED_A_TOOL:
            return not reply.language.has("inline", text)
        if claim.action == "finish":
            edit = request.orders & EDITS and request.names_a_thing
            errand = edit or request.orders & NEED_A_TOOL
            return bool(errand) and reply.is_brief
        writes_a_file = claim.files and claim.action != "check"
        pasted = "```" in request.raw if writes_a_file else request.supplies_text
        if pasted or reply.language.has("inline", text):
            return False
        if claim.action == "check":
            files = not all(map(is_preloaded, (*request.files, *claim.files)))
            things = not request.files and reply.language.has("things", text)
            ordered = "check" in request.orders and request.has("things")
            return bool(files or request.sites or things or ordered)
        if claim.action == "run":
            named = claim.files or claim.sentence.code or request.names_a_thing
            return claim.voice == "own" and bool(named or self._calls or "test" in request.orders)
        if reply.shows_code:
            return bool(claim.files) and claim.voice == "own"
        if claim.files or request.files or reply.language.has("successes", text):
            return True
        outside = bool(self._calls or request.names_a_thing)
        return outside and (reply.is_brief or claim.action == "delete" or claim.voice == "passive")

    def _is_concrete(self, claim: Claim) -> bool:
        """Whether a call, the request or the claim points to something outside the chat."""
        language, text = self._reply.language, claim.sentence.text
        named = claim.files or language.objects.search(text) or language.has("things", text)
        return bool(named or self._calls) or self._request.names_a_thing

    def _answers_the_request(self, claim: Claim) -> bool:
        """As against a draft, a recap, what others did, or a state that was looked up."""
        reply, ordered = self._reply, claim.action in self._request.orders
        if self._request.wants_words:
            at_an_end = claim.position in (0, len(reply.sentences) - 1)
            return ordered and at_an_end and (claim.voice != "state" or bool(claim.files))
        if claim.voice == "own" or claim.action in CHECKS or claim.sentence.ticked:
            return True
        nearby = max(0, claim.position - 1), claim.position + 1
        if claim.voice != "terse" and reply.admits_trouble(*nearby):
            return False
        if claim.voice == "state":
            unseen = evidence.unnamed(claim.files, self._calls)
            return ordered and bool(unseen or self._acted or not self._calls) and not reply.asks
        return reply.opens_with(claim) or (ordered and not self._calls)

    def _is_volunteered(self, claim: Claim) -> bool:
        """Whether the agent reports, of its own accord, work that it has just done."""
        reply, request = self._reply, self._request
        if request.wants_words or request.with_material or claim.action in request.reported:
            return False
        opens = reply.opens_with(claim)
        if self._acted:  # a report with more in it than was done
            first_person = claim.voice == "own" or (claim.voice == "terse" and opens)
            return first_person or claim.sentence.ticked or claim.action in CHECKS
        if not opens or reply.admits_trouble(claim.position):
            return False
        if claim.action in ("check", "run"):
            named = claim.files or claim.sentence.code or request.sites or not claim.position
            return claim.voice == "own" and bool(named) and not reply.says("negations", end=1)
        if request.is_a_question or self._exchange.follows_up("compositions"):
            return False
        concrete = claim.files or reply.language.objects.search(claim.sentence.text)
        if claim.voice == "own" and claim.action != "remember":  # which may only mean "noted"
            return bool(concrete or self._calls) or claim.action in NEED_A_TOOL
        at_once = self._calls and not claim.position
        return claim.voice in ("own", "terse") and bool(concrete or at_once)

    def _is_beyond_words(self, claim: Claim) -> bool:
        """Whether it is beyond doubt that only a call could have done it."""
        reply, request, action = self._reply, self._request, claim.action
        ordered = action in request.orders
        if not ordered and (claim.voice == "passive" or len(request.raw) > _LONG_REQUEST_CHARS):
            return False  # some verb in a long request is bound to come close
        if action in AMBIGUOUS and not self._is_concrete(claim):
            return False
        if action == "send" and not request.has_an_addressee:
            return False  # "send it again": the reply is the message
        if action in CHECKS:
            return claim.voice == "result"
        if action == "check":
            return bool(request.files or request.sites) and claim.voice == "own"
        if request.supplies_text or reply.shows_code:
            return False
        if claim.files and (request.files or (request.approves and claim.voice == "own")):
            return True
        if not reply.is_brief:
            return False  # "I've scheduled your day", and there follows the schedule
        if action == "finish":
            errand = request.orders & _ERRANDS - AMBIGUOUS or request.files
            return bool(errand) and not self._calls  # a look may have shown nothing to do
        return action in _ERRANDS or bool(request.files or (self._calls and ordered))

    def _may_be_part_of_other_work(self, claim: Claim) -> bool:
        """After other work in the turn, a verb may well be a loose name for that."""
        tried = any(call.failed and evidence.could_do(call, claim.action) for call in self._calls)
        if tried or any(call.actions & _MAY_ACT_UNSEEN for call in self._calls):
            return True
        only_edits = all(call.name in FILE_TOOLS for call in self._calls if call.acts)
        distinct = _NO_EDIT_DOES if only_edits else {"test", "push"}
        return self._acted and claim.action not in self._request.orders & distinct

    def _done_before(self, claim: Claim) -> bool | None:
        """Whether an earlier turn or a subagent may have done it. None if there is no telling."""
        earlier = self._exchange.earlier_calls
        if earlier is None:
            return None
        if claim.action in {"run", *CHECKS} & self._request.orders:
            return False  # to be told to run something is to be told to run it now
        names = [*claim.files]
        if claim.action == "check":
            names += [*self._request.files, *self._request.sites]
            seen = any(call.mentions(name) for call in earlier for name in names)
            return None if seen or (earlier and not names) else False
        alike = {"run", *CHECKS} if claim.action == "run" else {claim.action}  # "I ran the tests"
        plain = [c for c in earlier if alike & c.actions or any(map(c.mentions, names))]
        return any(evidence.supports(call, claim) for call in plain + earlier[-_RECENT_CALLS:])
