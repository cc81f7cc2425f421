-- The one device on which each student sits an exclusive contest.
CREATE TABLE devices (
    account INTEGER NOT NULL REFERENCES accounts ON DELETE CASCADE,
    contest TEXT NOT NULL REFERENCES contests ON DELETE CASCADE,
    start_ms INTEGER NOT NULL, -- the contest's; the devices of a rehearsal do not count
    login BLOB NOT NULL, -- the digest of the session's token
    address TEXT NOT NULL,
    PRIMARY KEY (contest, account)
) STRICT, WITHOUT ROWID;

CREATE INDEX devices_by_account ON devices (account);
