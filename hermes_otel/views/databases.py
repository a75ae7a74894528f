"""The few things that the terminal asks of Hermes' database itself, because no span says them."""

from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from typing import TypeVar

from hermes_otel.hermes.layout import Layout
from hermes_otel.hermes.state_db import HermesDb
from hermes_otel.sources.access import DatabaseAccess
from hermes_otel.sources.database import Database, DatabaseError

_Answer = TypeVar("_Answer")


class Databases:
    """A database that is absent, turned off or unreadable gives no answer."""

    def __init__(self, layouts: Callable[[], list[Layout]], access: DatabaseAccess) -> None:
        self._layouts, self._access = layouts, access

    def schema_version(self, profile: str) -> int | None:
        return next(self._ask(profile, HermesDb.schema_version), None)

    def saves_promptly(self, profile: str) -> bool | None:
        return next(self._ask(profile, HermesDb.saves_promptly), None)

    def ancestors(self, profile: str, session_id: str) -> list[str]:
        answers = self._ask(profile, lambda db: db.ancestors(session_id))
        return [ancestor for answer in answers for ancestor in answer]

    def _ask(self, profile: str, question: Callable[[HermesDb], _Answer]) -> Iterator[_Answer]:
        answers = []
        for layout in self._layouts() if self._access != "off" else ():
            if layout.profile == profile and layout.database is not None:
                database = Database(layout.database, self._access)
                with closing(database), suppress(DatabaseError):
                    if database.exists():
                        answers.append(question(HermesDb(database, str(layout.database))))
        return iter(answers)
