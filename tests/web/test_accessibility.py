"""axe-core on every view, in both themes."""

import time

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from hermes_otel.model import attributes as a
from hermes_otel.web.views import VIEWS
from tests.web import history
from tests.web.browsing import PHONE, follow, leave
from tests.web.history import finding, span, tool
from tests.web.served import serving

COLOUR_RULES = {"runOnly": ["color-contrast", "link-in-text-block"]}
RUN = """async (options) =>
    (await axe.run({ ...options, resultTypes: ["violations"], preload: false })).violations"""


def violations(page):
    """Those that are serious or worse. The dark theme differs in its colours alone."""
    if not page.evaluate("'axe' in window"):
        page.evaluate(Axe().axe_script)
    found = []
    for scheme, options in (("light", {}), ("dark", COLOUR_RULES)):
        page.emulate_media(color_scheme=scheme)
        broken = page.evaluate(RUN, options)
        found += [
            f"{page.url} ({scheme}): {rule['id']}: {node['html'][:120]} {node['failureSummary']}"
            for rule in broken
            if rule["impact"] in ("serious", "critical")
            for node in rule["nodes"][:3]
        ]
    return found


def test_no_view_has_a_serious_violation(tmp_path, page):
    with serving(tmp_path, capture="content", token="sesame") as served:
        now = time.time()
        (batch,) = history.batches(25, now - 7200, now - 600)
        turn = span("turn", now - 60, 0, status="unfinished")
        result = {a.TOOL_RESULT: "a line\n" * 99}
        failed = tool("terminal", now - 50, parent=turn, status="error", content=result)
        raised = [finding(failed, *kind) for kind in history.KINDS]
        served.commit([*batch.spans, failed], raised, [turn])
        page.goto(served.url)
        found = violations(page)
        page.goto(f"{served.url}/?token=sesame")
        incidents = page.request.get(f"{served.url}/api/v1/incidents").json()["incidents"]
        ids = {
            "session": f"s1?span={failed.span_id}",
            "trace": turn.trace_id,
            "incident": incidents[0]["id"],
        }
        paths = [view.path.format(id=ids.get(view.script)) for view in VIEWS]
        for path in (*paths, "/findings?list=findings", "/nowhere"):
            follow(page, path)
            expect(page.locator(".view .card").first).to_be_visible()
            found += violations(page)
        page.set_viewport_size(PHONE)
        follow(page, "/models")
        expect(page.locator(".view .card").first).to_be_visible()
    expect(page.get_by_role("alert")).to_be_visible()
    found += violations(page)
    leave(page, "401|404|net::ERR_")
    assert not found, "\n".join(found)
