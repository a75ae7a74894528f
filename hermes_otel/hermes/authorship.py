"""Who wrote a row. Hermes saves messages of its own under the user's and the model's roles.

From 0.20 a column marks most of them. Before that, and in transcripts, only their wording does.
"""

import re

from hermes_otel.model.events import Row, RowKind

ITERATION_LIMIT_NUDGE = "You've reached the maximum number of tool-calling iterations"
_REVIEW_PROMPTS = (
    "Review the conversation above",
    "You are running as Hermes' background skill CURATOR",
)
_NOTIFICATIONS = (
    "[ASYNC DELEGATION",
    "[SYSTEM: Background process",
    "[IMPORTANT: Background",
    "[Background process ",
    "[Continuing toward ",
    "[Goal set]",
    "[Session was just handed off",
)

_SUMMARY = (
    r"\[CONTEXT COMPACTION|\[CONTEXT SUMMARY\]|\[PRIOR CONTEXT|\[Planning state preserved"
    r"|\[Your active task list was preserved"
    r"|Continue from the compressed conversation context above"
)


def _one_of(prefixes: tuple[str, ...]) -> str:
    return "|".join(map(re.escape, prefixes))


def _by_opening(**patterns: str) -> re.Pattern[str]:
    """Each group is named after a kind of row. The first that matches wins."""
    return re.compile("|".join(f"(?P<{kind}>{one})" for kind, one in patterns.items()), re.DOTALL)


_AS_USER = _by_opening(
    summary=_SUMMARY,
    steer=r"\[OUT-OF-BAND USER MESSAGE",
    review=_one_of(_REVIEW_PROMPTS),
    notification=_one_of(_NOTIFICATIONS)
    + r"|\[IMPORTANT: \d+ background |\[System note:[^\]]*\]\s*\Z",
    note=(
        r"\[Cron delivery: |\[(?:SYSTEM|IMPORTANT): MCP servers have been reloaded"
        r"|\[System: The (?:active model for this chat|user has (?:changed|cleared) the)"
        r"[^\]]*\]\s*\Z"
    ),
    nudge=(
        rf"\[System: |\[SYSTEM NOTICE|{ITERATION_LIMIT_NUDGE}"
        r"|You just executed tool calls but returned an empty response"
    ),
)
# A model's own reply has a finish reason, so these apply only to rows without one.
_AS_MODEL = _by_opening(
    interruption=r"Operation interrupted(?:\.|: | during)|\[This response was interrupted",
    note=r"\[Sent (?:\w+ )?attachments?\b[^\]]*\]\s*\Z|\[Sent \d+ media|\[Delivered from ",
    failure=(
        r"\W{0,4}(?:API call failed after \d+ retries|Invalid API response after \d+ retries"
        r"|I apologize, but I encountered (?:repeated errors|an error)"
        r"|Error during OpenAI-compatible API call|Error code: [45]\d\d\b|HTTP [45]\d\d: "
        r"|Your request was not processed\. Send it again"
        r"|This turn did not complete\. Some actions may already have run)"
    ),
)
_is_summary = re.compile(_SUMMARY).match
_is_stub = re.compile(
    r"\[(?:\S+ output demoted at compaction|Old tool output cleared|Duplicate tool output"
    r"|Result unavailable|Result from earlier conversation)"
).match

_BY_DISPLAY_KIND: dict[str, RowKind] = {
    "failed_turn": "failure",
    "steer": "steer",
    "internal_notification": "notification",
    "process_complete": "notification",
    "async_delegation_complete": "notification",
    "auto_continue": "notification",
    "model_switch": "note",
    "personality_switch": "note",
    "skill_invocation": "ordinary",  # a person asked for it, though not in these words
}
_NOTES_BEFORE_A_PROMPT = re.compile(r"(?:\[(?:System note|Note):[^\]]*\]\s*)+")
_AROUND_A_STEER = re.compile(
    r"\A\[OUT-OF-BAND USER MESSAGE[^\]]*\]\s*(?:Gateway message origin.*?\n\n)?"
    r"|\n\[/OUT-OF-BAND USER MESSAGE\]\s*\Z",
    re.DOTALL,
)
_AFTER_AN_INTERRUPTION = (
    "[System note: Your previous turn was interrupted before",
    "[System note: A new message has arrived",
)


def own_words(row: Row) -> str:
    """A user's row without what Hermes put around the person's words."""
    if row.kind == "steer":
        return _AROUND_A_STEER.sub("", row.text)
    notes = _NOTES_BEFORE_A_PROMPT.match(row.text) if row.kind == "ordinary" else None
    return row.text[notes.end() :] if notes else row.text


def follows_an_interruption(prompt: Row) -> bool:
    """Whether Hermes noted on this prompt that the turn before it was cut short."""
    return prompt.text.startswith(_AFTER_AN_INTERRUPTION)


def prompt_kind(text: str) -> RowKind:
    """Of a prompt, or of its preview in the log."""
    return row_kind("user", text, "", "", "")


def row_kind(role: str, text: str, tool: str, finish_reason: str, display_kind: str) -> RowKind:
    if role == "tool":
        stub = text[:1] == "[" and (_is_stub(text) or (tool and text.startswith(f"[{tool}] ")))
        return "stub" if stub else "ordinary"
    if display_kind in _BY_DISPLAY_KIND:
        return _BY_DISPLAY_KIND[display_kind]
    if role == "user":
        if found := _AS_USER.match(text):
            return found.lastgroup  # type: ignore[return-value]
        return "notification" if display_kind else "ordinary"
    if _is_summary(text):
        return "summary"
    if finish_reason:
        return "ordinary"
    if found := _AS_MODEL.match(text):
        return found.lastgroup  # type: ignore[return-value]
    return "filler" if display_kind else "ordinary"
