CREATE TABLE accounts (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE COLLATE NOCASE,
    role TEXT NOT NULL CHECK (role IN ('contestant', 'jury', 'admin')),
    uid INTEGER UNIQUE -- the Unix user who is this account on the socket
) STRICT;

CREATE TABLE admin_log (
    id INTEGER PRIMARY KEY,
    created_ms INTEGER NOT NULL,
    actor TEXT NOT NULL,
    action TEXT NOT NULL,
    detail TEXT NOT NULL,
    contest TEXT
) STRICT;

-- A snapshot of a package. It never changes.
CREATE TABLE versions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    problem TEXT NOT NULL,
    number INTEGER NOT NULL,
    digest TEXT NOT NULL,
    title TEXT NOT NULL,
    time_limit_ms INTEGER NOT NULL,
    memory_limit_mib INTEGER NOT NULL,
    created_ms INTEGER NOT NULL,
    body BLOB NOT NULL, -- the Problem, each file's path replaced by its content hash
    UNIQUE (problem, number)
) STRICT;

CREATE TABLE version_files (
    version INTEGER NOT NULL REFERENCES versions ON DELETE CASCADE,
    hash TEXT NOT NULL,
    PRIMARY KEY (version, hash)
) STRICT, WITHOUT ROWID;

CREATE TABLE problems (
    slug TEXT PRIMARY KEY,
    version INTEGER NOT NULL UNIQUE REFERENCES versions
) STRICT;

-- What each package of the problems folder looked like when it was last read.
CREATE TABLE folders (
    path BLOB PRIMARY KEY,
    slug TEXT UNIQUE,
    stamp TEXT NOT NULL,
    note TEXT -- why it is not what is served
) STRICT;

CREATE TABLE rejudges (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    state TEXT NOT NULL CHECK (state IN ('open', 'applied', 'cancelled', 'rolled back')),
    actor TEXT NOT NULL,
    selection TEXT NOT NULL,
    created_ms INTEGER NOT NULL
) STRICT;

CREATE TABLE submissions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    account INTEGER NOT NULL REFERENCES accounts ON DELETE CASCADE,
    problem TEXT NOT NULL,
    version INTEGER NOT NULL REFERENCES versions, -- current when it arrived
    language TEXT NOT NULL,
    mode TEXT NOT NULL CHECK (mode IN ('submit', 'run')),
    lane TEXT NOT NULL CHECK (lane IN ('contest', 'practice')),
    owner TEXT NOT NULL, -- who takes turns and is limited: a team where there is one, else the user
    contest TEXT,
    team TEXT,
    created_ms INTEGER NOT NULL,
    key TEXT, -- the Idempotency-Key, with a hash of the request that used it
    request BLOB,
    ignored INTEGER NOT NULL DEFAULT 0,

    -- The current result. Write only the two pointers into judgements: a trigger fills in the rest.
    judged_run INTEGER,
    hand_run INTEGER,
    verdict TEXT,
    exact_score TEXT,
    group_scores TEXT, -- JSON: exact score by group name

    -- The queue.
    state TEXT NOT NULL DEFAULT 'queued' CHECK (state IN ('queued', 'running', 'held', 'dead', 'done')),
    rejudge INTEGER, -- set while the job is a rejudge's, which puts it in that lane
    queued_ms INTEGER NOT NULL,
    token INTEGER NOT NULL DEFAULT 0, -- the fencing token; each claim takes the next
    lease_until REAL, -- on the monotonic clock, so it means nothing after a restart
    attempts INTEGER NOT NULL DEFAULT 0, -- that failed
    note TEXT -- why it is held, or last failed
) STRICT;

CREATE UNIQUE INDEX submissions_by_key ON submissions (account, key) WHERE key IS NOT NULL;
CREATE INDEX submissions_by_account ON submissions (account);
CREATE INDEX submissions_by_account_and_problem ON submissions (account, problem);
CREATE INDEX submissions_by_problem ON submissions (problem);
CREATE INDEX submissions_by_contest ON submissions (contest) WHERE contest IS NOT NULL;
CREATE INDEX submissions_by_team ON submissions (contest, team) WHERE contest IS NOT NULL;
CREATE INDEX submissions_by_version ON submissions (version);
CREATE INDEX submissions_unfinished ON submissions (state, iif(rejudge, 'rejudge', lane), queued_ms)
    WHERE state != 'done';

CREATE TABLE sources (
    submission INTEGER PRIMARY KEY REFERENCES submissions ON DELETE CASCADE,
    body BLOB NOT NULL
) STRICT;

CREATE TABLE judgements (
    submission INTEGER NOT NULL REFERENCES submissions ON DELETE CASCADE,
    run INTEGER NOT NULL,
    version INTEGER NOT NULL REFERENCES versions,
    toolchain TEXT NOT NULL,
    verdict TEXT NOT NULL,
    exact_score TEXT,
    group_scores TEXT,
    created_ms INTEGER NOT NULL,
    body BLOB NOT NULL, -- the whole Judgement
    UNIQUE (submission, run)
) STRICT;

CREATE INDEX judgements_by_version ON judgements (version);

CREATE TRIGGER judgements_are_append_only BEFORE UPDATE ON judgements
BEGIN
    SELECT raise(ABORT, 'judgements are append-only');
END;

CREATE TRIGGER current_result AFTER UPDATE OF judged_run, hand_run ON submissions
BEGIN
    UPDATE submissions SET (verdict, exact_score, group_scores) = (
        SELECT verdict, exact_score, group_scores FROM judgements
        WHERE submission = new.id AND run = coalesce(new.hand_run, new.judged_run)
    ) WHERE id = new.id;
END;

CREATE TABLE rejudge_items (
    rejudge INTEGER NOT NULL REFERENCES rejudges ON DELETE CASCADE,
    submission INTEGER NOT NULL REFERENCES submissions ON DELETE CASCADE,
    version INTEGER NOT NULL, -- current when the rejudge started
    old_run INTEGER, -- what applying replaced
    new_run INTEGER, -- NULL while pending
    PRIMARY KEY (rejudge, submission)
) STRICT, WITHOUT ROWID;

CREATE INDEX rejudge_items_by_submission ON rejudge_items (submission);
