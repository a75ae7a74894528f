"""Side calls, memory writes and tools that fail from one session to the next."""

import json

import pytest

from tests.support.homes import HOUR, MINUTE, Home, shell_result

FULL = "Memory at 2,166/2,200 chars; adding this entry (71 chars) would exceed the limit."
NO_MATCH = "No entry matched 'tea'."
NO_TITLE = "Title generation failed: Error code: 400"
NO_VISION = "Error analyzing image: Error code: 404 - no endpoint takes images"


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path / "home", database=False, release="0.22")


def session(home, *calls, warning=None, pause=10 * MINUTE, name=None):
    """One turn. A call is a tool's name and its error: None, a text, or a whole result."""
    home.wait(pause)
    with home.in_turn(session=name or f"s{home.now:.0f}", history=2 if name else 0):
        for tool, error in calls:
            if error and error.startswith("{"):
                home.error_line(home.wait(1), home.current, tool, 0.5, error)
            else:
                home.tool(tool, error=error)
            home.call()
        if warning:
            home.warn(warning)


@pytest.mark.parametrize(
    ("failure", "success"),
    [
        (NO_VISION, "Image analysis completed (40 characters)"),
        ("Groq transcription failed: HTTP 401", "Transcribed a.ogg via Groq API (w, 9 chars)"),
        ("goal judge: API call failed (401) — falling through", "goal judge: verdict=done"),
        (
            "Background memory/skill review failed: HTTP 401",
            "Background review complete: thread=bg-review calls=1 in=1 out=1 result=none",
        ),
    ],
    ids=lambda line: line[:12],
)
def test_a_side_call_fails_three_times_in_a_row_and_ends_when_it_works(home, failure, success):
    for line in (failure, failure, success, failure, failure):
        home.warn(line, after=MINUTE)
    assert home.kinds() == []
    home.warn(failure, after=MINUTE)
    assert home.kinds() == ["auxiliary_failure"]
    home.info(success, after=MINUTE)
    assert home.kinds() == ["auxiliary_failure resolved"]


def test_the_lines_of_one_call_or_of_a_bad_image_are_no_streak(home):
    home.warn("Auxiliary vision: timeout on p and all fallbacks exhausted (fallback_chain).")
    session(home, ("vision_analyze", NO_VISION), warning=NO_VISION, pause=0)
    for _ in range(3):
        home.error("Error analyzing image: Invalid image source.", after=MINUTE)
    assert home.kinds() == []


def test_a_vision_model_that_fails_is_not_also_a_broken_tool(home):
    for _ in range(5):
        session(home, ("vision_analyze", NO_VISION))
    assert home.kinds() == ["auxiliary_failure"]


def test_titles_are_taken_to_work_when_new_sessions_pass_in_silence(home):
    for number in range(12):
        session(home, warning=None if number % 4 else NO_TITLE)
    assert home.kinds() == []
    for _ in range(3):
        session(home, warning=NO_TITLE)
    assert home.kinds() == ["auxiliary_failure suspect"]
    for _ in range(3):
        session(home)
    assert home.kinds() == ["auxiliary_failure suspect resolved"]


def test_a_full_memory_is_one_condition_until_a_write_works(home):
    session(home, ("memory", FULL))
    assert home.kinds(HOUR) == ["memory_write_failed suspect"]
    session(home, ("memory", FULL), pause=24 * HOUR)
    [found] = home.findings()
    assert (found.severity, found.evidence[-1]) == ("alert", "reason: it is full")
    session(home, ("memory", None))
    assert home.kinds() == ["memory_write_failed resolved"]


def test_a_refusal_that_is_made_good_or_is_a_slip_is_healthy(home):
    session(home, ("memory", FULL), ("memory", NO_MATCH), ("memory", None))
    session(home, ("memory", FULL))
    session(home, ("memory", None), pause=2 * MINUTE)
    session(home, ("memory", NO_MATCH))
    session(home, ("skill_manage", "Refusing background curator patch for pinned skill 'a'"))
    assert home.kinds(HOUR) == []


def test_skills_that_are_refused_turn_after_turn(home):
    for _ in range(3):
        session(home, ("skill_manage", "Could not find a match"), ("memory", None))
    assert [(one.kind, one.subject) for one in home.findings()] == [
        ("memory_write_failed", "skill_manage")
    ]


