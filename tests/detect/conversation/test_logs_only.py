"""Turns that end without text, and turns of which only the log survives."""

import pytest

from hermes_otel.hermes.outcomes import preview_outcome
from hermes_otel.model.turn import Reply, ToolUse
from tests.detect.conversation.sessions import examine, turn

THOUGHT = Reply("<think>hm", "", "length", False)
CUT_SHORT = Reply("The first", "hm", "length", False)
WARNING = "\n\n[Tool loop warning: repeated_exact_failure_warning; count=3; it has failed"


def found(**fields):
    return [(finding.kind, finding.severity) for finding in examine(turn(**fields))]


def failed(name, preview):
    return ToolUse(name, None, preview[:200], *preview_outcome(name, preview[:200]))


@pytest.mark.parametrize(
    ("status", "error", "fields", "severity"),
    [
        ("error", "empty_response", {}, "alert"),
        ("error", "no_reply", {"prompt": "hi"}, "suspect"),
        ("error", "no_reply", {"marks": ["llm_gave_up"]}, None),
        ("error", "no_reply", {"tools": [ToolUse("terminal", None, None, "unfinished")]}, None),
        ("error", "truncated_response", {"replies": [THOUGHT]}, "alert"),
        ("error", "truncated_response", {"replies": [CUT_SHORT]}, None),
        ("error", "server_error", {}, None),
        ("error", "empty_response", {"origin": "background_review"}, None),
        ("error", "no_reply", {"prompt": "hi", "interrupted": True}, None),
        ("cancelled", "no_reply", {}, None),
        ("unfinished", "no_reply", {}, None),
        ("ok", "", {"replies": [Reply("[SILENT]", "", "stop", False)]}, None),
        ("ok", "", {"marks": ["empty_retry"]}, None),
    ],
)
def test_only_a_turn_that_ended_on_nothing_is_an_empty_response(status, error, fields, severity):
    expected = [("empty_response", severity)] if severity else []

    assert found(status=status, attributes={"error.type": error}, **fields) == expected


def test_the_same_logged_error_is_a_suspected_loop():
    error = failed("read_file", '{"error": "File not found: a.md"}')

    assert found(tools=[error] * 2) == []
    assert found(tools=[error] * 3) == [("repeated_failure", "suspect")]


def test_hermes_own_count_makes_the_loop_certain():
    error = '{"error": "bad call"}'
    tools = [failed("todo", error), failed("todo", error), failed("todo", error + WARNING)]

    assert found(tools=tools) == [("repeated_failure", "alert")]


def test_commands_that_fail_without_output_may_be_different_commands():
    silent = failed("terminal", '{"output": "", "exit_code": 1, "error": null}')

    assert found(tools=[silent] * 3) == []


def test_an_edit_between_logged_failures_is_progress():
    error = failed("terminal", '{"output": "1 failed", "exit_code": 1, "error": null}')

    assert found(tools=[error, ToolUse("patch", None, None, "ok")] * 3) == []


@pytest.mark.parametrize(
    ("refusal", "raised"),
    [
        ("'/srv/a.conf' is outside HERMES_WRITE_SAFE_ROOT (/work).", True),
        (f"'/srv/{'long/' * 60}a.conf' is outside HERMES_WRITE_SAFE_ROOT (/work).", True),
        ("'/srv/a.conf' is a protected system/credential file.", True),  # before Hermes 0.19
        ("'/home/a/.ssh/config' is a protected system/credential file.", False),
    ],
)
def test_a_refusal_by_the_safe_root_shows_in_the_log(refusal, raised):
    tool = failed("write_file", f'{{"bytes_written": 0, "error": "Write denied: {refusal}"}}')

    assert found(tools=[tool]) == [("write_denied", "notice")] * raised
