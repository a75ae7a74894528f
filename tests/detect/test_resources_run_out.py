"""A full disk, a gateway that is up but unwell, and settings that Hermes cannot read."""

import pytest

from hermes_otel.model.status import Memory
from tests.support.engine import Engine
from tests.support.homes import BASE, HOUR, MINUTE, T0, Home

NO_SPACE = "[Errno 28] No space left on device"
NO_FILES = "Channel directory: failed to write: [Errno 24] Too many open files: '/h/x.tmp'"
BROKEN_FILE = "Your settings file (/h/config.yaml) has a formatting error at line 12. Hermes is"
ON_DEFAULTS = f"{BROKEN_FILE} running on default settings until it is fixed."
MIB = 2**20


@pytest.fixture
def home(tmp_path):
    home = Home(tmp_path / "home", database=False, release="0.22")
    home.start_gateway()
    return home


def restart(home):
    home.wait(MINUTE)
    home.stop_gateway()
    home.start_gateway()


@pytest.mark.parametrize(
    "line",
    [
        f"Failed to persist gateway runtime status; later updates will retry: {NO_SPACE}",
        "Channel directory: failed to write: [Errno 122] Disk quota exceeded",
        "kanban notifier tick failed: database or disk is full",
        "Cron store /h/cron is unwritable ([Errno 30] Read-only file system); jobs are skipped",
        "Something new broke\nTraceback:\n" + '  File "x.py"\n' * 300 + f"OSError: {NO_SPACE}",
    ],
    ids=lambda line: line[:24],
)
def test_any_warning_can_tell_of_a_full_disk_and_silence_does_not_end_it(home, line):
    home.warn(line)
    assert home.kinds(48 * HOUR) == ["disk_full"]


def test_a_full_disk_is_one_incident_with_what_follows_and_ends_with_a_later_write(home):
    for _ in range(3):
        home.receive()
        home.warn(f"Session DB append_message failed: {NO_SPACE}")
        home.error(f"[Telegram] Error handling message: {NO_SPACE}", BASE)
        home.wait(MINUTE)
    home.chat()  # too soon to tell
    [disk] = [one for one in home.findings() if one.kind == "disk_full"]
    others = {(one.kind, one.cause_id) for one in home.findings() if one.id != disk.id}
    assert others == {("transcript_lost", disk.id), ("reply_undelivered", disk.id)}
    assert disk.resolved_ts is None
    home.wait(HOUR)
    home.chat()
    assert "disk_full resolved" in home.kinds()


def test_someone_else_s_disk_or_a_read_only_image_is_not_hermes_disk(home):
    home.chat(f"why do I get {NO_SPACE}?")
    with home.in_turn():
        result = '{"output": "ssh: cp: No space left on device", "exit_code": 1, "error": null}'
        home.error_line(home.wait(1), home.current, "terminal", 1, result)
        home.failed_call(f"HTTP 500: {NO_SPACE}; Too many open files")
    home.warn("Lazy install failed: [Errno 30] Read-only file system: '/opt/venv/lib'")
    assert home.kinds() == []


def block_loop(home, seconds):
    for so_far in range(10, seconds + 1, 10):
        line = f"Shard ID None heartbeat blocked for more than {so_far} seconds."
        home.warn(line, "discord.gateway", after=10)
    home.wait(10 * MINUTE)


@pytest.mark.parametrize(
    ("stalls", "expected"),
    [
        ([30], []),
        ([10, 10], []),
        ([10, 10, 10], ["gateway_degraded suspect"]),
        ([70, 70], ["gateway_degraded"]),
    ],
)
def test_an_event_loop_is_degraded_by_long_or_repeated_stalls(home, stalls, expected):
    for seconds in stalls:
        block_loop(home, seconds)
    assert home.kinds() == expected


