"""The sidecar follows a live gateway of Hermes 0.22, from an empty home to a clean stop."""

from tests.support.command import eventually, records, running
from tests.support.gateway import current_hermes
from tests.support.hermes import say, use
from tests.support.receiver import Receiver, attributes

ANSWER = "The only network here is loopback"
TODO = {
    "name": "todo_list",
    "arguments": {"todos": [{"id": "1", "content": "Look", "status": "pending"}]},
}


def script(messages):
    results = [message["tool_call_id"] for message in messages if message["role"] == "tool"]
    if "Which networks" not in str(messages[-1]["content"]) and not results:
        return say("A title")
    if not results:
        return use(call_shell=("terminal", {"command": "sleep 0.3; wc -l < /proc/net/route"}))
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
                eventually(lambda: ANSWER in hermes.telegram.sent, seconds=120)
                eventually(lambda: exported("message") and exported("cron"), seconds=120)
            sidecar.process.terminate()
            assert sidecar.process.wait() == 0
            assert "internal error" not in sidecar.stderr
        print(sidecar.stderr, [(span.name, attributes(span)) for span in backend.spans])
    print(records("findings", home, "--json"))
