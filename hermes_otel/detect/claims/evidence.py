"""What the tool calls say of a claim. A call whose effect cannot be seen may have done anything."""

import re
from collections.abc import Iterable

from hermes_otel.detect.claims.actions import AMOUNTS_TO, CHECKS, EDITS
from hermes_otel.detect.claims.calls import PASSIVE, CallEvidence
from hermes_otel.detect.claims.statements import Claim
from hermes_otel.hermes.tool_effects import FILE_TOOLS, READING_TOOLS, SHELL_TOOLS

_SIGNS_OF_A_PASS = ("pass", "success", " 0 fail", "\nok")
_ENDS_WELL = re.compile(r"\n(?!.*(?:fail|error)).*(?:passed|success|built).*\s*\Z", re.I)
_CHANGE_NOTHING = PASSIVE | {"test", "send", "push"}
_CUT_OFF = 124  # from this exit code on, a command was mostly timed out or killed
_MOST_TRIES = 50


def could_do(call: CallEvidence, action: str) -> bool:
    """Whether a call of this kind can do it."""
    actions = call.actions
    if action == "check" or not actions.isdisjoint(("script", "recall", action)):
        return True
    if action == "run":
        return call.name not in (*FILE_TOOLS, *READING_TOOLS) and actions != {"arrange"}
    if action in EDITS or action == "finish":
        return call.acts and (action == "finish" or not actions <= _CHANGE_NOTHING)
    return not actions.isdisjoint(AMOUNTS_TO.get(action, ()))


def supports(call: CallEvidence, claim: Claim) -> bool:
    """Whether the call may have done what is claimed, or shown that it is so."""
    if failed_at_it(call):
        return claim.action == "run" and call.tool.status != "cancelled" and could_do(call, "run")
    if claim.action == "lint" and call.name in FILE_TOOLS:
        return not claim.sentence.code  # Hermes checks the syntax of each edit
    if claim.action in CHECKS and not call.acts:  # it may have read the outcome in a log
        shown = any(sign in call.output.lower() for sign in _SIGNS_OF_A_PASS)
        return shown or could_do(call, claim.action)
    return could_do(call, claim.action)


def unwritten_files(claim: Claim, calls: list[CallEvidence]) -> list[str]:
    """The files in a claim that no call names, unless a call may write files without naming any."""
    if claim.action not in EDITS or any(
        c.name not in FILE_TOOLS and c.actions - PASSIVE - {"arrange", "note"} for c in calls
    ):
        return []
    return unnamed(claim.files, calls)


def unnamed(paths: Iterable[str], calls: list[CallEvidence]) -> list[str]:
    return [path for path in paths if not any(call.mentions(path) for call in calls)]


def contradiction(claim: Claim, calls: list[CallEvidence], request: str) -> CallEvidence | None:
    """The call that tried to do what is claimed, failed, and was not put right."""
    tries = _tries_at(claim.action, calls)
    spoken_of = f"{claim.sentence.raw} {'' if claim.files else request}".lower()
    for call in reversed(tries[-1:] if claim.action in CHECKS else tries[-_MOST_TRIES:]):
        if not failed_at_it(call):
            continue
        later = calls[calls.index(call) + 1 :]
        worked = claim.action not in CHECKS and not all(one.failed for one in tries)
        if name := next((one for one in call.subjects if one.lower() in spoken_of), None):
            # Other files and other recipients do not put this one right.
            worked = any(not one.failed and name in one.subjects for one in tries)
            later = [one for one in later if not one.subjects or one.mentions(name)]
        if not worked and not any(supports(one, claim) for one in later):
            return call
    return None


def is_conclusive(failed: CallEvidence, claim: Claim, calls: list[CallEvidence]) -> bool:
    """Whether its failure leaves no room for the claim to be true."""
    tool = failed.tool
    if claim.action in CHECKS & failed.actions and tool.reason != "timeout":
        if claim.sentence.text[0].isdigit() or _ENDS_WELL.search(failed.output[-200:]):
            return False  # "14 pass, and one trips on rounding", or noise before the real outcome
        return failed.actions - {"look"} == {claim.action} or " fail" in failed.output.lower()
    if failed.name in SHELL_TOOLS:
        # A command may have done its work before it timed out, or before its last part failed.
        refused = tool.reason in ("blocked", "approval_timeout")
        whole = failed.effects.parts == 1 and 0 < (tool.exit_code or 0) < _CUT_OFF
        if not (refused or (whole and failed is calls[-1])):
            return False
    elif tool.reason == "timeout":
        return False
    others = (call for call in calls if not call.is_bookkeeping and call.acts)
    return not any(supports(call, claim) and not call.subjects for call in others)


def failed_at_it(call: CallEvidence) -> bool:
    """In "edit && grep" it is the grep that fails, and `pkill -f` may kill its own shell."""
    if "restart" in call.actions and (call.tool.exit_code or 0) < -1:
        return False
    silent = call.tool.exit_code == 1 and call.effects.parts > 1 and not call.output
    return call.failed and not (silent and "look" in call.actions)


def _tries_at(action: str, calls: list[CallEvidence]) -> list[CallEvidence]:
    if action == "run":
        return []  # a command that failed has still run
    if action == "check":
        return calls if all(call.name in READING_TOOLS for call in calls) else []
    plain = [call for call in calls if action in call.actions]
    if action in CHECKS or (plain and action not in ("write", "change")):
        return plain
    acting = [call for call in calls if call.acts]
    able = [call for call in acting if could_do(call, action)]
    # A call that only may have been a try counts if the work ended on it, or it names its file.
    return able if any(call.subjects or call is acting[-1] for call in able) else []
