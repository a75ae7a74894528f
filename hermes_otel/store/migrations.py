"""The schema's version. The scripts in `schema/N/` bring a store from version N-1 to N."""

import sqlite3
from pathlib import Path

from hermes_otel.store.rollups.upgrade import refill

SCHEMA = Path(__file__).with_name("schema")


def newest_version() -> int:
    return max(int(folder.name) for folder in SCHEMA.iterdir() if folder.name.isdigit())


def version_of(db: sqlite3.Connection) -> int:
    version: int = db.execute("PRAGMA user_version").fetchone()[0]
    return version


def migrate(db: sqlite3.Connection) -> None:
    """Each step is one transaction, so a crash leaves the store at one version or the next."""
    for version in range(version_of(db) + 1, newest_version() + 1):
        paths = sorted((SCHEMA / str(version)).glob("*.sql"))
        scripts = "\n".join(path.read_text(encoding="utf-8") for path in paths)
        try:
            db.executescript(f"BEGIN;\n{scripts}\nPRAGMA user_version = {version}; COMMIT;")
        finally:
            if db.in_transaction:
                db.execute("ROLLBACK")
    refill(db)  # last, since the code that fills the rollups knows only the newest schema
