-- The rollups start over, and are filled again from the stored spans: see rollups/upgrade.py.
DROP TABLE blocks;
DELETE FROM trace_parts;
-- A session's totals outlive its oldest spans, so they are kept until then.
CREATE TABLE old_sessions AS SELECT * FROM sessions;
DROP TABLE sessions;

-- A few numbers from each span, packed a few hundred spans to a row. See rollups/blocks.py.
CREATE TABLE blocks (
    id INTEGER PRIMARY KEY,
    measure TEXT NOT NULL,
    instance TEXT NOT NULL,
    profile TEXT NOT NULL,
    name TEXT NOT NULL,
    detail TEXT NOT NULL,
    version TEXT NOT NULL,
    job TEXT NOT NULL,
    platform TEXT NOT NULL,
    task TEXT NOT NULL,
    first_ts REAL NOT NULL,
    last_ts REAL NOT NULL,
    first_seq INTEGER NOT NULL,
    sums BLOB NOT NULL,
    entries BLOB NOT NULL
);
CREATE INDEX blocks_by_series ON blocks (
    measure, instance, profile, name, detail, version, job, platform, task, id, first_ts, last_ts
);

-- The columns are the fields of rollups.sessions.Session. Rows lie in order of last activity.
CREATE TABLE sessions (
    id TEXT NOT NULL,
    instance TEXT NOT NULL,
    profile TEXT NOT NULL,
    start_ts REAL NOT NULL,
    end_ts REAL NOT NULL,
    last_seq INTEGER NOT NULL,
    first_turn_seq INTEGER,
    first_turn_ts REAL NOT NULL,
    last_call_ts REAL NOT NULL,
    parent_id TEXT,
    platform TEXT NOT NULL,
    job TEXT NOT NULL,
    chat TEXT NOT NULL,
    model TEXT NOT NULL,
    version TEXT NOT NULL,
    tools TEXT NOT NULL,
    turns INTEGER NOT NULL,
    tool_calls INTEGER NOT NULL,
    errors INTEGER NOT NULL,
    input_tokens INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL,
    cost_usd REAL,
    PRIMARY KEY (end_ts, id, instance, profile),
    UNIQUE (id, instance, profile)
) WITHOUT ROWID;

-- For each session, the tokens counted here beside Hermes' own totals. See rollups/ledgers.py.
CREATE TABLE ledgers (
    session_id TEXT NOT NULL,
    instance TEXT NOT NULL,
    profile TEXT NOT NULL,
    root_id TEXT,
    due INTEGER NOT NULL,
    body BLOB NOT NULL,
    PRIMARY KEY (session_id, instance, profile)
) WITHOUT ROWID;
CREATE INDEX due_ledgers ON ledgers (session_id) WHERE due;
CREATE INDEX ledgers_by_root ON ledgers (root_id) WHERE root_id IS NOT NULL;

-- Today's price of each model that was used, as JSON, or NULL. It applies to all of history.
CREATE TABLE prices (
    model TEXT NOT NULL,
    provider TEXT NOT NULL,
    quote BLOB,
    PRIMARY KEY (model, provider)
) WITHOUT ROWID;

-- The calls of each turn whose own span is not stored yet. See rollups/entries.py.
CREATE TABLE turn_steps (turn_id TEXT PRIMARY KEY, last_seq INTEGER NOT NULL, steps BLOB NOT NULL);
