"""The manual keeps step with the product."""

import re
from typing import get_args

import pytest

from hermes_otel.detect.rules import KINDS
from hermes_otel.model import attributes
from hermes_otel.model.reasons import Reason
from tests.support.command import run
from tests.support.outside import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text()):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []


def test_the_readme_leads_to_every_page_and_counts_the_kinds_right():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in PAGES if page.name not in f"README.md {readme}"] == []
    assert f"{len(KINDS)} kinds" in readme


def test_every_attribute_and_reason_is_documented():
    names = [value for name, value in vars(attributes).items() if name.isupper()]
    page = (ROOT / "docs/spans.md").read_text()
    assert [name for name in (*names, *get_args(Reason)) if f"`{name}`" not in page] == []


def test_the_readmes_tree_is_what_the_command_prints(recording):
    shown = (ROOT / "README.md").read_text().partition("$ hermes-otel tree --session ac4cc7\n")[2]
    printed = run("tree", recording("0.19.0-silent").home, "--session", "ac4cc7", env={"TZ": "UTC"})
    assert printed.stdout == shown.partition("```")[0]
