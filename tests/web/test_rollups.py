"""The figures on the page are those of the stored spans, however the spans arrived."""

import math
import random
from collections import Counter
from contextlib import closing
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hermes_otel.model import attributes as a
from hermes_otel.model.prices import Price, Prices
from hermes_otel.store import rollups
from hermes_otel.store.store import connect
from hermes_otel.views.percentiles import percentiles
from tests.web import history
from tests.web.history import call, span, tool
from tests.web.oracle import nearest_rank

START = 1_780_000_000
DAY = 86_400


def expected_tools(spans, since=0, until=math.inf, profile=None):
    calls = [
        one
        for one in spans
        if one.kind == "tool" and since <= one.end_ts < until and profile in (None, one.profile)
    ]
    expected = {}
    for name in {one.attributes[a.TOOL_NAME] for one in calls}:
        own = [one for one in calls if one.attributes[a.TOOL_NAME] == name]
        ms = [one.duration_ms for one in own if one.timing == "measured"]
        errors = sum(one.status == "error" for one in own)
        ranks = [nearest_rank(ms, rank) for rank in (50, 95, 99)]
        expected[name] = [len(own), errors, len(own) - len(ms), *ranks]
    return expected


def shown_tools(served, **scope):
    keys = ("calls", "errors", "unmeasured", "p50_ms", "p95_ms", "p99_ms")
    return {row["tool"]: [row[k] for k in keys] for row in served.api("v1/tools", **scope)["tools"]}


def commit_in_disorder(served, dice):
    """In uneven batches, with history and live work interleaved. Returns them as stored."""
    spans = [one for batch in history.batches(6000, START, START + 3 * DAY) for one in batch.spans]
    cuts = sorted({0, len(spans), *dice.sample(range(len(spans)), 40)})
    batches = [spans[start:stop] for start, stop in pairwise(cuts)]
    dice.shuffle(batches)
    for batch in batches:
        dice.shuffle(batch)
        served.commit(batch)
    served.commit(batches[0])  # read a second time
    return [one for batch in batches for one in batch]


@given(st.lists(st.integers(0, 30), max_size=300), st.integers(1, 100))
def test_a_percentile_is_the_nearest_rank(values, rank):
    assert percentiles(Counter(values), [rank]) == [nearest_rank(values, rank)]


@pytest.mark.parametrize("seed", range(2))
def test_tool_figures_are_exact_over_any_range(served, seed):
    dice = random.Random(seed)
    spans = commit_in_disorder(served, dice)
    assert shown_tools(served) == expected_tools(spans)
    ends = [one.end_ts for one in spans if one.kind == "tool"]
    for profile in (None, None, None, "work"):
        since, until = sorted(dice.sample(ends, 2))  # a call lies on each edge
        scope = {"since": since, "until": until}
        expected = expected_tools(spans, since, until, profile)
        assert shown_tools(served, **scope, profile=profile or "") == expected
    detail = served.api("page/tool", tool="terminal")
    own = [one for one in spans if one.attributes.get(a.TOOL_NAME) == "terminal"]
    for (since, until), shown in zip(pairwise(detail["edges"]), detail["intervals"], strict=True):
        calls, *_, p95, _ = expected_tools(own, since, until).get("terminal", [0, None, None])
        assert (shown["calls"], shown["p95_ms"]) == (calls, p95)
    slowest = sorted((one.duration_ms for one in own if one.timing == "measured"), reverse=True)
    failed = sorted((one.end_ts for one in own if one.status == "error"), reverse=True)
    assert [one["duration_ms"] for one in detail["slowest"]] == slowest[:10]
    assert [one["end_ts"] for one in detail["failed"]] == failed[:10]


def test_tokens_and_cost_add_up_by_every_grouping(served):
    spans = commit_in_disorder(served, random.Random(0))
    tokens = sum(one.attributes.get(a.INPUT_TOKENS, 0) for one in spans)
    costs = Counter()
    for one in spans:
        costs[one.session_id] = max(costs[one.session_id], one.attributes.get(a.SESSION_COST, 0))
    groupings = [served.api("v1/models")["models"]]
    for by in ("job", "model", "task", "session", "day"):
        overview = served.api("page/overview", by=by)
        groupings += [
            [overview["spend"]],
            [*overview["breakdown"], *filter(None, [overview["others"]])],
        ]
    assert sum(overview["tokens_over_time"]["input"]) == tokens
    for rows in [*groupings, served.api("v1/sessions", limit=1000)["sessions"]]:
        assert sum(row["input_tokens"] for row in rows) == tokens
        assert sum(row["cost_usd"] or 0 for row in rows) == pytest.approx(costs.total())


def test_retention_takes_out_exactly_the_deleted_spans(served):
    spans = commit_in_disorder(served, random.Random(0))
    with closing(connect(served.store.state_dir)) as db:
        for through_seq in (1, 2500, len(spans)):
            rollups.forget(db, through_seq)
            kept = spans[through_seq:]
            assert shown_tools(served) == expected_tools(kept)
            assert served.api("v1/sessions")["total"] == len({one.session_id for one in kept})
        for table in ("blocks", "trace_parts", "ledgers", "turn_steps"):
            assert db.execute(f"SELECT count(*) FROM {table}").fetchone() == (0,)


