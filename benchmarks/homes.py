"""Homes of any size, made by repeating a recording under new ids and times."""

import hashlib
import os
import re
import shutil
import sqlite3
import tempfile
import time
from contextlib import closing
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from tests.support import recordings
from tests.support.growing import GrowingHome, Script, Write

BASIC = "0.19.0-basic"
CACHE = Path(tempfile.gettempdir()) / f"hermes-otel-bench-{os.getuid()}"
FRESH_S = 3600

_JOB_RUNS = "cron/executions.db"
# The other tables of Hermes 0.22, and the column that tells when a row got its last values.
_RECORDS = {
    "delivery_obligations": "updated_at",
    "session_model_usage": "last_seen",
    "executions": "finished_at",
}
_UNIQUE = ("message_uid", "obligation_id")
_TIMES = ("created_at", "updated_at", "first_seen", "last_seen", "last_activity_at")
_ISO_TIMES = ("claimed_at", "started_at", "finished_at", "scheduled_instant")
_TIME_IN_ID, _TIME_FORMAT = re.compile(r"\d{8}_\d{6}"), "%Y%m%d_%H%M%S"
_RENEWED_DIGITS = 12


class Template:
    """A recording that can be written again and again."""

    def __init__(self, name):
        self.is_recent, self.job_schema = name in recordings.RECENT, ""
        with tempfile.TemporaryDirectory() as folder:
            home = recordings.unpack(name, Path(folder)).home
            self.script = Script(home)
            if self.is_recent:
                self._add_records(home)
        rows = [write.value for write in self.script.writes if write.target == "messages"]
        self.messages, self.seconds = len(rows), self.script.seconds + 1
        self._ids = {row[key] for row in rows for key in ("session_id", "tool_call_id")} - {None}
        self._ids |= {w.value["id"] for w in self.script.writes if w.target == "sessions"}
        self._any_id = re.compile("|".join(map(re.escape, sorted(self._ids, reverse=True))))
        self._transactions = [
            [(write, self._holding_ids(write)) for write in transaction]
            for transaction in self.script.transactions()
        ]

    def copy(self, start, kept_ids=None):
        """Its transactions, the first of them at `start`. `kept_ids` are those not to be new."""
        shift = self._shift(start)
        ids = self.ids_at(start) | (kept_ids or {})

        def renew(text):
            return self._any_id.sub(lambda found: ids[found[0]], text)

        def moved(write, places):
            if write.target == "log":
                return Write(write.at + shift, "log", renew(write.value) if places else write.value)
            row = write.value | {column: renew(write.value[column]) for column in places}
            return Write(write.at + shift, write.target, _moved_row(write.target, row, shift))

        return [[moved(*entry) for entry in transaction] for transaction in self._transactions]

    def ids_at(self, start):
        return {old: _renamed(old, self._shift(start)) for old in self._ids}

    def new_home(self, path, **options):
        """From 0.20, most homes have a rollback journal."""
        home = GrowingHome(
            path, self.script, journal="DELETE" if self.is_recent else "WAL", **options
        )
        if self.job_schema:
            (path / _JOB_RUNS).parent.mkdir()
            with closing(sqlite3.connect(path / _JOB_RUNS)) as db:
                db.execute(self.job_schema)
            _attach_job_runs(home.db, path)
        return home

    def _shift(self, start):
        return round(start - self.script.writes[0].at, 3)

    def _add_records(self, home):
        with closing(sqlite3.connect(home / "state.db")) as db:
            db.row_factory = sqlite3.Row
            _attach_job_runs(db, home)
            (self.job_schema,) = db.execute(
                "SELECT sql FROM jobs.sqlite_master WHERE name = 'executions'"
            ).fetchone()
            writes = self.script.writes
            for table, column in _RECORDS.items():
                for row in map(dict, db.execute(f"SELECT * FROM {table}")):
                    at = _epoch(row[column]) if table == "executions" else row[column]
                    later = (n for n, write in enumerate(writes) if write.at > at)
                    writes.insert(next(later, len(writes)), Write(at, table, row))

    def _holding_ids(self, write):
        values = {"record": write.value} if write.target == "log" else write.value
        return [k for k, v in values.items() if isinstance(v, str) and self._any_id.search(v)]


