"""Tokens and cost equal Hermes' own totals, and lie where the calls were."""

import json
import re
import sqlite3
import time
from contextlib import closing

import msgspec
import pytest

from hermes_otel.cli.reading import read
from hermes_otel.export.metrics.metrics import Metrics
from hermes_otel.export.metrics.standing import Standing
from hermes_otel.hermes.price_lists import CachedPriceLists
from hermes_otel.model import attributes as a
from hermes_otel.model.prices import Price, Prices
from hermes_otel.model.usage import UsageTotal
from hermes_otel.store import migrations, rollups
from hermes_otel.store.batch import Batch
from hermes_otel.store.queries.scope import Scope
from hermes_otel.store.scratch import scratch_store
from hermes_otel.store.store import DATABASE, connect
from hermes_otel.views import period
from tests.support.pipelines import FAR_FUTURE, settings
from tests.web.history import call, span
from tests.web.served import serving

START, DAY = 1_780_012_800, 86_400  # a midnight in UTC


def total(tokens, calls=1, first=START, last=None, model="m", session="s1", **more):
    return UsageTotal(
        session_id=session,
        instance="acme",
        profile="default",
        key=model + more.get("task", "") + more.get("provider", ""),
        model=model,
        calls=calls,
        input_tokens=tokens,
        first_ts=first,
        ts=last or first + 1,
        **more,
    )


def by(served, grouping, field="input_tokens"):
    rows = served.api("v1/stats", by=grouping, tz="UTC")["rows"]
    return [row[field] for row in rows]


@pytest.mark.parametrize("name", ["0.19.0-compression-split", "0.19.0-gateway", "0.19.0-retries"])
@pytest.mark.parametrize("source", [".", "state.db"])
def test_recorded_homes_have_hermes_own_tokens(recording, name, source):
    home = recording(name).home
    query = """
        SELECT total(input_tokens + cache_read_tokens), total(cache_read_tokens),
        total(output_tokens) FROM session_model_usage
    """
    with closing(sqlite3.connect(f"file:{home}/state.db?mode=ro", uri=True)) as db:
        theirs = db.execute(query).fetchone()
    with scratch_store(read(home / source, settings(), now=FAR_FUTURE, detect=False)) as db:
        ours = period.spend(db, Scope())
    assert (ours["input_tokens"], ours["cached_tokens"], ours["output_tokens"]) == theirs


def test_a_total_that_is_ahead_of_a_running_turn_waits_for_it(served):
    running = span("turn", START, status="unfinished")
    served.commit(open_spans=[running], usage=[total(100, cost_usd=0.5)])
    assert by(served, "model") == []
    served.commit([call("m", START)], open_spans=[], usage=[total(100, cost_usd=0.5)])
    assert (by(served, "model"), by(served, "model", "cost_usd")) == ([100], [0.5])


def test_a_review_counts_once_whether_or_not_the_log_has_it(served):
    usage = [total(100, task="background_review", session=one) for one in ("s1", "s2")]
    served.commit([call("m", START, attributes={a.BACKGROUND_REVIEW: True})], usage=usage)
    assert by(served, "session") == [100, 100]


def test_a_turn_that_compression_moved_to_a_new_session_counts_once(served):
    usage = [total(100), total(100, first=START + 9, session="s2", root_id="s1")]
    served.commit([call("m", START), call("m", START + 9)], usage=usage)
    assert by(served, "model") == [200]


def test_one_model_through_two_providers_adds_up(served):
    usage = [total(100, provider="a"), total(50, first=START + DAY, provider="b")]
    served.commit([call("m", ts, tokens=None) for ts in (START, START + DAY)], usage=usage)
    assert by(served, "day") == [100, 50]


def test_side_calls_fall_on_days_on_which_the_chat_was_active(served):
    calls = [call("m", START + day * DAY + 5, tokens=(1, 0)) for day in (0, 4, 9)]
    served.commit(calls, usage=[total(300, 3, START + 7, START + 9 * DAY + 7, task="compression")])
    assert by(served, "day") == [101, 101, 101]


def test_a_chat_that_resumes_after_retention_does_not_spend_its_past_today(served):
    served.commit([call("m", START)], usage=[total(100)])
    with closing(connect(served.store.state_dir)) as db:
        rollups.forget(db, 1)
    later = START + 40 * DAY
    served.commit([call("m", later, tokens=(7, 0))], usage=[total(107, 2, last=later + 1)])
    assert served.api("page/overview", since=later - DAY)["spend"]["input_tokens"] == 7


