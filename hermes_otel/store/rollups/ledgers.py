"""For each session: the tokens and cost counted here, beside the totals that Hermes keeps."""

import sqlite3
from collections.abc import Iterable
from typing import TypeAlias

import msgspec
from msgspec import Struct

from hermes_otel.model.usage import MAIN, UsageTotal
from hermes_otel.store.rollups.blocks import Entry, Series
from hermes_otel.store.rollups.prices import Quotes
from hermes_otel.store.rollups.sessions import Session, SessionKey
from hermes_otel.store.sql import as_json

Tokens: TypeAlias = tuple[int, int, int]  # input, cached, output
NO_TOKENS: Tokens = (0, 0, 0)
# In place of a model: the session's overall total, which is all that Hermes had before 0.19.
ANY_MODEL = "*"


class Account(Struct, array_like=True, gc=False):
    """The sum of a session's entries for one model and task. It outlives those entries."""

    model: str
    provider: str
    task: str
    tokens: Tokens = NO_TOKENS
    recorded_tokens: Tokens = NO_TOKENS  # those that `recorded_usd` is for
    recorded_usd: float | None = None


class Total(Struct, array_like=True, gc=False):
    """The latest `UsageTotal` for one model and task."""

    key: str
    model: str = ANY_MODEL
    task: str = MAIN
    provider: str = ""
    calls: int = 0
    tokens: Tokens = NO_TOKENS
    usd: float | None = None
    first_ts: float = 0.0
    last_ts: float = 0.0
    settled_calls: int = 0
    settled_tokens: Tokens = NO_TOKENS
    settled_usd: float = 0.0


class Ledger(Struct, array_like=True, gc=False):
    accounts: list[Account] = []
    totals: list[Total] = []
    settled_ts: dict[str, float] = {}  # by task: calls up to this time have had their share
    root_id: str | None = None
    due: bool = False  # whether there is something to settle

    def enter(self, series: Series, entry: Entry) -> None:
        key = (series.name, series.detail, series.task)
        for account in self.accounts:
            if (account.model, account.provider, account.task) == key:
                break
        else:
            self.accounts.append(account := Account(*key))
        if series.measure == "tokens":
            account.tokens = _plus(account.tokens, entry)
        else:
            account.recorded_tokens = _plus(account.recorded_tokens, entry)
            account.recorded_usd = (account.recorded_usd or 0) + entry[-1]

    def total(self, key: str) -> Total:
        for total in self.totals:
            if total.key == key:
                return total
        self.totals.append(Total(key))
        return self.totals[-1]

    def note(self, usage: UsageTotal) -> None:
        total = self.total(usage.key)
        total.model, total.task = usage.model, usage.task
        total.provider, total.calls, total.usd = usage.provider, usage.calls, usage.cost_usd
        total.tokens = usage.input_tokens, usage.cached_tokens, usage.output_tokens
        total.first_ts, total.last_ts = usage.first_ts, usage.ts
        self.root_id, self.due = usage.root_id, True

    def write_totals(self, session: Session, quotes: Quotes) -> None:
        session.input_tokens = sum(account.tokens[0] for account in self.accounts)
        session.output_tokens = sum(account.tokens[2] for account in self.accounts)
        costs = [one.recorded_usd for one in self.accounts if one.recorded_usd is not None]
        for account in self.accounts:
            if quote := quotes.get((account.model, account.provider)):
                cost = quote.price.cost
                costs.append(cost(*account.tokens) - cost(*account.recorded_tokens))
        session.cost_usd = round(sum(costs), 9) if costs else None


_decode = msgspec.json.Decoder(Ledger).decode


def load(db: sqlite3.Connection, ids: Iterable[str | None]) -> dict[SessionKey, Ledger]:
    query = """
        SELECT session_id, instance, profile, body FROM ledgers
        WHERE session_id IN (SELECT value FROM json_each(?))
    """
    rows = db.execute(query, (as_json(list(ids)),))
    return {row[:3]: _decode(row[3]) for row in rows}


def save(db: sqlite3.Connection, ledgers: dict[SessionKey, Ledger]) -> None:
    encode = msgspec.json.encode
    rows = ((*key, one.root_id, one.due, encode(one)) for key, one in ledgers.items() if key[0])
    db.executemany("REPLACE INTO ledgers VALUES (?, ?, ?, ?, ?, ?)", rows)


def _plus(tokens: Tokens, entry: Entry) -> Tokens:
    return tokens[0] + int(entry[4]), tokens[1] + int(entry[5]), tokens[2] + int(entry[6])
