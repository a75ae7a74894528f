"""What the user and the model themselves said, without what Hermes puts around it."""

import posixpath
import re
from collections.abc import Iterable
from typing import NamedTuple

# A skill's text, a channel's history and a job's instructions all come before the request.
_BEFORE_THE_REQUEST = re.compile(
    r"alongside the skill invocation: |\nUser instruction: |\[New message\]\n"
    r"|\[IMPORTANT: You are running as a scheduled cron job\..{0,3000}?\]\n\n",
    re.S,
)
_JOB_PREAMBLE = re.compile(r"\A(?:\[[^\n]*\]\n\n)+(?=\S)")
_VOICE = re.compile(r"""\[The user sent a voice message~ Here's what they said: (".*?")\]""", re.S)
_SKILL = "[IMPORTANT: The user has invoked"
# Such as [Replying to: "…"], [System note: …], or the sender's name in a group.
_NOTES = re.compile(r"(?:\s*\[(?:.{0,6000}?\](?=\n)|[^\]\n]{0,200}\] ))+", re.S)
_ATTACHED = "\n--- Attached Context ---"
_SUPPLIED = re.compile(
    r"\[Content of |\[The user (?:sent|attached) an image|Its content has been included below"
    rf"|^## (?:Script Output|Script Error|Output from job|Run Context)|{_ATTACHED}",
    re.M,
)
_THINK = "(?:think|thinking|reasoning|thought|reasoning_scratchpad)"
_REASONING = re.compile(rf"(?:^|(?<=>))\s{{0,9}}<({_THINK})>.*?(?:</\1>|\Z)", re.S | re.I | re.M)
_FOOTER = "⚠️ File-mutation verifier"

# Hermes puts these files into the system prompt, so the model knows them without a call.
_PRELOADED_FILES = ("memory.md", "user.md", "soul.md", "agents.md", "claude.md", "skill.md")
ATTACHMENT_TAG = "MEDIA:"  # in a reply: the gateway sends this file along with it
JOB_SILENCE, JOB_FAILURE = "[SILENT]", "[CRON_FAILURE]"  # what a job may answer with


class Prompt(NamedTuple):
    text: str
    with_material: bool  # Hermes supplied a file's content, an image or a script's output


def read_prompt(saved: str) -> Prompt:
    if "[" not in saved and "\n" not in saved and saved.count('"') != 2:
        return Prompt(saved.strip(), False)  # Hermes has added nothing
    text = _BEFORE_THE_REQUEST.split(saved)[-1].partition(_ATTACHED)[0]
    if text.startswith(_SKILL):
        text = ""
    text = _VOICE.sub(lambda spoken: spoken[1], text).strip()
    if notes := _NOTES.match(text):
        text = text[notes.end() :].strip()
    if text[:1] == text[-1:] == '"' and text.count('"') == 2:
        text = text[1:-1]  # a voice message, written out
    return Prompt(text, _SUPPLIED.search(saved) is not None)


def without_job_preamble(prompt: str) -> str:
    """Hermes puts its own instructions, in brackets, above the prompt of a job."""
    return _JOB_PREAMBLE.sub("", prompt)


def is_preloaded(path: str) -> bool:
    return posixpath.basename(path).lower() in _PRELOADED_FILES


def was_received(paths: Iterable[str], saved_prompt: str) -> bool:
    """Whether one of them is a file that the user sent, which the gateway itself has saved."""
    return any(f"saved at: {path}" in saved_prompt for path in paths)


def visible_reply(saved: str) -> str:
    """Without the model's reasoning, and without Hermes' warning about edits that failed."""
    text = _REASONING.sub("", saved) if "<" in saved else saved
    return text.partition(_FOOTER)[0].strip()
