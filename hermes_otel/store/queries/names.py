"""The names that the store has seen. It reads only tables that every format has."""

import sqlite3

from hermes_otel.model import attributes as a

_NEWEST_SPANS = 100_000
# By what is named: the fields of a finding, and the attributes of a span, that hold such a name.
_PLACES = {
    "job": (("job_id", "job_name"), (a.JOB_ID, a.JOB_NAME)),
    "chat": (("chat",), (a.CHAT,)),
    "subject": (("subject",), (a.PLATFORM, a.MODEL, a.TOOL_NAME, a.TASK_ID)),
    "profile": (("profile",), (a.PROFILE,)),
    "instance": (("instance",), (a.INSTANCE,)),
}


def known_names(db: sqlite3.Connection, what: str) -> list[str]:
    fields, attributes = _PLACES[what]
    value = "SELECT DISTINCT json_extract(CAST(body AS TEXT), ?) FROM"
    newest = f"spans WHERE seq > (SELECT max(seq) FROM spans) - {_NEWEST_SPANS}"
    places = [("findings", f"$.{field}") for field in fields]
    for table in (newest, "open_spans"):
        places += [(table, f'$.attributes."{attribute}"') for attribute in attributes]
    found = (row for table, path in places for row in db.execute(f"{value} {table}", (path,)))
    return sorted({str(name) for (name,) in found if name})
