"""The maintainer's script, on two small source trees."""

import sys

from scripts import check_catalogue

OLD = """
logger.info("tool %s completed (%.2fs, %d chars)", name, seconds, size)
logger.info("MCP server '%s': attempting revival", name)
form = "response ready: platform=%s chat=%s " + "time=%.1fs api_calls=%d response=%d chars"
logger.info(form, platform, chat, seconds, calls, size)
logger.info(f"Gateway running with {count} platform(s)")
"""
NEW = """
logger.info("tool %s completed (%.2fs, %d chars, id=%s)", name, seconds, size, call)
logger.debug("MCP server '%s': attempting revival", name)
logger.info("answer: platform=%s chat=%s time=%.1fs api_calls=%d response=%d chars", *facts)
logger.info(f"Gateway running with {count} platform(s)")
_turn_exit_reason = f"out_of_patience({count})" if tired else "guardrail_halt"
"""


def test_it_lists_what_a_release_changed_and_nothing_else(tmp_path, monkeypatch, capsys):
    for name, source in (("old", OLD), ("new", NEW)):
        (tmp_path / name).mkdir()
        (tmp_path / name / "run.py").write_text(source)
    monkeypatch.setattr(sys, "argv", ["", f"{tmp_path}/new", "--since", f"{tmp_path}/old"])
    assert check_catalogue.main() == 1
    assert [" ".join(line.split()[:4]) for line in capsys.readouterr().out.splitlines()] == [
        "not logged: MessageReady response",
        "only at DEBUG: McpReviving",
        "unknown end reason: out_of_patience",
        "unlisted, and like MessageReady:",
        "4 to look at,",
    ]
