"""A long history: the first start on it while Hermes works, and questions about its last day."""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import takewhile

from benchmarks import homes
from benchmarks import realistic as realistic_home
from benchmarks.following import CAUGHT_UP, SETTLE_S, Replay, describe, endless, sidecar_on
from benchmarks.measuring import (
    MIB,
    Row,
    TimingReceiver,
    children_cpu_s,
    children_peak_mib,
    cost,
    cpu_s,
    memory_mib,
    require,
)
from hermes_otel.store.store import DATABASE
from tests.support.command import COMMAND, eventually
from tests.web.served import fetch

DENSE_MESSAGES, REALISTIC_MESSAGES = 760_000, 50_000
DAY_S, POLL_S = 86_400, 0.25


def dense(folder, messages=DENSE_MESSAGES):
    yield from _measure(folder, "Dense", homes.cached(messages), homes.BASIC)


def realistic(folder, messages=REALISTIC_MESSAGES):
    home = homes.cached(messages, realistic_home.realistic)
    yield from _measure(folder, "Realistic", home, realistic_home.RECORDING)


def _measure(folder, name, path, recording):
    for row in (*_first_start(folder, path, recording), *_questions(folder, path)):
        yield row._replace(measure=f"{name}: {row.measure}")


def _first_start(folder, path, recording):
    replay, home = Replay(), homes.writable(path, folder / "home")
    (messages,) = home.db.execute("SELECT count(*) FROM messages").fetchone()
    last_day = _last_day(home.db)
    with closing(home), TimingReceiver() as receiver, ThreadPoolExecutor(1) as pool:
        start = time.time()
        with sidecar_on(home.path, folder, receiver) as sidecar:

            def reading(_=None):
                return CAUGHT_UP not in sidecar.stderr and sidecar.process.poll() is None

            viewing = pool.submit(_view, sidecar, *last_day, reading)
            replay.play(takewhile(reading, endless(home, start + 1, recording)))
            spent = cpu_s(sidecar.process.pid) + children_cpu_s(sidecar.process.pid)
            shown_at, finished_at, answers_ms, reader = viewing.result()
            time.sleep(SETTLE_S)
            peak = memory_mib(sidecar.process.pid, "VmHWM")
            spans = int(sidecar.stderr.partition(" new spans")[0].split()[-1].replace(",", ""))
        require(spans > messages * 0.9, f"only {spans} spans were stored")
        require(shown_at, "the last day never was whole on the page")
        stored = (folder / "state" / DATABASE).stat().st_size
        restarted = time.time()
        with sidecar_on(home.path, folder, receiver) as sidecar:
            eventually(lambda: CAUGHT_UP in sidecar.stderr)
            restart = time.time() - restarted
    day, whole = shown_at - start, finished_at - start
    yield Row("first start, until the last day is on the page", f"{day:.1f} s", day <= 15)
    yield Row(
        "the whole history",
        f"{whole:.0f} s, with {spent:.0f} s of CPU; "
        f"at most {peak:.0f} MiB, and {reader:.0f} in its readers",
        whole <= 150 and max(peak, reader) <= 150,
    )
    if lags := replay.lags(receiver):
        yield Row("tool spans of live turns meanwhile", describe(lags), max(lags) <= 2)
    yield Row(
        "an API request meanwhile",
        f"median {statistics.median(answers_ms):.0f} ms, slowest {max(answers_ms):.0f} ms",
    )
    yield Row("restart, until following", f"{restart:.1f} s", restart <= 2)
    yield Row("disk for a million spans", f"{stored / spans * 1e6 / MIB:.0f} MiB")


def _last_day(db):
    """Its bounds, and its tool calls less any that lie just at the first of them."""
    since, until = time.time() - DAY_S, time.time()
    sql = "SELECT count(*) FROM messages WHERE role = 'tool' AND timestamp > ?"
    return since, until, db.execute(sql, (since + 10,)).fetchone()[0]


def _view(sidecar, since, until, calls, reading):
    """Asks as an open page does.

    Gives when it had the day, when all was read, each wait, and the peak of the history's readers.
    """
    url, shown_at, answers_ms, reader_mib = sidecar.url, None, [], 0
    while True:
        asked, more = time.time(), reading()
        tools = fetch(url, f"/api/v1/tools?since={since}&until={until}").json["tools"]
        answers_ms.append((time.time() - asked) * 1000)
        if not shown_at and sum(tool["calls"] for tool in tools) >= calls:
            shown_at = time.time()
        reader_mib = max(reader_mib, children_peak_mib(sidecar.process.pid))
        if not more:
            return shown_at, asked, answers_ms, reader_mib
        time.sleep(1 if shown_at else POLL_S)


def _questions(folder, path):
    no_sidecar = {"HERMES_SIDECAR_STATE_DIR": str(folder / "unused")}
    for words in (("findings", "--since", "1d"), ("status",)):
        # Both exit 1 when something is wrong with Hermes, and these homes have no live gateway.
        took = cost(*COMMAND, *words, path, env=no_sidecar, statuses=(0, 1)).wall_s
        yield Row(f"`{' '.join(words)}`", f"{took:.1f} s", took <= 5)
