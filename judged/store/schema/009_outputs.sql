-- What a program printed on the tests that it failed, for the jury to download.
CREATE TABLE outputs (
    submission INTEGER NOT NULL REFERENCES submissions ON DELETE CASCADE,
    test TEXT NOT NULL,
    run INTEGER NOT NULL,
    body BLOB NOT NULL, -- compressed with zlib
    UNIQUE (submission, test, run)
) STRICT;

ALTER TABLE versions ADD COLUMN embargo_ms INTEGER; -- before then, the problem is not open for practice
