"""The prices in force. Entries hold only tokens, so a new price applies to all of history."""

import sqlite3
from collections.abc import Iterable
from typing import TypeAlias

import msgspec

from hermes_otel.model.prices import Prices, Quote

Quotes: TypeAlias = dict[tuple[str, str], Quote | None]  # by model and provider

_decode = msgspec.json.Decoder(Quote).decode


def load(db: sqlite3.Connection) -> Quotes:
    rows = db.execute("SELECT model, provider, quote FROM prices")
    return {(model, provider): quote and _decode(quote) for model, provider, quote in rows}


def add_models(db: sqlite3.Connection, models: Iterable[tuple[str, str]]) -> None:
    db.executemany("INSERT OR IGNORE INTO prices VALUES (?, ?, NULL)", models)


def update(db: sqlite3.Connection, prices: Prices) -> set[str]:
    """Returns the models whose price has changed."""
    changed = set()
    for (model, provider), stored in load(db).items():
        if (quote := prices.quote(model, provider)) != stored:
            row = (model, provider, quote and msgspec.json.encode(quote))
            db.execute("REPLACE INTO prices VALUES (?, ?, ?)", row)
            changed.add(model)
    return changed
