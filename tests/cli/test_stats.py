import math
import sqlite3
from collections import defaultdict
from contextlib import closing

import pytest

from tests.support.command import eventually, records, run, running
from tests.web.served import fetch


def worked_out(spans, kind, attribute):
    """From the output of `spans`, with none of the product's code."""
    groups = defaultdict(list)
    for span in spans:
        if span["kind"] == kind:
            groups[span["attributes"][attribute]].append(span)
    figures = {}
    for name, calls in groups.items():
        ms = sorted(call["duration_ms"] for call in calls if call["timing"] == "measured")
        errors = sum(call["status"] == "error" for call in calls)
        figures[name] = {
            "calls": len(calls),
            "errors": errors,
            "error_rate": errors / len(calls),
            "measured": len(ms),
            "unmeasured": len(calls) - len(ms),
        }
        for field, rank in {"p50_ms": 50, "p95_ms": 95, "p99_ms": 99, "max_ms": 100}.items():
            figures[name][field] = ms[math.ceil(rank * len(ms) / 100) - 1] if ms else None
    return figures


def side_calls(home):
    """Their input and output tokens, which no span has. Hermes counts them since 0.19."""
    query = """
        SELECT total(input_tokens + cache_read_tokens), total(output_tokens)
        FROM session_model_usage WHERE task != ''
    """
    with closing(sqlite3.connect(f"file:{home}/state.db?mode=ro", uri=True)) as db:
        has_table = db.execute("PRAGMA table_info(session_model_usage)").fetchone()
        return db.execute(query).fetchone() if has_table else (0, 0)


def like(expected, rows, by):
    fields = next(iter(expected.values()))
    return {row[by]: {field: row[field] for field in fields} for row in rows}


@pytest.mark.parametrize("name", ["0.19.0-delegate", "0.13.0-gateway"])
def test_stats_the_page_and_an_independent_count_agree(recording, tmp_path, name):
    home, prices = recording(name).home, tmp_path / "prices.toml"
    prices.write_text("[prices]\n'*' = { input = 3, output = 15 }")
    spans = records("spans", home, "--config", prices)
    tools = worked_out(spans, "tool", "gen_ai.tool.name")
    models = worked_out(spans, "llm", "gen_ai.request.model")
    by_model = records("stats", home, "--by", "model", "--json", "--config", prices)
    assert like(tools, records("stats", home, "--json"), "tool") == tools
    assert like(models, by_model, "model") == models
    cost = sum(span["attributes"].get("hermes.cost_usd", 0) for span in spans)
    used_in, used_out = side_calls(home)
    cost += (3 * used_in + 15 * used_out) / 1e6
    assert sum(row["cost_usd"] for row in by_model) == pytest.approx(cost)

    flags = ("--home", home, "--state-dir", tmp_path / "state", "--config", prices)
    run("run", *flags, "--once")
    with running("run", *flags, "--listen", "127.0.0.1:0") as sidecar:
        served = eventually(lambda: fetch(sidecar.url, "/api/v1/tools").json["tools"])
        served_models = fetch(sidecar.url, "/api/v1/models").json["models"]
    assert like(tools, served, "tool") == tools
    for row, on_page in zip(by_model, served_models, strict=True):
        for field in ("model", "input_tokens", "output_tokens", "cost_usd"):
            assert row[field] == pytest.approx(on_page[field])


def test_every_grouping_fits_80_columns_and_has_the_same_tokens(recording):
    home = recording("0.19.0-gateway").home
    used = sum(s["attributes"].get("gen_ai.usage.input_tokens", 0) for s in records("spans", home))
    used += side_calls(home)[0]
    for by in ("platform", "session", "day", "instance", "profile"):
        rows = records("stats", home, "--by", by, "--json")
        assert sum(row["input_tokens"] or 0 for row in rows) == used
        assert {row["cost_usd"] for row in rows} == {None}
        lines = run("stats", home, "--by", by).stdout.splitlines()
        assert max(map(len, lines)) <= 80
        assert all(any(line.startswith(f"{row[by]}  ") for line in lines) for row in rows)


def test_a_database_alone_gives_counts_and_no_percentile(recording):
    database = recording("0.19.0-basic").home / "state.db"
    rows = records("stats", database, "--json")
    assert {row["p50_ms"] for row in rows} == {None}
    calls = sum(row["calls"] for row in rows)
    assert f"{calls} of {calls} calls had no measured duration" in run("stats", database).stdout


def test_nothing_to_count_is_said_on_standard_error(recording):
    home = recording("0.19.0-retries").home
    done = run("stats", home, "--since", "2999-01-01", "--json")
    assert (done.stdout, done.stderr[:25]) == ("", "Nothing to count by tool.")
    assert "is not a time" in run("stats", home, "--since", "lately", status=2).stderr
