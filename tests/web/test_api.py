"""The documented JSON routes."""

import re
import time
from collections import Counter

import pytest

from hermes_otel.model import attributes as a
from hermes_otel.web.views import API_ROUTES
from tests.support.outside import ROOT
from tests.web import history
from tests.web.history import call, finding, span, tool
from tests.web.served import PSEUDONYMS, serving

START = 1_780_000_000


def session_ids(served, **parameters):
    answer = served.api("v1/sessions", **parameters)
    assert answer["total"] == len(answer["sessions"])
    return [session["session_id"] for session in answer["sessions"]]


def test_the_manual_lists_every_public_route_and_parameter():
    manual = (ROOT / "docs" / "api.md").read_text()
    public = {(one.method, one.path): one.parameters for one in API_ROUTES if "/v1/" in one.path}
    assert set(re.findall(r"^(?:##|\|) `(\w+) (/api/\S+)`", manual, re.MULTILINE)) == set(public)
    assert [name for names in public.values() for name in names if f"`{name}`" not in manual] == []


def test_pages_cover_each_list_once(served):
    for batch in history.batches(1200, START, START + 9000):
        served.commit(batch.spans, batch.findings)
    trace = max(Counter(one.trace_id for one in batch.spans).items(), key=lambda pair: pair[1])[0]
    served.commit(open_spans=[span("turn", START, status="unfinished", session_id="open")])
    for path in ("tools", "sessions", "findings", f"traces/{trace}"):
        key = "spans" if "/" in path else path
        whole, paged, offset = served.api(f"v1/{path}", limit=1000), [], 0
        while offset is not None:
            page = served.api(f"v1/{path}", limit=7, offset=offset)
            assert page["total"] == whole["total"] > 7
            paged += page[key]
            offset = page["next_offset"]
        for row in (*paged, *whole[key]):
            if row.get("running"):  # these grow with the clock
                del row["end_ts"], row["active_ts"], row["slowest_turn"]
        assert paged == whole[key]


def test_a_bad_parameter_is_a_400_that_names_it(served):
    for path in (
        *(f"v1/tools?limit={value}" for value in ("0", "1001", "ten", "-1", "%C2%B2")),
        *(f"v1/tools?since={value}" for value in ("yesterday", "nan", "1e400", "0001-01-01")),
        "v1/tools?until=2h&since=1h",
        "v1/sessions?offset=99999999999999999999999",
        "v1/sessions?sort=size",
        f"v1/sessions?q={'x' * 501}",
        "v1/findings?severity=high",
        "v1/findings?kind=oops",
    ):
        reply = served.fetch(f"/api/{path}")
        name = re.search(r"\?(\w+)", path)[1]
        assert (reply.status, reply.json["error"].split()[0]) == (400, name), path
    assert "since, until" in served.fetch("/api/v1/tools?snice=1h").json["error"]
    assert served.fetch("/api/page/overview?tz=Etc/Unknown").status == 200
    assert served.fetch("/api/v1/traces/abc").status == 404
    unknown, posted = served.fetch("/api/v1/nope"), served.fetch("/api/v1/tools", method="POST")
    assert (unknown.status, posted.status) == (404, 405)
    assert "no such route" in unknown.json["error"] and "that method" in posted.json["error"]


@pytest.mark.parametrize("stamps", [[], [0], [0, START], [time.time() + 86_400]])
def test_every_view_answers_for_odd_times(served, stamps):
    served.commit(one for ts in stamps for one in (tool("ls", ts, 0), call("m", ts, 0)))
    ranges = [
        "",
        "since=all",
        "since=1h",
        "since=9999w",
        "since=9999-12-31T23:59Z",
        "until=1970-01-02",
    ]
    for path, _, names, _ in (route for route in API_ROUTES if "since" in route.parameters):
        if "session_id" in names and not stamps:
            continue
        session = "session_id=s1&" if "session_id" in names else ""
        for query in (*ranges, "since=99999999999", "until=9999-12-31T23:59Z"):
            assert served.fetch(f"{path}?{session}{query}").status == 200, (path, query)


