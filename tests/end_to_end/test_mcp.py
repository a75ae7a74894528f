"""Real Hermes 0.22 asks `hermes-otel mcp` about itself."""

from tests.support.command import COMMAND
from tests.support.gateway import current_hermes
from tests.support.hermes import say, use

QUESTION = "Is anything wrong with you?"
ASKED = {"status": {}, "incidents": {}, "turns": {"sort": "latest"}}


def test_hermes_hears_of_its_own_failing_job(tmp_path):
    heard = {}

    def script(messages):
        if messages[-1]["role"] == "tool":
            heard[messages[-1]["tool_call_id"]] = messages[-1]["content"]
        elif QUESTION not in str(messages[-1]["content"]) or heard:
            return say("A title")
        for tool in [tool for tool in ASKED if tool not in heard]:
            call = {"name": f"mcp__health__{tool}", "arguments": ASKED[tool]}
            return use(**{tool: ("tool_call", {"calls": [call]})})
        return say("The backup fails.")

    with current_hermes(tmp_path / "home", script) as hermes:
        hermes.add_job("backup", script="exit 17")
        hermes.run("cron", "tick")
        program, *arguments = [*COMMAND, "mcp", "--home", hermes.home]
        hermes.configure(mcp_servers={"health": {"command": program, "args": arguments}})
        # With an MCP server, Hermes now and then exits with an error after it has said all.
        assert "The backup fails." in hermes.run("chat", "-q", QUESTION, check=False)

    assert "failing job backup" in heard["status"]
    assert "The job 'backup' failed with exit code 17." in heard["incidents"]
    assert "1 incident." in heard["incidents"]  # the turn that asks is not taken for a stuck one
    assert "unfinished" in heard["turns"]
