-- The team with work or marks that a student was on when they left a course, for the day that they come back.
CREATE TABLE leavers (
    account INTEGER NOT NULL REFERENCES accounts ON DELETE CASCADE,
    contest TEXT NOT NULL,
    team TEXT NOT NULL,
    PRIMARY KEY (account, contest),
    FOREIGN KEY (contest, team) REFERENCES teams ON DELETE CASCADE
) STRICT, WITHOUT ROWID;

CREATE INDEX leavers_by_team ON leavers (contest, team);
