-- The machines that may join the fleet.
CREATE TABLE machines (
    name TEXT PRIMARY KEY,
    password TEXT NOT NULL,
    standing TEXT NOT NULL CHECK (standing IN ('serving', 'draining', 'revoked')),
    accepted INTEGER NOT NULL -- whatever its speed
) STRICT;

-- The daemon's own secrets for NATS. They are here so that invitations still work after a restore.
CREATE TABLE fleet (
    id INTEGER PRIMARY KEY CHECK (id = 1),
    password TEXT NOT NULL,
    certificate TEXT NOT NULL,
    key TEXT NOT NULL
) STRICT;

-- The speed that a machine must have to judge for a contest.
CREATE TABLE reference_speeds (
    contest TEXT PRIMARY KEY REFERENCES contests ON DELETE CASCADE,
    speed REAL NOT NULL
) STRICT;

-- How a judgement came about.
CREATE TABLE provenance (
    submission INTEGER NOT NULL REFERENCES submissions ON DELETE CASCADE,
    run INTEGER NOT NULL,
    workers TEXT NOT NULL, -- the machines' names, each between commas
    ran INTEGER NOT NULL, -- tests
    reused INTEGER NOT NULL,
    kept BLOB NOT NULL, -- its results by key, as a worker encoded them
    UNIQUE (submission, run)
) STRICT;

-- Whether a rejudge runs every test again. Those from before had nothing to reuse.
ALTER TABLE rejudges ADD COLUMN fresh INTEGER NOT NULL DEFAULT 1;
