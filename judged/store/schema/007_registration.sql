-- Where a team's id or name was made from a login: that login, and the number that rivals see instead.
ALTER TABLE teams ADD COLUMN login TEXT NOT NULL DEFAULT '';
ALTER TABLE teams ADD COLUMN number INTEGER NOT NULL DEFAULT 0;
-- JSON: the rest of the Team, such as its groups and its seat. NULL if there is nothing to say.
ALTER TABLE teams ADD COLUMN details TEXT;

-- A member may have moved on from a team, which then stays only because they submitted for it.
UPDATE teams SET (login, number) = (players.name, players.id) FROM (
    SELECT contest, team, accounts.id, accounts.name FROM accounts JOIN (
        SELECT contest, team, account FROM members
        UNION SELECT contest, team, account FROM submissions WHERE team IS NOT NULL
    ) ON account = accounts.id
) AS players
WHERE (teams.contest, teams.id) = (players.contest, players.team)
    AND (teams.name = players.name OR made_from_login(teams.id, players.name));

ALTER TABLE members ADD COLUMN student_number TEXT NOT NULL DEFAULT '';
ALTER TABLE members ADD COLUMN email TEXT NOT NULL DEFAULT '';
ALTER TABLE members ADD COLUMN section TEXT NOT NULL DEFAULT '';

CREATE TABLE organizations (
    contest TEXT NOT NULL REFERENCES contests ON DELETE CASCADE,
    id TEXT NOT NULL,
    name TEXT NOT NULL,
    formal_name TEXT NOT NULL,
    country TEXT NOT NULL,
    icpc_id TEXT NOT NULL,
    PRIMARY KEY (contest, id)
) STRICT, WITHOUT ROWID;