def test_sessions_are_searched_and_filtered(served):
    chat = {a.PLATFORM: "telegram", a.CHAT: PSEUDONYMS.of("-100123"), a.MODEL: "qwen"}
    cron = {a.PLATFORM: "cron", a.JOB_NAME: "100% brief", a.INSTANCE: "vps", a.SESSION_COST: 2.0}
    talk, job = (
        span("turn", START + 50, 9, chat, session_id="a_1"),
        span("turn", START, 9, cron, session_id="ab1", profile="work"),
    )
    served.commit(
        [tool("web_search", START + 51, parent=talk, status="error"), talk, job], [finding(job)]
    )
    assert session_ids(served) == ["a_1", "ab1"]
    assert session_ids(served, sort="cost") == ["ab1", "a_1"]
    for text in ("-100123", chat[a.CHAT], "QWEN", "web_s", "a_", talk.trace_id):
        assert session_ids(served, q=text) == ["a_1"], text
    for only in ({"has": "errors"}, {"platform": "telegram"}, {"since": START + 10}):
        assert session_ids(served, **only) == ["a_1"], only
    for only in (
        {"q": "%"},
        {"job": "100% brief"},
        {"has": "findings"},
        {"instance": "vps"},
        {"profile": "work"},
        {"until": START + 10},
    ):
        assert session_ids(served, **only) == ["ab1"], only
    assert session_ids(served, q="-100") == []


def test_a_range_lists_the_sessions_that_were_at_work_in_it(served):
    def turn(session_id, start, seconds, **fields):
        return span("turn", START + start, seconds, session_id=session_id, **fields)

    idle = [turn("idle", 0, 500), turn("idle", 5000, 9)]
    slow = turn("busy", 1100, 40)
    busy = [turn("busy", 0, 900), slow, turn("busy", 1200, 2), turn("busy", 5000, 9)]
    others = [
        turn("brief", 1300, 5),
        turn("spanning", 900, 1000),
        turn("untimed", 1050, 0, timing="unknown"),
    ]
    served.commit([*idle, *busy, *others], open_spans=[turn("hung", 950, 0, status="unfinished")])
    then = {"since": START + 1000, "until": START + 1600}
    assert session_ids(served, **then) == ["spanning", "hung", "brief", "busy", "untimed"]
    assert session_ids(served, **then, sort="slowest") == [
        "hung",
        "spanning",
        "busy",
        "brief",
        "untimed",
    ]
    assert session_ids(served, sort="slowest")[:4] == ["hung", "spanning", "busy", "idle"]
    (row,) = served.api("v1/sessions", q="busy", **then)["sessions"]
    assert (row["active_ts"], row["slowest_turn"]["span_id"]) == (START + 1202, slow.span_id)
    shown = served.api("page/session", session_id="busy", sort="slowest", **then)
    assert [one["trace_id"] for one in shown["traces"]] == [slow.trace_id, busy[2].trace_id]


def test_a_session_is_found_by_each_model_and_id_that_it_has_had(served):
    turn = span("turn", START, 9, {a.MODEL: "rescuer"}, session_id="first")
    served.commit([call("primary", START, parent=turn, status="error")])
    split = span("compression", START + 2, 1, {a.NEXT_SESSION: "between"}, parent=turn)
    served.commit([split, call("rescuer", START + 4, parent=turn), turn])
    later = span(
        "turn", START + 20, 0, {a.PARENT_SESSION: "first"}, session_id="last", status="unfinished"
    )
    served.commit(open_spans=[later, *(call(m, START + 21, parent=later) for m in ("big", "tiny"))])
    for text in ("primary", "rescuer", "between"):
        assert session_ids(served, q=text) == ["first"], text
    assert session_ids(served, q="big") == ["last"]
    assert session_ids(served, q="first") == ["last", "first"]
    assert served.api("page/session", session_id="between")["session"]["session_id"] == "first"


