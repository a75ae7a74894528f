"""How quickly each view of the page answers from a large store, while new spans keep arriving."""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing

from benchmarks.measuring import Row
from hermes_otel.store.store import connect
from tests.web import history
from tests.web.served import serving

SPANS, DAYS = 1_000_000, 30
BUDGET_MS = 300
ROUNDS = 5


def requests_by_view(state_dir):
    """The requests that the page makes for each view, after the one for its frame."""
    with closing(connect(state_dir)) as db:
        trace, session = db.execute("SELECT trace_id, session_id FROM trace_parts").fetchone()
    ranged = {
        "overview": [("page/overview", {})],
        "overview, by session": [("page/overview", {"by": "session"})],
        "overview, by day": [("page/overview", {"by": "day"})],
        "tools": [("v1/tools", {}), ("page/tool", {})],
        "one tool": [("v1/tools", {}), ("page/tool", {"tool": "terminal"})],
        "sessions": [("v1/sessions", {"limit": 50})],
        "sessions, searched": [("v1/sessions", {"limit": 50, "q": "web_search"})],
        "sessions, with findings": [("v1/sessions", {"limit": 50, "has": "findings"})],
        "findings": [("v1/findings", {"limit": 25})],
        "findings, by layer": [("v1/findings", {"limit": 25, "layer": "model"})],
        "models": [("v1/models", {})],
        "versions": [("v1/models", {"by": "version"})],
        "one model": [("page/periods", {"model": "claude-sonnet-4"})],
    }
    for since in ("24h", "all"):
        for name, requests in ranged.items():
            yield f"{name} ({since})", [(path, {**ask, "since": since}) for path, ask in requests]
    yield "a session", [("page/session", {"session_id": session})]
    yield "a trace", [(f"v1/traces/{trace}", {})]


def median_ms(served, requests):
    times = []
    for _ in range(ROUNDS):
        start = time.perf_counter()
        for path, parameters in [("page/frame", {}), *requests]:
            served.api(path, **parameters)
        times.append((time.perf_counter() - start) * 1000)
    return statistics.median(times)


def slowest(served, state_dir):
    return max((median_ms(served, asked), name) for name, asked in requests_by_view(state_dir))


def follow_while(served, reading):
    """Commit a session five times a second, as a busy Hermes would cause."""
    while not wait([reading], 0.2).done:
        for batch in history.batches(1, time.time(), time.time(), seed=time.time_ns()):
            served.commit(batch.spans, batch.findings)
    return reading.result()


def views(folder):
    with serving(folder) as served, ThreadPoolExecutor(1) as pool:
        for batch in history.batches(SPANS, time.time() - DAYS * 86_400, time.time()):
            served.store.commit(batch)
        took_ms, name = follow_while(served, pool.submit(slowest, served, folder))
    yield Row(
        "The page's slowest view, with a million spans",
        f"{took_ms:.0f} ms: {name}",
        took_ms <= BUDGET_MS,
    )
