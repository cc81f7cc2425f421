"""Fills a contest with teams and judged submissions, far faster than they could be submitted."""

_NUMBERS = "WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < {})"
_FILL = f"""
{_NUMBERS.format(":teams")} INSERT INTO accounts (id, name, role)
    SELECT 1000 + i, 'u' || i, 'contestant' FROM n;
{_NUMBERS.format(":teams")} INSERT INTO teams
    SELECT :id, 't' || i, 'Team ' || i, '', 0, 0, 0, 0, '', 0, NULL FROM n;
{_NUMBERS.format(":teams")} INSERT INTO members (account, contest, team, name)
    SELECT 1000 + i, :id, 't' || i, '' FROM n;
{_NUMBERS.format(":runs")}, drawn AS (
    SELECT i, scatter(i, :teams) AS team, problem, versions.id AS version
    FROM n CROSS JOIN versions ON versions.id = :first_version + scatter(i + :runs, :problems)
)
INSERT INTO submissions (
    account, problem, version, language, mode, lane, owner, contest, team, created_ms, queued_ms, state,
    judged_run, verdict
) SELECT 1000 + team, problem, version, 'c', 'submit', 'contest', team, :id, 't' || team,
    :start + i * :span / :runs, 0, 'done', 1, iif(scatter(i + 2 * :runs, 100) < 35, 'AC', 'WA') FROM drawn;
INSERT INTO judgements (submission, run, version, toolchain, verdict, created_ms, body)
    SELECT id, 1, version, '', verdict, created_ms, x'' FROM submissions WHERE contest = :id;
"""


def fill(db, contest, teams, runs, span_ms):
    """Its problems must be the last that were published. Logins are u0, u1..., and their teams t0, t1..."""
    db.create_scalar_function("scatter", lambda i, below: hash((i, 7, i)) // 8 % below, deterministic=True)
    count = len(contest.problems)
    values = {"id": contest.id, "teams": teams, "runs": runs, "start": contest.start_ms, "span": span_ms}
    values |= {"problems": count, "first_version": db.execute("SELECT max(id) FROM versions").get - count + 1}
    with db:
        db.execute(_FILL, values)
