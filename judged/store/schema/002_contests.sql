CREATE TABLE contests (
    id TEXT PRIMARY KEY COLLATE NOCASE,
    -- Grows with each change after which the standings must be rebuilt. Starts at random, so that a contest
    -- which is deleted and made again is not taken for the old one.
    revision INTEGER NOT NULL DEFAULT (abs(random() % 1000000000000)),
    body TEXT NOT NULL, -- the Contest, as JSON
    toolchains TEXT -- JSON: the fingerprint of each language, once the contest has started
) STRICT;

-- Which problems each contest holds, as its body lists them.
CREATE TABLE contest_problems (
    slug TEXT NOT NULL,
    contest TEXT NOT NULL REFERENCES contests ON DELETE CASCADE,
    PRIMARY KEY (slug, contest)
) STRICT, WITHOUT ROWID;

CREATE TABLE teams (
    contest TEXT NOT NULL REFERENCES contests ON DELETE CASCADE,
    id TEXT NOT NULL,
    name TEXT NOT NULL,
    organization TEXT NOT NULL,
    hidden INTEGER NOT NULL,
    unofficial INTEGER NOT NULL,
    disqualified INTEGER NOT NULL,
    extra_ms INTEGER NOT NULL,
    PRIMARY KEY (contest, id)
) STRICT, WITHOUT ROWID;

CREATE INDEX teams_by_extra_time ON teams (contest, extra_ms);

CREATE TABLE members (
    account INTEGER NOT NULL REFERENCES accounts ON DELETE CASCADE,
    contest TEXT NOT NULL,
    team TEXT NOT NULL,
    name TEXT NOT NULL, -- the person's, as the class list has it
    read_up_to INTEGER NOT NULL DEFAULT 0, -- the last message that they were shown
    PRIMARY KEY (account, contest),
    FOREIGN KEY (contest, team) REFERENCES teams ON DELETE CASCADE
) STRICT, WITHOUT ROWID;

CREATE INDEX members_by_team ON members (contest, team);

-- A team may bear its only member's name, so it goes when that user is deleted.
CREATE TRIGGER deleting_a_member BEFORE DELETE ON accounts
BEGIN
    UPDATE contests SET revision = revision + 1 WHERE id IN (
        SELECT contest FROM members WHERE account = old.id
        UNION SELECT contest FROM submissions WHERE account = old.id AND team IS NOT NULL
    );
    DELETE FROM teams WHERE (contest, id) IN (
        SELECT contest, team FROM members AS own WHERE account = old.id AND NOT EXISTS (
            SELECT 1 FROM members WHERE contest = own.contest AND team = own.team AND account != old.id
        )
    );
END;

CREATE TABLE messages (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    contest TEXT NOT NULL REFERENCES contests ON DELETE CASCADE,
    kind TEXT NOT NULL CHECK (kind IN ('question', 'answer', 'announcement')),
    created_ms INTEGER NOT NULL,
    team TEXT, -- who asked, or whom the jury tells; NULL: everyone
    problem TEXT,
    reply_to INTEGER REFERENCES messages ON DELETE SET NULL,
    text TEXT NOT NULL,
    FOREIGN KEY (contest, team) REFERENCES teams ON DELETE CASCADE
) STRICT;

CREATE INDEX messages_by_team ON messages (contest, team);
CREATE INDEX messages_by_question ON messages (reply_to) WHERE reply_to IS NOT NULL;

-- All that the standings read, in the order in which they read it, so that a rebuild is one scan.
CREATE INDEX submissions_that_count
    ON submissions (contest, team, problem, created_ms, id, verdict, exact_score, group_scores, mode, ignored)
    WHERE team IS NOT NULL AND mode = 'submit' AND ignored = 0;