def test_a_live_side_call_and_a_recorded_cost_reach_the_metrics_once(served):
    now = time.time()
    metrics = Metrics("acme", served.health, Standing)
    usage = [total(100, first=now, cost_usd=0.5), total(30, first=now, task="title_generation")]
    for spans in ([call("m", now)], []):
        stored = served.store.commit(Batch(home="home", spans=spans, usage=usage))
        metrics.observe(stored.spans, stored.findings, stored.splits, stored.charges)
    text = metrics.prometheus_text().decode()
    (used,) = re.findall(r'^hermes_model_tokens_total.*"input".* (\S+)$', text, re.M)
    assert float(used) == 130
    assert re.findall(r"^hermes_model_cost_usd_total.* (\S+)$", text, re.M) == ["0.5"]


def test_a_new_price_applies_to_history_and_a_removed_one_is_unknown_again(served):
    served.commit([call("m", START, tokens=(1_000_000, 0))])
    for prices, cost in (({"m": Price(2, 0)}, 2), ({"*": Price(3, 0)}, 3), ({}, None)):
        served.commit(prices=Prices(prices))
        assert by(served, "day", "cost_usd") == [cost]
        assert served.api("v1/sessions")["sessions"][0]["cost_usd"] == cost


def test_a_listed_price_holds_only_for_its_provider_and_a_bad_one_is_unknown(tmp_path):
    def routed(prompt):
        return {"pricing": {"prompt": prompt, "completion": "0.00001", "request": "0"}}

    (tmp_path / "cache").mkdir()
    (tmp_path / "cache/openrouter_model_metadata.json").write_text(
        json.dumps({"a/m": routed("0.000002"), "auto": routed("-1"), "odd": 7})
    )
    models = {"m": {"cost": {"input": 1, "output": 4, "cache_read": 0.5}}, "free?": {"id": "x"}}
    (tmp_path / "models_dev_cache.json").write_text(json.dumps({"google": {"models": models}}))
    price = CachedPriceLists(lambda: [tmp_path / "absent", tmp_path]).price
    assert price("a/m", "openrouter") == Price(2, 10)
    assert price("m", "gemini") == Price(1, 4, 0.5)
    unknown = [("m", "custom"), ("auto", "openrouter"), ("odd", "openrouter"), ("free?", "google")]
    assert [price(*one) for one in unknown] == [None] * 4
    (tmp_path / "models_dev_cache.json").write_text('{"google": {"mod')
    assert CachedPriceLists(lambda: [tmp_path]).price("m", "google") is None


def test_a_store_of_format_1_keeps_the_totals_of_spans_that_have_expired(tmp_path):
    turn = span("turn", START + DAY, 5, {a.MODEL: "m", a.SESSION_COST: 3.0})
    kept = [call("m", START + DAY, parent=turn), turn]
    with closing(sqlite3.connect(tmp_path / DATABASE)) as db:
        for script in sorted((migrations.SCHEMA / "1").iterdir()):
            db.executescript(script.read_text())
        for seq, one in enumerate(kept, 5):
            row = (seq, one.span_id, one.end_ts, msgspec.json.encode(one))
            db.execute("INSERT INTO spans VALUES (?, ?, 0, ?, 0, ?, NULL)", row)
        db.executescript(f"""
            INSERT INTO spans VALUES (7, 'damaged', 0, 0, 0, x'00', NULL);
            INSERT INTO sessions VALUES ('s1', 'acme', 'default', {START}, {turn.end_ts}, 6, 0, 2,
                NULL, '', '', '', 'm', ' ls ', 3, 2, 1, 0, 300, 30, 3.0, 300, 30, NULL, 3.0);
            PRAGMA user_version = 1;
        """)
    with serving(tmp_path) as served:
        served.commit(usage=[total(300, 3, last=START + DAY + 1, cost_usd=3.0)])  # read afresh
        (session,) = served.api("v1/sessions")["sessions"]
        fields = ("start_ts", "turns", "tool_calls", "errors", "input_tokens", "cost_usd")
        assert [session[field] for field in fields] == [START, 3, 2, 1, 300, 3.0]
        assert (by(served, "day"), by(served, "day", "cost_usd")) == ([100], [1.0])
        assert len(served.api(f"v1/traces/{turn.trace_id}")["spans"]) == 2
