"""Hermes' own storage."""

from hermes_otel.hermes.lines.forms import line
from hermes_otel.model.events import LogEvent


@line(
    r"Session DB (?:creation|append_message|transcript append) failed(?P<error>.*)",
    r"SQLite session store not available(?P<error>.*)",
    r"Session DB transcript pending queue full(?P<error>.*)",
    r"Failed to (?:save session log|initialize SessionDB)(?P<error>.*)",
    r"Incremental tool-call persistence failed(?P<error>.*)",
    r"Early turn-start session persistence failed(?P<error>.*)",
    r"finalize_turn: _persist_session failed(?P<error>.*)",
    r"state\.db (?P<error>write lock unavailable for .*)",
    r"Job '(?P<job>.*?)': (?P<error>SessionDB init did not return.*)",
)
class SaveFailed(LogEvent):
    error: str
    job: str = ""


@line(r"Persisted transcript lagged live cached history for session (?P<session>\S+)")
class SaveLagged(LogEvent):
    session: str


@line(
    r"state\.db (?:schema is malformed|write failed with an FTS-corruption)",
    r"state\.db (?:FAILED integrity check|[^\n]{0,300}? reported structural corruption)",
)
class DatabaseDamaged(LogEvent):
    pass


@line(r"state\.db (?:FTS indexes rebuilt|schema repaired)")
class DatabaseRepaired(LogEvent):
    pass