def test_a_trace_is_whole_however_its_spans_were_spread(served):
    root = span("turn", START)
    children = [tool("ls", START + number, parent=root) for number in range(6)]
    for number, child in enumerate([*children, root]):
        served.commit([child])
        served.commit(span("turn", START) for _ in range(number * 5))
    shown = served.api(f"v1/traces/{root.trace_id}")["spans"]
    assert [one["span_id"] for one in shown] == [one.span_id for one in (root, *children)]


def spend(served, **scope):
    shown = served.api("page/overview", **scope)["spend"]
    return shown["input_tokens"], shown["output_tokens"], shown["cost_usd"]


def turn(start, attributes, **fields):
    return span("turn", start, 5, {a.MODEL: "m", **attributes}, **fields)


def test_a_running_total_counts_when_it_grows(served):
    for day, total in enumerate((1.0, 3.5, 3.5)):
        served.commit([turn(START + day * DAY, {a.SESSION_COST: total})])
    assert spend(served)[2] == 3.5
    assert spend(served, since=START + DAY)[2] == 2.5


def test_history_stored_after_live_work_counts_at_its_own_time(served):
    served.commit([call("m", START + DAY)])
    served.commit([call("m", START), call("other", START + 5)])
    assert spend(served, since=START + DAY) == (100, 10, None)


def test_a_session_has_its_first_prompt_and_latest_model_whichever_is_stored_first(
    served_with_content,
):
    for day, name in ((1, "new"), (0, "old")):
        whole = turn(START + day * DAY, {}, content=history.said(name))
        served_with_content.commit([call(name, whole.start_ts, parent=whole), whole])
    (session,) = served_with_content.api("v1/sessions")["sessions"]
    assert (session["prompt"], session["model"]) == ("old", "new")


def test_an_unknown_cost_is_not_zero_and_a_free_model_is(served):
    served.commit([call("m", START), turn(START, {})])
    assert spend(served) == (100, 10, None)
    served.commit([call("local", START, session_id="s2")], prices=Prices({"local": Price(0, 0)}))
    assert spend(served) == (200, 20, 0)
    assert served.api("page/overview")["spend"]["unpriced_tokens"] == 110


def test_a_cost_known_twice_counts_once(served):
    served.commit([call("m", START)], prices=Prices({"m": Price(4000, 10_000)}))
    assert spend(served)[2] == 0.5
    served.commit([turn(START, {a.SESSION_COST: 0.4})])
    assert spend(served)[2] == 0.4


def test_session_totals_stand_in_for_calls_that_no_log_saw(served):
    totals = {a.SESSION_INPUT_TOKENS: 900, a.SESSION_OUTPUT_TOKENS: 90}
    served.commit([call("m", START, tokens=None, status="error"), turn(START, totals)])
    assert spend(served) == (None, None, None)  # a failed attempt has none to count
    served.commit([call("m", START + 10, tokens=None), turn(START + 10, totals)], caught_up=False)
    served.commit([call("m", START + 20), turn(START + 20, totals)])
    assert spend(served) == (900, 90, None)


def test_a_background_review_spends_but_is_no_turn(served):
    review = {a.BACKGROUND_REVIEW: True, a.ORIGIN: "background_review"}
    served.commit([turn(START, {}), call("m", START + 9), turn(START + 9, review)])
    (model,) = served.api("v1/models")["models"]
    assert (model["turns"]["calls"], model["input_tokens"]) == (1, 100)
    assert served.api("v1/sessions")["sessions"][0]["turns"] == 1


def test_each_model_of_a_session_gets_its_own_share(served):
    chatty, again = {a.TEXT_WITH_CALL: True}, {a.REDUNDANT: True}
    whole = turn(START, {a.MODEL: "first"})
    spans = [
        call("first", START, attributes=chatty, parent=whole),
        tool("ls", START + 1, attributes=again, parent=whole),
        call("second", START + 2, tokens=(7, 1), parent=whole),
        *(tool("ls", START + 3, parent=whole) for _ in range(2)),
        whole,
    ]
    raised = [
        history.finding(spans[2]),
        history.finding(spans[0], "provider_failure", layer="environment"),
        history.finding(spans[1], "gateway_down", layer="environment"),
    ]
    served.commit(spans[:2])
    served.commit(spans[2:], raised)
    answer = served.api("v1/models")
    first, second = answer["models"]
    assert (first["input_tokens"], second["input_tokens"]) == (100, 7)
    assert (first["answers_with_tool_call"], second["answers_with_tool_call"]) == (1, 0)
    assert (first["text_with_tool_call"], first["redundant_calls"]) == (1, 1)
    assert (second["text_with_tool_call"], second["redundant_calls"]) == (0, 0)
    assert [(one["turns"]["calls"], one["tool_calls"]) for one in (first, second)] == [
        (1, 1),
        (1, 2),
    ]
    assert first["findings"] == {"environment": {"provider_failure": 1}, "harness": {}, "model": {}}
    assert second["findings"]["model"] == {"unverified_claim": 1}
    assert answer["unattributed_findings"] == 1


def test_days_are_the_readers_own_even_when_the_clocks_change(served):
    midnight = 1_792_879_200  # 25 October 2026 in Berlin, a day of 25 hours
    served.commit(call("m", midnight + h * 3600, session_id=f"s{h}") for h in (-1, 0, 24, 25))
    days = served.api("page/overview", tz="Europe/Berlin", by="day")["breakdown"]
    shown = [((day["start_ts"] - midnight) / 3600, day["input_tokens"]) for day in days]
    assert shown == [(25, 100), (0, 200), (-24, 100)]
