import pytest
from markdown_it import MarkdownIt

from hermes_otel.hermes.releases import hermes_release
from hermes_otel.views.report import markdown
from tests.views import made


def outside_code(text):
    report = markdown(made.story(*made.hostile_work(text)), 22, with_content=True)
    tokens = MarkdownIt("commonmark").parse("\n".join(report))
    assert sum(token.type == "fence" and "@everyone" in token.content for token in tokens) == 3
    return [(token.type, None if token.type == "fence" else token.content) for token in tokens]


@pytest.mark.parametrize("text", [made.HOSTILE, "\n```\n@everyone\n", "\r~~~\r`````\r# @everyone"])
def test_no_text_changes_anything_outside_the_code_blocks(text):
    assert outside_code(text) == outside_code("@everyone")


@pytest.mark.parametrize(
    ("schema", "release"),
    [(8, "before 0.13"), (14, "about 0.16"), (17, "between 0.16 and 0.19"), (32, "after 0.22")],
)
def test_the_release_is_given_only_as_far_as_the_schema_tells(schema, release):
    assert hermes_release(schema) == f"{release} (database schema {schema})"
