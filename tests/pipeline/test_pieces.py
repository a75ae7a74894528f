"""However a home is written, and whenever the sidecar restarts, the spans are the same."""

import random
from functools import cache
from itertools import chain

import pytest

from benchmarks.homes import template
from tests.support import recordings
from tests.support.growing import GrowingHome, Script
from tests.support.homes import T0
from tests.support.pipelines import Live, comparable, of_kind, spans_of

IN_UTC = [name for name in recordings.NAMES if not name.endswith(("-tz", "-profile"))]
IN_UTC += ["0.22.2-everyday", "0.22.2-compression-split"]


@pytest.fixture(scope="module")
def script(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recordings")
    return cache(lambda name: Script(recordings.unpack(name, folder).home))


def write_in_pieces(home, writes, dice, look):
    write = writes[0]
    if write.target != "log":
        home.write(*writes)
        return
    record = home.record(write)
    for name in home.logs_for(write):
        cut = dice.randrange(len(record)) if dice.random() < 0.2 else len(record)
        home.append(name, record[:cut])
        if cut < len(record):
            look(0.01)
            home.append(name, record[cut:], may_rotate=False)


@pytest.mark.parametrize("name", IN_UTC)
def test_a_home_fed_in_pieces_gives_what_the_finished_home_gives(tmp_path, script, name):
    dice = random.Random(name)
    home = GrowingHome(tmp_path / "home", script(name), rotate_at=dice.choice([3000, 20_000]))
    live = Live(home.path, capture="content")
    attentive, speed = dice.choice([0.1, 0.9]), dice.choice([1, 20])
    last = script(name).writes[0].at
    for writes in script(name).transactions():
        if dice.random() < attentive:
            live.step(max(0, writes[0].at - last) / speed)
            last = writes[0].at
        if dice.random() < 0.02:
            live.restart()
        write_in_pieces(home, writes, dice, live.step)
    followed = comparable(live.finish())
    home.close()
    expected = comparable(spans_of(home.path, capture="content"))
    for span in (*followed.values(), *expected.values()):
        span["attributes"].pop("hermes.error.message", None)  # log text is not kept over a restart
    assert followed == expected


@pytest.mark.parametrize("ahead", ["log", "rows"])
@pytest.mark.parametrize("name", ["0.19.0-gateway", "0.13.0-gateway", "0.19.0-compression-split"])
def test_one_source_may_lag_the_other_by_a_second(tmp_path, script, name, ahead):
    def written_at(writes):
        return writes[0].at + ((writes[0].target == "log") != (ahead == "log"))

    home = GrowingHome(tmp_path / "home", script(name))
    live, last = Live(home.path), None
    for writes in sorted(script(name).transactions(), key=written_at):
        live.step(max(0, written_at(writes) - (last or written_at(writes))))
        last = written_at(writes)
        home.write(*writes)
    followed = comparable(live.finish())
    home.close()
    assert followed == comparable(spans_of(home.path))


def deliveries(spans):
    return [one.attributes.get("hermes.delivery") for one in of_kind(spans, "message")]


@pytest.mark.parametrize("waiting", [False, True], ids=["idle", "with a record waiting"])
def test_the_log_does_not_overtake_the_record_of_a_delivery_after_a_stall(tmp_path, waiting):
    recording = template("0.22.2-everyday")
    home, transactions = recording.new_home(tmp_path / "home"), recording.copy(T0)
    first = [writes[0].target for writes in transactions].index("delivery_obligations")
    live = Live(home.path)
    for part in (transactions[:first], transactions[first : first + waiting]):
        live.step(3)
        home.write(*chain(*part))
        live.step()
    home.write(*chain(*transactions[first + waiting :]))
    followed = deliveries(live.step(200).finish())
    home.close()
    assert followed.count("delivered") > 5
    assert followed == deliveries(spans_of(home.path))


def test_the_record_of_a_delivery_waits_for_its_lines_also_at_a_start(tmp_path):
    recording = template("0.22.2-everyday")
    home, writes = recording.new_home(tmp_path / "home"), [*chain(*recording.copy(T0))]
    record = [write.target for write in writes].index("delivery_obligations")
    ready = max(n for n in range(record) if "response ready" in str(writes[n].value))
    home.write(*writes[:ready], writes[record])
    live = Live(home.path).step()
    home.write(*writes[ready:record])
    assert deliveries(live.step(0.1).settle().finish()) == ["delivered"]
    home.close()


def test_a_restart_may_come_after_any_step_of_a_long_catch_up(tmp_path, script):
    home = GrowingHome(tmp_path / "home", script("0.19.0-gateway"), rotate_at=9000)
    home.write(*script("0.19.0-gateway").writes)
    home.close()
    live = Live(home.path)
    for _ in range(40):
        live.one_step()
        live.one_step()
        live.restart()
    assert live.spans, "nothing was read between the restarts"
    assert comparable(live.finish()) == comparable(spans_of(home.path))


def test_what_is_saved_of_open_work_holds_no_text(tmp_path, script):
    home = GrowingHome(tmp_path / "home", script("0.19.0-gateway"))
    live, seen = Live(home.path, capture="content"), b""
    for write in script("0.19.0-gateway").writes:
        home.write(write)
        seen += b"".join(live.step().saved.values())
    home.close()
    assert b"terminal" in seen
    for text in (b"/workspace", b"Run the tests", b"Forbidden", b"worker crashed", b"127826554"):
        assert text not in seen
