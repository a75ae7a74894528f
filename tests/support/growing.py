"""Write a recording into a new home the way that Hermes did: a record or a row at a time."""

import re
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime

RECORD_START = re.compile(r"^(?=\d{4}-\d\d-\d\d \d\d:\d\d:\d\d,\d{3} )", re.MULTILINE)
STAMP_WIDTH = 23
OVERTAKEN_S = 0.1
TIME_COLUMNS = ("timestamp", "started_at", "ended_at")


@dataclass(frozen=True)
class Write:
    at: float
    target: str  # "log", "sessions" or "messages"
    value: object  # a record without its stamp, or a row as a dict

    def shifted(self, seconds):
        value = self.value
        if self.target != "log":
            value = {k: v + seconds if v and k in TIME_COLUMNS else v for k, v in value.items()}
        return Write(self.at + seconds, self.target, value)


class Script:
    """What was written to a home whose logs are stamped in UTC, in order."""

    def __init__(self, home):
        logs = sorted(home.glob("logs/agent.log*"), reverse=True)
        records = RECORD_START.split("".join(path.read_text() for path in logs))
        writes = [(epoch(r[:STAMP_WIDTH]), "log", r[STAMP_WIDTH:]) for r in records if r]
        with closing(sqlite3.connect(f"file:{home}/state.db?immutable=1", uri=True)) as db:
            db.row_factory = sqlite3.Row
            self.version = db.execute("SELECT version FROM schema_version").fetchone()[0]
            self.schema = [
                sql
                for name, sql in db.execute("SELECT name, sql FROM sqlite_master WHERE sql NOTNULL")
                if "fts" not in name and not name.startswith("sqlite")
            ]
            sessions = [dict(row) for row in db.execute("SELECT * FROM sessions")]
            messages = [dict(row) for row in db.execute("SELECT * FROM messages ORDER BY id")]
        rows = [(row["started_at"], "sessions", row) for row in sessions]
        rows += [
            (at, "messages", row) for at, row in zip(_saved_at(messages), messages, strict=True)
        ]
        self.writes = [Write(at, *rest) for at, *rest in _merged(writes, rows)]

    def transactions(self):
        """The writes, with the rows that Hermes inserts at once kept together."""
        groups = []
        for write in self.writes:
            last = groups[-1][-1] if groups else None
            if last and last.target == write.target == "messages" and write.at - last.at < 2e-5:
                groups[-1].append(write)
            else:
                groups.append([write])
        return groups

    @property
    def seconds(self):
        return self.writes[-1].at - self.writes[0].at

    def starting_at(self, start):
        # Whole milliseconds, so that stamps and rows keep their distance.
        shift = round(start - self.writes[0].at, 3)
        return [write.shifted(shift) for write in self.writes]


def _saved_at(messages):
    """Ids give the order. A gateway's prompt and a copy are stamped before they were saved."""
    newest, times, seen = 0, [], set()
    for row, following in zip(messages, [*messages[1:], None], strict=True):
        stamp = row["timestamp"]
        # A reply is stamped a moment before the steer that is saved ahead of it.
        is_old = stamp in seen or stamp < newest - OVERTAKEN_S
        seen.add(stamp)
        if is_old and following is not None:  # a copy: saved with the next new one
            later = (m["timestamp"] for m in messages if m["id"] > row["id"])
            stamp = next((ts for ts in later if ts > newest), newest)
            times.append(stamp if row["role"] != "user" or row["timestamp"] % 1 else newest)
        else:
            times.append(newest := max(newest, stamp))
    return [max(times[: index + 1]) for index in range(len(times))]


def _merged(records, rows):
    """By time, but with the log in its own order."""
    newest, ordered = 0, []
    for at, target, value in records:
        newest = max(newest, at)
        ordered.append((newest, (at, target, value)))
    ordered += [(row[0], row) for row in rows]
    return [write for _, write in sorted(ordered, key=lambda entry: entry[0])]


class GrowingHome:
    """A database, and logs that rotate by renaming."""

    def __init__(self, path, script, rotate_at=5 << 20, backups=1000, zone=UTC, journal="WAL"):
        self.path, self.rotate_at, self.backups, self.zone = path, rotate_at, backups, zone
        (path / "logs").mkdir(parents=True)
        self.db = sqlite3.connect(path / "state.db", check_same_thread=False)
        self.db.executescript(
            f"PRAGMA journal_mode={journal}; PRAGMA synchronous=OFF;" + ";".join(script.schema)
        )
        self.db.execute("INSERT INTO schema_version VALUES (?)", (script.version,))
        self.db.commit()

    def write(self, *writes):
        for write in writes:
            if write.target == "log":
                for name in self.logs_for(write):
                    self.append(name, self.record(write))
            else:
                columns, marks = ",".join(write.value), ",".join("?" * len(write.value))
                sql = f"INSERT INTO {write.target} ({columns}) VALUES ({marks})"
                self.db.execute(sql, [*write.value.values()])
        self.db.commit()

    def record(self, write):
        return (stamp(write.at, self.zone) + write.value).encode()

    def logs_for(self, write):
        names = ["agent.log"] + ([] if write.value.startswith(" INFO") else ["errors.log"])
        return names + (["gateway.log"] if re.match(r" \w+ gateway\.", write.value) else [])

    def append(self, name, data, *, may_rotate=True):
        log = self.path / "logs" / name
        if may_rotate and log.exists() and log.stat().st_size + len(data) > self.rotate_at:
            self.rotate(name)
        with log.open("ab") as file:
            file.write(data)

    def rotate(self, name="agent.log"):
        log = self.path / "logs" / name
        for number in range(min(self.backups - 1, len(list(log.parent.glob(f"{name}.*")))), -1, -1):
            source = log.with_name(f"{name}.{number}") if number else log
            source.replace(log.with_name(f"{name}.{number + 1}"))

    def close(self):
        self.db.close()


def epoch(text):
    return datetime.fromisoformat(text.replace(",", ".")).replace(tzinfo=UTC).timestamp()


def stamp(at, zone=UTC):
    moment = datetime.fromtimestamp(at + 0.0001, zone)  # not a hair under its millisecond
    return moment.isoformat(" ", "milliseconds")[:STAMP_WIDTH].replace(".", ",")
