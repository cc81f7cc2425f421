-- What has changed, in the order in which it was committed. See store/events.py.
CREATE TABLE events (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    created_ms INTEGER NOT NULL,
    kind TEXT NOT NULL,
    contest TEXT,
    team TEXT,
    problem TEXT,
    account INTEGER,
    subject INTEGER
) STRICT;

-- Where a password came from, which decides whether an import may replace it:
--   unsaved   an import generated it, and nobody is known to have seen it
--   imported  an import generated it, or its file gave it
--   set       somebody set it for this one account
ALTER TABLE passwords ADD COLUMN origin TEXT NOT NULL DEFAULT 'imported';
UPDATE passwords SET origin = 'set' WHERE account IN (
    SELECT accounts.id FROM admin_log JOIN accounts ON name = detail WHERE action = 'set password'
);

-- Events now say when standings must be rebuilt.
DROP TRIGGER deleting_a_member;
ALTER TABLE contests DROP COLUMN revision;

-- A team may bear its only member's name, so it goes when that user is deleted.
CREATE TRIGGER deleting_a_member BEFORE DELETE ON accounts
BEGIN
    DELETE FROM teams WHERE (contest, id) IN (
        SELECT contest, team FROM members AS own WHERE account = old.id AND NOT EXISTS (
            SELECT 1 FROM members WHERE contest = own.contest AND team = own.team AND account != old.id
        )
    );
END;

-- An IE that the jury has overridden or ignored is no dead letter.
UPDATE submissions SET state = 'done'
WHERE state = 'dead' AND rejudge IS NULL AND (hand_run IS NOT NULL OR ignored);

-- Fingerprints have a new form. A contest that is under way pins them again, and one that is over pins none.
UPDATE contests
SET toolchains = iif(body ->> 'start_ms' + body ->> 'duration_ms' > unixepoch() * 1000, NULL, '{}')
WHERE toolchains IS NOT NULL;
UPDATE submissions SET state = 'queued', note = NULL WHERE state = 'held';