@pytest.mark.parametrize("ticking", [True, False])
def test_a_gateway_whose_cron_thread_outlasts_its_heartbeat_is_frozen_not_dead(home, ticking):
    home.wait(1)
    home.heartbeat()
    home.write("cron/ticker_heartbeat", str(home.now + ticking * 9 * MINUTE))
    causes = {one.kind: one.cause_id for one in home.findings()}
    assert bool(causes.pop("gateway_degraded", None)) == ticking
    assert causes == {"gateway_down": None}


def test_stalls_end_after_a_quiet_hour_and_sleep_is_no_stall(home):
    home.warn("event loop stalled 28800.0s (GIL pressure suspected)")
    assert home.kinds() == []
    block_loop(home, 70)
    assert home.kinds(HOUR) == ["gateway_degraded resolved"]


@pytest.mark.parametrize(
    "line",
    [
        NO_FILES,
        "kanban notifier tick failed: can't start new thread",
        "kanban notifier tick failed: [Errno 12] Cannot allocate memory",
        "Hook failed\nTraceback (most recent call last):\nMemoryError",
        "kanban dispatch: system memory pressure is critical; spawning no new workers this tick",
        "Supervised task kanban_notifier died 5 times in rapid succession — giving up restarts",
    ],
    ids=lambda line: line[-24:],
)
def test_what_has_run_out_lasts_until_a_restart(home, line):
    for _ in range(3):
        home.warn(line, after=MINUTE)
    assert home.kinds() == ["gateway_degraded"]
    restart(home)
    assert home.kinds() == ["gateway_degraded resolved"]


@pytest.mark.parametrize(
    ("sizes", "expected"),
    [
        ([150, 300, 500, 900, 1500, 2500], ["gateway_degraded suspect"]),
        ([150, 160, 3500, 3510, 3520, 3530], []),  # it has loaded a speech model
        ([150, 200, 260, 330, 420, 500], []),
    ],
)
def test_memory_that_grows_step_by_step_is_a_leak(home, sizes, expected):
    for mib in sizes:
        line = f"memory trim: reason=messaging gateway housekeeping rss_kib=1->{mib * 1024}"
        home.info(line, logger="hermes_cli.mem_trim", after=5 * MINUTE)
    assert home.kinds() == expected


@pytest.mark.parametrize(
    ("gateway", "free", "short"), [(7000, 200, True), (200, 30, True), (200, 200, False)]
)
def test_the_heartbeat_shows_a_host_with_no_memory_left(gateway, free, short):
    memory = Memory(gateway=gateway * MIB, host_total=8000 * MIB, host_available=free * MIB)
    found = Engine().clock(10, heartbeat_ts=T0, memory=memory)
    assert [one.kind for one in found] == ["gateway_degraded"] * short


def test_unreadable_settings_last_until_a_start_with_no_warning(home):
    home.warn(ON_DEFAULTS)
    home.wait(HOUR)
    home.stop_gateway()
    home.warn(ON_DEFAULTS)
    home.start_gateway()
    [found] = home.findings()
    assert (found.kind, found.severity, found.resolved_ts) == ("config_ignored", "alert", None)
    assert found.evidence == ["the fault is near line 12"]
    restart(home)
    assert home.kinds() == ["config_ignored resolved"]


def test_an_edit_that_is_fixed_at_once_is_no_finding(home):
    home.warn(f"{BROKEN_FILE} running on the settings it loaded before the edit until it is fixed")
    assert home.kinds() == ["config_ignored suspect"]
    restart(home)
    assert home.kinds() == []


def test_at_a_terminal_the_next_process_shows_that_a_setting_is_fixed(tmp_path):
    home = Home(tmp_path / "home", database=False)
    home.warn("Invalid model.context_length in config.yaml: '256K' — must be a plain integer")
    for session, expected in (("a", ""), ("b", " resolved")):
        with home.in_turn(session=session, history=0):
            pass
        home.info(f"CLI cleanup calling memory shutdown for session {session} with 2 message(s)")
        assert home.kinds() == [f"config_ignored suspect{expected}"]
