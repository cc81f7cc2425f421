-- Who works for one contest, whatever their account's own role is.
CREATE TABLE staff (
    account INTEGER NOT NULL REFERENCES accounts ON DELETE CASCADE,
    contest TEXT NOT NULL REFERENCES contests ON DELETE CASCADE,
    role TEXT NOT NULL,
    PRIMARY KEY (account, contest)
) STRICT, WITHOUT ROWID;

CREATE TABLE delivered_balloons (
    contest TEXT NOT NULL,
    team TEXT NOT NULL,
    problem TEXT NOT NULL,
    runner TEXT NOT NULL,
    created_ms INTEGER NOT NULL,
    PRIMARY KEY (contest, team, problem),
    FOREIGN KEY (contest, team) REFERENCES teams ON DELETE CASCADE
) STRICT, WITHOUT ROWID;

ALTER TABLE submissions ADD COLUMN reason TEXT; -- why the jury overrode or ignored it; the team sees this
ALTER TABLE messages ADD COLUMN key TEXT; -- the same key again is the same message
ALTER TABLE rejudges ADD COLUMN switching INTEGER; -- while it is applied or rolled back: the next submission
