"""Retake the pictures in docs/images from a running sidecar, such as `hermes-otel demo`.

python -m scripts.screenshots [URL]
"""

import shutil
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.web.chromium import FLAGS

IMAGES = Path(__file__).resolve().parents[1] / "docs" / "images"


def richest_finding(page, url):
    """The finding whose trace shows the most, among those short enough to fit."""

    def size(finding):
        spans = page.request.get(f"{url}/api/v1/traces/{finding['trace_id']}").json()["total"]
        return spans if spans <= 20 else 0

    findings = page.request.get(f"{url}/api/v1/findings").json()["findings"]
    return max((finding for finding in findings if finding["span_id"]), key=size)


def main(url="http://127.0.0.1:9470"):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        page = browser.new_page(viewport={"width": 1360, "height": 900}, reduced_motion="reduce")
        page.goto(url)
        page.wait_for_selector(".tiles")
        page.screenshot(path=IMAGES / "overview.png")
        page.goto(f"{url}/health")
        page.wait_for_selector(".checks")
        page.screenshot(path=IMAGES / "health.png")
        finding = richest_finding(page, url)
        page.emulate_media(color_scheme="dark")
        page.set_viewport_size({"width": 1360, "height": 800})
        page.goto(f"{url}/traces/{finding['trace_id']}?span={finding['span_id']}")
        page.wait_for_selector(".panel")
        page.screenshot(path=IMAGES / "trace.png")


if __name__ == "__main__":
    main(*sys.argv[1:])
