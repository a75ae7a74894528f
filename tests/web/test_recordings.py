"""`run` on homes that real Hermes wrote."""

import json
import time
from contextlib import closing, contextmanager
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from hermes_otel.model import attributes as a
from hermes_otel.views.stats.figures import GROUPINGS
from tests.support import outside
from tests.support.command import eventually, records, running
from tests.support.growing import GrowingHome, Script
from tests.support.pipelines import Live
from tests.web.oracle import nearest_rank
from tests.web.served import fetch


@contextmanager
def sidecar(home, state_dir, *flags):
    """Yields the page's address once every span that `spans` prints is on it."""
    expected = records("spans", home)
    command = ("run", "--home", home, "--state-dir", state_dir, "--listen", "127.0.0.1:0", *flags)
    with running(*command) as run:

        def shown():
            replies = [fetch(run.url, f"/api/v1/traces/{one}") for one in trace_ids(expected)]
            return [span for reply in replies for span in reply.json.get("spans", [])]

        eventually(lambda: not fetch(run.url, "/healthz").json["catching_up"])
        eventually(lambda: sum(not span["running"] for span in shown()) == len(expected))
        yield run.url, expected


def trace_ids(spans):
    return {span["trace_id"] for span in spans}


def test_percentiles_agree_on_the_page_in_stats_and_from_spans(recording, tmp_path, page):
    home = recording("0.19.0-gateway").home
    with sidecar(home, tmp_path / "state") as (url, spans):
        tools = fetch(url, "/api/v1/tools").json["tools"]
        models = fetch(url, "/api/v1/models").json["models"]
        page.goto(f"{url}/tools")
        on_page = page.get_by_role("row", name="terminal").first.locator(".number")
        expect(on_page).to_have_count(7)
        texts = on_page.all_inner_texts()[2:5]
        page.goto("about:blank")
    served = {
        "tool": {row["tool"]: row for row in tools},
        "model": {row["model"]: row["calls"] for row in models},
    }
    keys = ("p50_ms", "p95_ms", "p99_ms")
    for by, kind, attribute in (
        ("tool", "tool", "gen_ai.tool.name"),
        ("model", "llm", "gen_ai.request.model"),
    ):
        stats = {row[by]: row for row in records("stats", home, "--by", by, "--json")}
        assert served[by].keys() == stats.keys() != set()
        for name, row in served[by].items():
            own = [s for s in spans if s["kind"] == kind and s["attributes"][attribute] == name]
            ms = [span["duration_ms"] for span in own if span["timing"] == "measured"]
            independent = [nearest_rank(ms, rank) for rank in (50, 95, 99)]
            assert [row[key] for key in keys] == [stats[name][key] for key in keys] == independent
    read = [float(number) * {"ms": 1, "s": 1000}[unit] for number, unit in map(str.split, texts)]
    assert read == pytest.approx([served["tool"]["terminal"][key] for key in keys], rel=0.005)


@pytest.mark.parametrize("name", ["0.19.0-oneshot", "0.19.0-retries"])
def test_tokens_agree_with_stats(recording, tmp_path, name):
    home = recording(name).home
    stats = records("stats", home, "--by", "session", "--json")
    expected = {row["session"]: row["input_tokens"] for row in stats}
    assert any(expected.values())
    with sidecar(home, tmp_path / "state") as (url, _):

        def on_page():
            sessions = fetch(url, "/api/v1/sessions").json["sessions"]
            return {row["session_id"]: row["input_tokens"] for row in sessions}

        # Hermes' own totals are added a moment after the spans.
        eventually(lambda: on_page() == expected)


@pytest.mark.parametrize("capture", ["metadata", "content"])
def test_no_secret_reaches_the_page_or_the_api(recording, tmp_path, page, capture):
    recorded = recording("0.19.0-secrets")
    with sidecar(recorded.home, tmp_path / "state", "--capture", capture) as (url, spans):
        paths = ["/healthz", "/metrics"]
        paths += [f"/api/v1/{name}" for name in ("tools", "sessions", "findings", "models")]
        paths += [f"/api/v1/stats?by={by}" for by in GROUPINGS]
        paths += [f"/api/page/{name}" for name in ("frame", "overview", "tool", "periods")]
        paths += [f"/api/v1/traces/{one}" for one in trace_ids(spans)]
        sessions = {span["session_id"] for span in spans if span["session_id"]}
        paths += [f"/api/page/session?session_id={quote(one)}" for one in sessions]
        replies = [fetch(url, path) for path in paths]
        assert {reply.status for reply in replies} == {200}
        seen = "".join(reply.text for reply in replies)
        page.goto(f"{url}/sessions")
        page.locator(".row-link").first.click()
        page.locator(".kind-turn .row-link").first.click()
        expect(page.locator(".panel")).to_be_visible()
        expect(page.locator(".panel .content").first).to_have_count(int(capture == "content"))
        seen += page.content()
        page.goto("about:blank")
    planted = [secret["value"] for secret in recorded.truth["secrets"]]
    assert planted
    assert [value for value in planted if value in seen or json.dumps(value)[1:-1] in seen] == []
    assert ("gen_ai.tool.call.result" in seen) == (capture == "content")


# On 0.22 a subagent at first leads a trace of its own, until its delegating call is saved.
@pytest.mark.parametrize(
    ("release", "awaited"), [("0.16.0", "a subagent"), ("0.22.2", "the model")]
)
def test_a_turn_and_its_subagent_are_watched_to_their_end(release, awaited, tmp_path, served, page):
    script = Script(outside.shared(f"recordings/{release}-delegate/home"))
    writes = iter(script.starting_at(time.time() - script.seconds))
    with closing(GrowingHome(tmp_path / "home", script)) as home:
        live, linked = Live(home.path), set()

        def advance(write):
            home.write(write)
            running = [one for one in live.step().open_spans if one.status == "unfinished"]
            served.commit(live.spans, open_spans=live.open_spans)
            subagents = [one for one in running if one.attributes.get(a.ORIGIN) == "subagent"]
            tools = [one for one in running if one.kind == "tool"]
            linked.update((one.trace_id, one.span_id) for one in subagents + tools)
            return subagents[0] if subagents else None

        subagent = next(filter(None, map(advance, writes)))
        page.goto(f"{served.url}/traces/{subagent.trace_id}?span={subagent.span_id}")
        expect(page.locator(".panel > header")).to_have_text("Subagentrunning")
        expect(page.locator(".span-row").first).to_contain_text(f"waiting for {awaited}")
        for write in writes:
            advance(write)
        spans = live.finish()
    served.commit(spans, open_spans=[])
    expect(page.locator(".panel > header")).to_have_text("Subagentok")
    (final,) = (one for one in spans if one.span_id == subagent.span_id)
    expect(page).to_have_url(f"{served.url}/traces/{final.trace_id}?span={final.span_id}")
    in_trace = [one for one in spans if one.trace_id == final.trace_id]
    expect(page.locator(".span-row")).to_have_count(len(in_trace))
    expect(page.locator(".span-bar.running:not(.key *)")).to_have_count(0)
    for trace_id, span_id in linked:
        assert served.api(f"v1/traces/{trace_id}", span=span_id)["spans"], "a link has died"