def test_a_long_trace_is_cut_around_the_session_and_the_chosen_span(served):
    turn = span("turn", START, 900)
    calls = [tool("ls", START + number, parent=turn) for number in range(300)]
    subagent = span("turn", START + 299, 5, parent=calls[-1], session_id="child")
    served.commit([*calls, subagent, turn])

    def shown(**asked):
        (trace,) = served.api("page/session", **asked)["traces"]
        return {one["span_id"] for one in trace["spans"]}

    assert calls[250].span_id in shown(session_id="s1", span=calls[250].span_id) - shown(
        session_id="s1"
    )
    assert {subagent.span_id, calls[-1].span_id, turn.span_id} <= shown(session_id="child")
    assert served.api(f"v1/traces/{turn.trace_id}", span=calls[250].span_id)["span_offset"] == 251


def test_open_work_joins_what_is_stored_of_it(served):
    turn = span("turn", START, 5, status="unfinished")
    never_ended = tool("terminal", START + 1, parent=turn, status="unfinished")
    served.commit([never_ended], open_spans=[turn])
    spans = served.api(f"v1/traces/{turn.trace_id}")["spans"]
    assert spans == [turn.public() | {"running": True}, never_ended.public() | {"running": False}]
    assert session_ids(served, since="1h", has="running") == ["s1"]
    assert served.api("v1/sessions")["sessions"][0]["tool_calls"] == 1
    turn.status = "ok"
    served.commit([turn], open_spans=[])
    assert session_ids(served, has="running") == []
    assert served.api(f"v1/traces/{turn.trace_id}")["total"] == 2


def test_a_condition_shows_for_as_long_as_it_lasts(served):
    turn = span("turn", START)
    down = finding(turn, "gateway_down", layer="environment", condition=True)
    event = finding(turn, severity="suspect", ts=START + 500, model="m")

    def found(**only):
        return [one["id"] for one in served.api("v1/findings", **only)["findings"]]

    served.commit([turn], [event, down])
    assert served.api("v1/findings")["findings"] == [down.public(), event.public()]
    assert found(since="1h") == found(layer="environment") == found(kind=down.kind) == [down.id]
    assert found(severity="suspect") == found(model="m") == [event.id]
    down.resolved_ts = START + 1000
    served.commit(findings=[down])
    assert found(since="1h") == found(session="s2") == []
    assert found(since=START + 900) == found(state="resolved") == [down.id]
    assert found(state="open", session="s1") == [event.id]


@pytest.mark.parametrize(
    ("general", "own", "shown"),
    [
        ("content", None, True),
        ("content", "metadata", False),
        ("metadata", "content", True),
        ("metadata", None, False),
    ],
)
def test_content_is_shown_only_at_the_pages_own_level(tmp_path, general, own, shown):
    with serving(tmp_path, default_capture=general, capture=own) as served:
        done = span("turn", START, content=history.said("private words"))
        under_way = span("turn", START, status="unfinished", session_id="s2", content=done.content)
        child = tool("ls", START, parent=done, content={a.TOOL_RESULT: "private words"})
        served.commit(
            [child, history.call("m", START, parent=done), done],
            [finding(done, quotes=["private words"])],
            [under_way],
        )
        paths = [route.path for route in API_ROUTES if "since" in route.parameters]
        telling = ["/api/v1/sessions", "/api/v1/findings", "/api/page/overview?by=session"]
        for one in (done, under_way):
            telling += [f"/api/v1/traces/{one.trace_id}?capture=content"]
            telling += [f"/api/page/session?session_id={one.session_id}"]
        told = {path for path in paths + telling if "private" in served.fetch(path).text}
        assert told == (set(telling) if shown else set())
