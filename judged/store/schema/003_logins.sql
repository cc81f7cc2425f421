CREATE TABLE passwords (
    account INTEGER PRIMARY KEY REFERENCES accounts ON DELETE CASCADE,
    hash TEXT NOT NULL, -- Argon2id, with its salt and costs
    hint BLOB -- of a generated password only; see daemon/passwords.py
) STRICT;

-- Cookies and tokens. Only their hashes are kept, so a backup lets nobody in.
CREATE TABLE sessions (
    digest BLOB PRIMARY KEY,
    account INTEGER NOT NULL REFERENCES accounts ON DELETE CASCADE,
    expires_ms INTEGER NOT NULL
) STRICT;

CREATE INDEX sessions_by_account ON sessions (account);