template = cache(Template)


def _attach_job_runs(db, home):
    """So that they are written like the rows of any other table."""
    if (home / _JOB_RUNS).exists():
        db.execute("ATTACH ? AS jobs", (str(home / _JOB_RUNS),))
        db.execute("PRAGMA jobs.synchronous=OFF")


def _epoch(text):
    return datetime.fromisoformat(text).timestamp()


def _moved_row(table, row, shift):
    if table == "executions":
        times = {name: _epoch(row[name]) + shift for name in _ISO_TIMES if row[name]}
        row |= {name: datetime.fromtimestamp(ts, UTC).isoformat() for name, ts in times.items()}
        return row | {"id": _digest(row["id"], shift)[:32]}
    row = Write(0, table, row).shifted(shift).value
    row |= {name: row[name] + shift for name in _TIMES if row.get(name)}
    row |= {name: _digest(row[name], shift)[:32] for name in _UNIQUE if row.get(name)}
    return row | {"messages": {"id": None}, "sessions": {"title": None}}.get(table, {})


def _digest(old, shift):
    return hashlib.sha256(f"{shift} {old}".encode()).hexdigest()


def _renamed(old, shift):
    """A session's id holds the time at which it began, and most ids end in random digits."""

    def moved(found):
        began = datetime.fromisoformat(found[0].replace("_", "T") + "Z").timestamp()
        return datetime.fromtimestamp(began + shift, UTC).strftime(_TIME_FORMAT)

    new = _TIME_IN_ID.sub(moved, old)
    if _TIME_IN_ID.fullmatch(new[-15:]):
        return new
    width = 6 if _TIME_IN_ID.search(new) else min(_RENEWED_DIGITS, len(new))
    return new[:-width] + _digest(old, shift)[:width]


def original_of(call_id):
    """What all copies of a tool call have in common."""
    return call_id[:-_RENEWED_DIGITS]


class History(GrowingHome):
    """A home that was grown earlier, to be written to again."""

    def __init__(self, path):
        self.path, self.rotate_at, self.backups, self.zone = path, 5 << 20, 1000, UTC
        self.db = sqlite3.connect(path / "state.db")
        self.db.execute("PRAGMA synchronous=OFF")
        _attach_job_runs(self.db, path)


def write_at_once(home, writes):
    lines = [write for write in writes if write.target == "log"]
    for name in ("agent.log", "errors.log", "gateway.log"):
        if own := [line for line in lines if name in home.logs_for(line)]:
            home.append(name, b"".join(map(home.record, own)))
    home.write(*(write for write in writes if write.target != "log"))


def dense(path, messages):
    """Short messages without a pause, up to now. No log is ever deleted."""
    basic = template(BASIC)
    copies = -(-messages // basic.messages)
    start = time.time() - copies * basic.seconds
    with closing(basic.new_home(path)) as home:
        for number in range(copies):
            copy = basic.copy(start + number * basic.seconds)
            write_at_once(home, [write for group in copy for write in group])


def cached(messages, grow=dense):
    """A home that ended within the hour. It is kept in CACHE, and is not to be written to."""
    path = CACHE / f"{grow.__name__}-{messages}"
    if not path.exists() or time.time() - (path / "state.db").stat().st_mtime > FRESH_S:
        CACHE.mkdir(mode=0o700, exist_ok=True)
        shutil.rmtree(path, ignore_errors=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as folder:
            grow(Path(folder) / "home", messages)
            (Path(folder) / "home").rename(path)
    return path


def writable(home, path):
    """A copy of a cached home. Its rotated logs never change, so they are only linked."""

    def copy(source, target):
        (os.link if source[-1].isdigit() else shutil.copy2)(source, target)

    return History(shutil.copytree(home, path, copy_function=copy))
