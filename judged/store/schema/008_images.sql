-- Toolchain images. Each one's tar file is kept with the test files, under its digest.
CREATE TABLE images (
    name TEXT NOT NULL,
    digest TEXT NOT NULL,
    current INTEGER NOT NULL, -- 0 once the name is removed, or means a newer image
    size INTEGER NOT NULL,
    languages TEXT NOT NULL, -- JSON: the version of each
    PRIMARY KEY (name, digest)
) STRICT, WITHOUT ROWID;
