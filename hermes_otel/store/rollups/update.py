"""One change to the rollups: some sessions and their ledgers, and the entries to be added."""

import sqlite3
from collections import defaultdict
from collections.abc import Collection

from hermes_otel.model.timesplit import TimeSplit
from hermes_otel.store.rollups import blocks, ledgers, prices, sessions
from hermes_otel.store.rollups.blocks import Entry, Series
from hermes_otel.store.rollups.ledgers import ANY_MODEL, Ledger
from hermes_otel.store.rollups.sessions import Session

_ANSWERS = ("tokens", "unlogged")


class Update:
    def __init__(self, db: sqlite3.Connection, session_ids: Collection[str | None]) -> None:
        self.db = db
        self.sessions = sessions.load(db, session_ids)
        self.ledgers = defaultdict(Ledger, ledgers.load(db, session_ids))
        self.quotes = prices.load(db)
        self.splits: dict[str, TimeSplit] = {}  # by the turn's span id
        self.entries: defaultdict[Series, list[Entry]] = defaultdict(list)

    def charge(self, session: Session, series: Series, entry: Entry) -> None:
        """Add an entry of tokens or of cost. The session's totals follow."""
        self.entries[series].append(entry)
        self.ledgers[session.key].enter(series, entry)

    def save(self) -> None:
        for series, entries in self.entries.items():
            blocks.append(self.db, series, entries)
        used = {(one.name, one.detail) for one in self.entries if one.measure in _ANSWERS}
        totals = (total for ledger in self.ledgers.values() for total in ledger.totals)
        used |= {(total.model, total.provider) for total in totals if total.model != ANY_MODEL}
        prices.add_models(self.db, used - self.quotes.keys())
        for key, ledger in self.ledgers.items():
            ledger.write_totals(self.sessions[key], self.quotes)
        sessions.save(self.db, self.sessions.values())
        ledgers.save(self.db, self.ledgers)
