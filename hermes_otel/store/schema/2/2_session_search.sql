-- What sessions and turns are found by. These tables are kept by rollups/session_search.py.

-- When each session was at work. `duration_ms` is null for a turn that is untimed.
CREATE TABLE session_turns (
    session_id TEXT NOT NULL,
    seq INTEGER NOT NULL,
    start_ts REAL NOT NULL,
    end_ts REAL NOT NULL,
    duration_ms INTEGER,
    PRIMARY KEY (session_id, seq)
) WITHOUT ROWID;

-- Each model that a session has used, and each further id that compression has given it.
CREATE TABLE session_terms (
    session_id TEXT NOT NULL,
    term TEXT NOT NULL,
    PRIMARY KEY (session_id, term)
) WITHOUT ROWID;

-- A subagent leads a trace of its own until its delegating call is known. This forwards links to it.
CREATE TABLE subagent_turns (
    span_id TEXT PRIMARY KEY,
    trace_id TEXT NOT NULL,
    seq INTEGER NOT NULL
) WITHOUT ROWID;
