-- Each finding's place in an incident. The findings of format 1 are given theirs at the next start.
CREATE TABLE incident_members (
    finding_id TEXT PRIMARY KEY,
    incident_id TEXT NOT NULL,
    cause_id TEXT,
    is_cause INTEGER NOT NULL,
    ts REAL NOT NULL,
    -- The success that clears an event, as `successes.name` has it.
    awaits TEXT,
    cleared_ts REAL
) WITHOUT ROWID;
CREATE INDEX members_by_incident ON incident_members (incident_id, ts);
CREATE INDEX members_without_their_cause ON incident_members (cause_id) WHERE is_cause;
CREATE INDEX members_awaiting ON incident_members (awaits, ts) WHERE awaits IS NOT NULL;

-- Derived from the members. What people have said of an incident is in verdicts.json.
CREATE TABLE incidents (
    id TEXT PRIMARY KEY,
    instance TEXT NOT NULL,
    profile TEXT NOT NULL,
    first_ts REAL NOT NULL,
    -- The last finding or the resolution, whichever is later. NULL while a condition lasts.
    end_ts REAL,
    body BLOB NOT NULL
);

-- The last success in each minute of a job, model, chat or task. They are kept because history is
-- not read in order, so a failure can be stored after the success that followed it.
CREATE TABLE successes (
    name TEXT NOT NULL,
    minute INTEGER NOT NULL,
    start_ts REAL NOT NULL,
    end_ts REAL NOT NULL,
    PRIMARY KEY (name, minute)
) WITHOUT ROWID;