@pytest.mark.parametrize(
    ("then", "staged", "lost"),
    [("remove", False, True), ("add", True, True), ("add", False, False)],
)
def test_making_room_or_asking_for_approval_is_not_saving(tmp_path, then, staged, lost):
    home = Home(tmp_path / "home")
    home.begin(0, "s")
    for at, action, error in ((1, "add", FULL), (3, then, None)):
        result = json.dumps({"success": not error, "error": error, "staged": staged and not error})
        home.call_line(at, "s")
        home.asks(at + 0.004, "s", (f"c{at}", "memory", {"action": action}))
        (home.error_line if error else home.tool_line)(at + 0.1, "s", "memory", 0.05, result)
        home.result(at + 0.11, "s", f"c{at}", result)
    home.finish(4, "s", "I see.")
    assert home.kinds(HOUR) == ["memory_write_failed suspect"] * lost


def test_a_memory_provider_that_does_not_load_is_missing_until_it_does(home):
    session(home, warning="Memory provider plugin init failed: No module named 'mem0'")
    for _ in range(6):
        session(home)
    assert home.kinds() == ["memory_write_failed suspect"]
    home.info("Memory provider 'mem0' activated")
    assert home.kinds() == ["memory_write_failed suspect resolved"]


def test_a_memory_provider_that_gets_no_turn(home):
    for failures, expected in ((1, []), (3, ["memory_write_failed suspect resolved"])):
        for _ in range(failures):
            session(home, warning="Memory provider 'mem0' sync_turn failed: refused")
        for _ in range(5):
            session(home)
        assert home.kinds() == expected


@pytest.mark.parametrize(
    ("tool", "error"),
    [
        ("web_search", "Error searching web: HTTP 402, request {n}"),
        ("browser_navigate", "agent-browser CLI not found"),
        ("read_file", "Tool execution failed: ImportError: cannot import name 'x'"),
        ("terminal", "Terminal tool disabled: environment creation failed (no docker)"),
        ("terminal", shell_result("bash: cd: /gone/{n}: No such file or directory", 126)),
        ("text_to_speech", '{"success": false, "message": "no voice is installed"}'),
        ("mcp__crm__find", "MCP call failed: schema mismatch"),
    ],
    ids=lambda text: text[:16],
)
def test_a_tool_that_fails_alike_across_sessions_is_broken_until_it_works(home, tool, error):
    for number in range(4):
        if number == 3:
            assert home.kinds() == []
        session(home, (tool, error.replace("{n}", str(number))), ("todo_list", None))
    assert [(one.kind, one.severity, one.subject) for one in home.findings()] == [
        ("tool_broken", "alert", tool)
    ]
    session(home, (tool, None))
    assert home.kinds() == ["tool_broken resolved"]


def test_a_tool_that_reports_what_is_wrong_with_its_input_works(home):
    for number in range(6):
        session(
            home,
            ("terminal", shell_result("1 failed", 1)),
            ("terminal", shell_result("bash: jq: command not found", 127)),
            ("read_file", f"File not found: /a/{number}"),
            ("patch", "Could not find a match for old_string"),
            ("execute_code", "Traceback (most recent call last): KeyError"),
            ("web_extract", '{"results": [{"url": "u", "error": null, "content": "' + "a" * 200),
            ("write_file", "BLOCKED: denied by user"),
            ("write_file", "That file has not been read in this session."),
            ("web_search", "Error searching web: HTTP 503" if number % 3 else None),
            ("mcp__crm__find", f"no customer is called {'abcdef'[number]}"),
        )
    assert home.kinds() == []


@pytest.mark.parametrize(("output", "broken"), [("", True), ("{n} failed", False)])
def test_commands_that_all_end_exactly_alike_are_suspect(home, output, broken):
    for number in range(6):
        session(home, ("terminal", shell_result(output.format(n=number), 1)))
    assert home.kinds() == ["tool_broken suspect"] * broken


@pytest.mark.parametrize("pages", [["HTTP 402"], ["HTTP 402", None], ["HTTP 404"]], ids=str)
def test_pages_that_all_fail_in_the_backend(tmp_path, pages):
    home = Home(tmp_path / "home")
    result = json.dumps({"results": [{"url": "u", "error": error} for error in pages]})
    for at in range(0, 4 * HOUR, HOUR):
        home.begin(at, f"s{at}")
        home.use_tool(at + 0.01, f"s{at}", "c", "web_extract", result=result)
        home.finish(at + 3, f"s{at}", "I could not fetch that page.")
    assert home.kinds(5 * HOUR) == ["tool_broken"] * (pages == ["HTTP 402"])


def test_a_short_outage_is_no_broken_tool_and_one_long_chat_can_show_one(home):
    for _ in range(5):
        session(home, ("web_search", "HTTP 429"), pause=10)
    session(home, ("web_search", None))
    assert home.kinds() == []
    for _ in range(5):
        session(home, ("web_search", "HTTP 401"), pause=HOUR, name="chat")
    assert "tool_broken suspect" in home.kinds()
