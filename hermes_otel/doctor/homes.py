"""Each home and profile: what is there, and whether it can be read."""

import os
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from msgspec.structs import replace

from hermes_otel.detect.rules.source_blind import UPGRADE
from hermes_otel.doctor.check import Section, SetupCheck
from hermes_otel.doctor.languages import check_languages
from hermes_otel.doctor.logs import check_logs, check_zone
from hermes_otel.doctor.present import Present, check_agreement, check_gateway, read_present
from hermes_otel.doctor.tail import read_tail
from hermes_otel.feed.status import StatusReader
from hermes_otel.hermes.column_values import changed_columns
from hermes_otel.hermes.layout import Layout, has_data, home_layouts
from hermes_otel.hermes.releases import NEWEST_TESTED_SCHEMA, OLDEST_TESTED_SCHEMA, hermes_release
from hermes_otel.hermes.state_db import HermesDb
from hermes_otel.hermes.tables.table import MissingColumnsError
from hermes_otel.model.errors import AS_OWNER, InputError
from hermes_otel.pipeline.config import PipelineConfig
from hermes_otel.pipeline.inputs import FIND_HOME, NoDataError, check_home
from hermes_otel.redact.credentials import FILES as CREDENTIAL_FILES
from hermes_otel.sources.access import DatabaseAccess
from hermes_otel.sources.database import Database, DatabaseBusyError, DatabaseError
from hermes_otel.sources.errors import unreadable

_BUSY_TRIES, _BUSY_PAUSE_S = 5, 0.2
_FIND_HOME = f"{FIND_HOME} To look around without Hermes, run 'hermes-otel demo'."
_AS_HERMES = f"{AS_OWNER}."


def examine_home(root: Path, config: PipelineConfig) -> Iterator[Section]:
    try:
        check_home(root)
    except NoDataError as error:
        missing = replace(SetupCheck.failed("home", error), remedy=_FIND_HOME)
        yield Section(f"Home {root}", [missing])
        return
    except InputError as error:
        yield Section(f"Home {root}", [SetupCheck.failed("home", error)])
        return
    for layout in home_layouts(root):
        subject = f"Home {root}" if layout.home == root else f"Profile {layout.profile} of {root}"
        yield Section(subject, list(_profile(layout, config)))


def examine_part(path: Path, layout: Layout, config: PipelineConfig) -> Section:
    """A logs folder, a log, a database or transcripts, given without the rest of a home."""
    found = SetupCheck("transcripts", "ok", "readable; they hold no durations")
    return Section(str(path), _sources(layout, config) or [found])


def _profile(layout: Layout, config: PipelineConfig) -> Iterator[SetupCheck]:
    assert layout.home
    try:
        os.scandir(layout.home).close()
        used = has_data(layout)
    except OSError as error:
        yield SetupCheck.failed("permissions", unreadable(layout.home, error))
        return
    if not used:
        yield SetupCheck("home", "ok", "not used so far; it is read as soon as it is")
        return
    yield _permissions(layout.home)
    yield from _sources(layout, config)


def _sources(layout: Layout, config: PipelineConfig) -> list[SetupCheck]:
    access, checks = config.settings.database, []
    present = read_present(layout, config) if layout.logs else Present([], None)
    blindness = present.blindness
    with closing(Database(layout.database or Path(), access)) as database:
        db, usable = HermesDb(database, str(database.path)), False
        if layout.database:
            readable, schema = _database(database, db, access)
            usable = readable.status == "ok" and access != "off"
            checks += [readable, _version(schema), *(check_languages(db) if usable else ())]
        tail = read_tail(layout.logs) if layout.logs else None
        if tail and (layout.home or tail.files):
            changed = (one for one in blindness if one.next_step.startswith(UPGRADE))
            changes = [line for one in changed for line in one.evidence if "column" not in line]
            checks += check_logs(tail, layout.home, changes)
            if tail.events:
                checks.append(check_zone(tail, config.feed.zone, db if usable else None))
    # A fault that one of those checks has named is not told twice.
    if layout.home and not any(check.status == "fail" for check in checks):
        checks.append(
            check_agreement(
                [one for one in blindness if one.layer != "environment" or one.severity == "alert"]
            )
        )
    return checks + (check_gateway(present) if layout.home else [])


def _permissions(home: Path) -> SetupCheck:
    """The files beside the logs and the database, whose own checks say if they are closed."""

    def closed(*names: str) -> list[str]:
        paths = ((name, home / name) for name in names)
        return [name for name, p in paths if os.access(p, os.F_OK) and not os.access(p, os.R_OK)]

    if names := closed("profiles", "sessions", "cron"):
        return SetupCheck("permissions", "fail", f"cannot read {', '.join(names)}", _AS_HERMES)
    if names := closed(*CREDENTIAL_FILES):
        found = f"cannot read {', '.join(names)}, so keys in there are masked only by their shape"
        return SetupCheck("permissions", "warn", found, _AS_HERMES)
    if broken := StatusReader(home).read().unreadable:
        found = f"cannot read {', '.join(broken)}, so some outages would go unseen"
        return SetupCheck(
            "permissions", "warn", found, f"{_AS_HERMES} Check that it is valid JSON."
        )
    return SetupCheck("permissions", "ok", f"readable by user {os.geteuid()}")


def _database(
    database: Database, db: HermesDb, access: DatabaseAccess
) -> tuple[SetupCheck, int | None]:
    """With the version of its schema."""
    if access == "off":
        return SetupCheck(
            "database", "ok", "not read, as asked: spans come from the logs alone"
        ), None
    if not database.exists():
        found = "there is no state.db, so spans lack call ids and no claim can be checked"
        remedy = "Mount the whole home. To read the logs alone on purpose, give --database off."
        return SetupCheck("database", "warn", found, remedy), None
    tries_left = _BUSY_TRIES
    while True:
        try:
            db.check()
            if changed := db.missing_columns or changed_columns(db):
                raise MissingColumnsError(database.path, changed)
            rows, schema = db.last_id(), db.schema_version()
            db.records_between(rows - 1, rows, 1)
            found = f"{rows:,} messages so far, read in place, read-only"
            return SetupCheck("database", "ok", found), schema
        except DatabaseError as error:
            tries_left -= 1
            if not (tries_left and isinstance(error, DatabaseBusyError)):
                return SetupCheck.failed("database", error), None
            time.sleep(_BUSY_PAUSE_S)


def _version(schema: int | None) -> SetupCheck:
    found = hermes_release(schema)
    if schema is not None and schema > NEWEST_TESTED_SCHEMA:
        remedy = "It is read all the same. If spans go missing, upgrade hermes-otel-sidecar."
        return SetupCheck("Hermes", "warn", f"{found}, newer than any tested", remedy)
    if schema is not None and schema < OLDEST_TESTED_SCHEMA:
        return SetupCheck("Hermes", "warn", f"{found}, older than any tested", "Upgrade Hermes.")
    return SetupCheck("Hermes", "ok", found)
