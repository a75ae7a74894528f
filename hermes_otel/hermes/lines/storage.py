"""Hermes' own storage."""

import re

from hermes_otel.hermes.lines.forms import line
from hermes_otel.model.events import LogEvent

_FAULTS = {
    "database locked": ("locked", "lock unavailable"),
    "disk full": ("full", "no space"),
    "database damaged": ("malformed", "not a database", "corrupt", "is damaged"),
    "not writable": ("readonly", "permission", "unable to open"),
    "disk error": ("disk i/o",),
    "database replaced": ("was replaced", "holds a deleted"),
}
_DAMAGE = re.compile(
    r"database disk image is malformed|malformed database schema|file is not a database"
    r"|fts5: corrupt|(?:session database file|session search index) is damaged"
)
_READERS = ("hermes_state", "gateway.session", "tools.session_search")


def fault_in(error: str) -> str:
    """What is wrong with `state.db`, in a few fixed words."""
    text = error.lower()
    return next(
        (fault for fault, signs in _FAULTS.items() if any(s in text for s in signs)), "other"
    )


def shows_damage(text: str) -> bool:
    return _DAMAGE.search(text) is not None


def is_about_state_db(event: LogEvent) -> bool:
    return event.logger.startswith(_READERS)


@line(
    r"Session DB (?:creation|append_message|transcript append) failed(?P<error>.*)",
    r"SQLite session store not available(?P<error>.*)",
    r"Session DB transcript pending queue full(?P<error>.*)",
    r"Failed to (?:save session log|initialize SessionDB)(?P<error>.*)",
    r"Incremental tool-call persistence failed(?P<error>.*)",
    r"Early turn-start session persistence failed(?P<error>.*)",
    r"Session DB refused further writes(?P<error>.*)",
    r"FATAL: (?P<error>(?:state\.db was replaced|session storage stopped writing).*)",
    r"finalize_turn: _persist_session failed(?P<error>.*)",
    r"state\.db (?P<error>write lock unavailable for .*)",
    r"Job '(?P<job>.*?)': (?P<error>SessionDB init did not return.*)",
)
class SaveFailed(LogEvent):
    error: str
    job: str = ""

    @property
    def for_good(self) -> bool:
        """The process goes on without a database, and will not try again."""
        return "store not available" in self.message


@line(r"Transcript read failed for session (?P<session>[^\s;]+); refusing")
class ReadFailed(LogEvent):
    """A message is refused, since its conversation cannot be read."""

    session: str


@line(r"Persisted transcript lagged live cached history for session (?P<session>\S+)")
class SaveLagged(LogEvent):
    session: str


@line(
    r"state\.db (?:schema is malformed|write failed with an FTS-corruption)",
    r"state\.db (?:FAILED integrity check|[^\n]{0,300}? (?:reported structural corruption|is structurally corrupt))",
)
class DatabaseDamaged(LogEvent):
    pass


@line(r"state\.db (?:FTS indexes rebuilt|schema repaired)")
class DatabaseRepaired(LogEvent):
    pass


@line(r"Cron store [^\n]*? is writable again")
class StoreWritable(LogEvent):
    pass


@line(
    r"Memory provider '[^']*' (?:sync_turn|initialize) failed: ?(?P<error>.*)",
    r"(?:Hindsight retain|Mem0 sync|OpenViking sync_turn|Honcho async write retry) failed(?P<error>.*)",
    r"Failed to sync messages to Honcho: ?(?P<error>.*)",
)
class MemorySyncFailed(LogEvent):
    """A memory plugin did not get a turn. A success is not logged."""

    error: str


@line(
    r"Memory provider plugin init failed",
    r"(?:⚠ )?Memory provider '[^']*' is (?:selected but reports unavailable|disabled via)",
)
class MemoryProviderMissing(LogEvent):
    """The configured plugin did not load, and the agent runs on with its built-in memory alone."""


@line(r"Memory provider '[^']*' activated")
class MemoryProviderLoaded(LogEvent):
    pass
