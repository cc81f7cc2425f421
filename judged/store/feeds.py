"""What the CLICS feed and the export read of a contest."""

from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from judged.contest.model import Attempt, Contest, CountedSubmission
from judged.source import Source
from judged.store.contests import subtasks
from judged.store.database import Connection
from judged.store.events import Event
from judged.store.submissions import Work

# The submissions that count: a team's, to a listed problem, in that team's time, and not ignored.
_TEAM = "JOIN teams ON teams.contest = s.contest AND teams.id = s.team"
_COUNTS = """s.contest = :contest AND mode = 'submit' AND ignored = 0
    AND s.created_ms - :start BETWEEN 0 AND :duration + extra_ms - 1
    AND +s.problem IN (SELECT value FROM json_each(:problems))"""
_WORK = msgspec.msgpack.Decoder(Work)


def _about(contest: Contest) -> dict[str, int | str | None]:
    problems = msgspec.json.encode([problem.id for problem in contest.problems]).decode()
    return {
        "contest": contest.id,
        "start": contest.start_ms,
        "duration": contest.duration_ms + contest.late_ms,
        "problems": problems,
    }


def counted(db: Connection, contest: Contest, first: int, last: int, most: int) -> list[CountedSubmission]:
    """The first few submissions that count, of those with ids in this range."""
    rows = db.execute(
        f"""SELECT s.id, s.created_ms - :start, s.verdict, s.exact_score, s.group_scores,
            s.team, s.problem, s.language, j.created_ms
        FROM submissions AS s INDEXED BY submissions_by_contest CROSS {_TEAM}
        LEFT JOIN judgements AS j ON j.submission = s.id AND j.run = coalesce(hand_run, judged_run)
        WHERE {_COUNTS} AND s.id BETWEEN :first AND :last ORDER BY s.id LIMIT :most""",
        _about(contest) | {"first": first, "last": last, "most": most},
    )
    return [
        CountedSubmission(Attempt(id, time_ms, verdict, score, groups and subtasks(groups)), *rest)
        for id, time_ms, verdict, score, groups, *rest in rows
    ]


def has_pending(db: Connection, contest: Contest) -> bool:
    """True if a submission that counts has no verdict yet, or IE."""
    query = f"""SELECT 1 FROM submissions AS s INDEXED BY submissions_that_count CROSS {_TEAM}
        WHERE s.team IS NOT NULL AND coalesce(s.verdict, 'IE') = 'IE' AND {_COUNTS} LIMIT 1"""
    return bool(db.execute(query, _about(contest)).get)


def newest_submission(db: Connection) -> int:
    return int(db.execute("SELECT coalesce(max(id), 0) FROM submissions").get)


def size(db: Connection, contest: str) -> int:
    """How many teams and submissions the contest has."""
    count = "SELECT count(*) FROM {} WHERE contest = ?"
    return sum(db.execute(count.format(table), (contest,)).get for table in ("teams", "submissions"))


def sent_in(
    db: Connection, contest: Contest, team: str, problem: str | None, first: int, last: int
) -> list[tuple[int, int]]:
    """The id and contest time of a team's submissions to a problem in this range of ids, ignored ones too."""
    query = """SELECT id, created_ms - ? FROM submissions INDEXED BY submissions_by_team
        WHERE contest = ? AND team = ? AND problem = ? AND mode = 'submit' AND id BETWEEN ? AND ?
        ORDER BY id"""
    return [
        (id, at)
        for id, at in db.execute(query, (contest.start_ms or 0, contest.id, team, problem, first, last))
    ]


def languages_used(db: Connection, contest: str) -> list[str]:
    """The languages of the teams' submissions, found by hopping, since DISTINCT would read every row."""
    query = """SELECT min(language) FROM submissions INDEXED BY submissions_by_language
        WHERE contest = ? AND language > ? AND team IS NOT NULL AND mode = 'submit'"""
    found = [""]
    while language := db.execute(query, (contest, found[-1])).get:
        found.append(language)
    return found[1:]


class FeedReader(NamedTuple):
    """Whose events are wanted. One that a client may not know of must not move its token."""

    contest: Contest
    staff: bool
    team: str | None
    rivals: bool  # whether it knows of other teams


_KNOWN = """iif(e.kind = 'problem', e.problem IN (SELECT value FROM json_each(:problems)),
    +e.contest = :contest AND (
    :staff OR e.kind IN ('contest', 'results', 'moment')
    OR e.kind = 'team' AND (:rivals OR e.team = :team)
    OR e.kind = 'clarification' AND (e.team IS NULL OR e.team = :team)
    OR e.kind IN ('submission', 'result') AND EXISTS (
        SELECT 1 FROM submissions AS s JOIN teams ON teams.contest = s.contest AND teams.id = s.team
        WHERE s.id = e.subject AND mode = 'submit' AND (
            s.team = :team OR :rivals AND NOT (hidden OR disqualified)
            AND (e.kind = 'submission' OR :hidden_from IS NULL OR s.created_ms - :start < :hidden_from)
        )
    )
))"""


def _known(db: Connection, to: FeedReader, after: int, last: int, order: str, most: int) -> list[Event]:
    query = f"""SELECT {", ".join(Event.__struct_fields__)} FROM events AS e
        WHERE number > :after AND number <= :last AND {_KNOWN} ORDER BY number {order} LIMIT :most"""
    values = _about(to.contest) | {"hidden_from": to.contest.hidden_from_ms, "staff": to.staff}
    values |= {"team": to.team, "rivals": to.rivals, "after": after, "last": last, "most": most}
    return [Event(*row) for row in db.execute(query, values)]


def events_of(db: Connection, reader: FeedReader, after: int, last: int, most: int) -> list[Event]:
    """The first few events in this range that the reader may know of."""
    return _known(db, reader, after, last, "ASC", most)


def newest_event(db: Connection, reader: FeedReader, after: int, last: int) -> int:
    """The number of the last such event or, if there is none, `after`."""
    return next((event.number for event in _known(db, reader, after, last, "DESC", 1)), after)


def sources(db: Connection, contest: str) -> Iterator[tuple[int, str, str, str, Source]]:
    """The id, team, problem, outcome and source of all that the teams have submitted."""
    rows = db.execute(
        f"""SELECT s.id, s.team, s.problem, iif(ignored, 'ignored', coalesce(s.verdict, 'pending')), body
        FROM submissions AS s INDEXED BY submissions_by_contest CROSS {_TEAM}
        JOIN sources ON submission = s.id WHERE s.contest = ? AND mode = 'submit' ORDER BY s.id""",
        (contest,),
    )
    return (
        (id, team, problem, outcome, _WORK.decode(body).source) for id, team, problem, outcome, body in rows
    )
