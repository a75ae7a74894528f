"""The sidecar follows a live gateway of Hermes 0.22, from an empty home to a clean stop."""

from tests.support.command import eventually, records, running
from tests.support.gateway import current_hermes
from tests.support.hermes import say, use
from tests.support.receiver import Receiver, attributes

ANSWER = "None but loopback"
TODO = {
    "name": "todo_list",
    "arguments": {"todos": [{"id": "1", "content": "Look", "status": "pending"}]},
}


def script(messages):
    results = [message["tool_call_id"] for message in messages if message["role"] == "tool"]
    if "Which networks" not in str(messages[-1]["content"]) and not results:
        return say("A title")
    if not results:
        return use(call_shell=("terminal", {"command": "cat /proc/net/dev"}))
    if results == ["call_shell"]:
        return use(call_bridged=("tool_call", {"calls": [TODO]}))
    return say(ANSWER)


def test_a_chat_message_and_a_failing_job_are_followed_live(tmp_path):
    home = tmp_path / "home"
    with current_hermes(home, script) as hermes, Receiver() as backend:

        def exported(name):
            return [span for span in backend.spans if span.name.startswith(name)]

        flags = ("--home", home, "--state-dir", tmp_path / "state", "--no-web")
        with running("run", *flags, "--otlp-endpoint", backend.url) as sidecar:
            hermes.add_job("backup", script="exit 17")
            with hermes.gateway():
                hermes.telegram.write("Which networks can you see?")
                eventually(lambda: ANSWER in hermes.telegram.sent)
                eventually(lambda: exported("message") and exported("cron"))
            sidecar.process.terminate()
            assert sidecar.process.wait() == 0
            assert "internal error" not in sidecar.stderr
        sent = [(span.name, attributes(span)) for span in backend.spans]
        ids = sorted(span.span_id.hex() for span in backend.spans)

    by_name = dict(sent)
    assert sorted(name for name, _ in sent) == [
        *["chat scripted"] * 3,
        "cron backup",
        "execute_tool terminal",
        "execute_tool todo_list",
        "invoke_agent hermes",
        "message telegram",
    ]
    assert {own["hermes.timing"] for _, own in sent} == {"measured"}
    assert by_name["execute_tool todo_list"]["gen_ai.tool.call.id"] == "call_bridged"
    assert by_name["message telegram"]["hermes.delivery"] == "delivered"
    assert by_name["cron backup"]["hermes.tool.exit_code"] == 17
    assert ids == sorted(span["span_id"] for span in records("spans", home))
    # On Python 3.11 one background service of this release cannot start, which is a true finding.
    kinds = {finding["kind"] for finding in records("findings", home, "--json")}
    assert kinds - {"gateway_degraded"} == {"cron_failed"}
