"""Who may read and submit what, how much they are told, and on what terms a job is judged."""

from typing import TYPE_CHECKING

from msgspec import Struct

from judged.contest.model import Contest
from judged.daemon.contests import access
from judged.daemon.refusal import forbidden, not_found
from judged.dispatch.dispatcher import Terms
from judged.packages.model import Feedback
from judged.store import contests, teams, versions
from judged.store.accounts import Account
from judged.store.database import Connection
from judged.store.submissions import Filter, Lane, Mode, Submission

if TYPE_CHECKING:
    from judged.daemon.core import Daemon


class Admission(Struct, frozen=True, kw_only=True):
    problem: str  # its slug
    created_ms: int
    owner: str  # who takes turns and is limited
    lane: Lane = "practice"
    contest: str | None = None
    team: str | None = None
    languages: tuple[str, ...] | None = None  # None: all that the problem allows


class Policy:
    def __init__(self, daemon: "Daemon") -> None:
        self._daemon = daemon
        self._db = daemon.db.reader

    def may_read(self, account: Account, slug: str) -> bool:
        """To someone who may not, the problem does not exist."""
        closing = [] if account.has("jury") else access.closed_by(self._db, slug)
        return not closing or bool(self._showing(account, closing, slug))

    async def admit(self, account: Account, problem: str, contest_id: str | None, mode: Mode) -> Admission:
        """Decides on every submission and sample run, before its problem is looked up."""
        now, alone = self._daemon.clock(), f"user {account.id}"
        if contest_id is None:
            self._check_practice(account, problem)
            return Admission(problem=problem, created_ms=now, owner=alone)
        contest = access.find(self._db, account, contest_id)
        if account.has("jury"):  # at any time, and for no team
            slug = access.problem_of(contest, problem).id
            return Admission(problem=slug, created_ms=now, owner=alone, contest=contest.id)
        access.check_started(contest, now)  # first, or the answer would tell which problems there are
        slug = access.problem_of(contest, problem).id
        team = await access.playing_team(self._daemon, account, contest, now)
        await self._daemon.contests.pin(contest)
        return Admission(
            problem=slug,
            created_ms=now,
            owner=f"team {contest.id}/{team.id}",
            lane="contest",
            contest=contest.id,
            team=team.id,
            languages=contest.languages or None,
        )

    def contest_meant(self, account: Account, name: str) -> str | None:
        """The id of the running contest whose problem a player means by this name or label."""
        recall, now = self._daemon.db.recall, self._daemon.clock()
        for contest in () if account.has("jury") else recall(contests.every):
            listed = contest.problem(name)
            meant = listed and (name in listed.names or not self._knows(account, name))
            if meant and access.plays(self._db, account, contest, now):
                return contest.id
        return None

    def may_see(self, account: Account, submission: Submission) -> bool:
        if account.has("jury") or submission.account == account.id:
            return True
        team = teams.of_account(self._db, submission.contest, account.id) if submission.contest else None
        return team is not None and team.id == submission.team

    def own(self, account: Account, contest_id: str | None) -> Filter:
        """Which submissions make up an account's history: in a contest, its whole team's."""
        team = teams.of_account(self._db, contest_id, account.id) if contest_id else None
        if team and not account.has("jury"):
            return Filter(contest=contest_id, team=team.id)
        return Filter(account=account.id, contest=contest_id)

    def feedback(self, submission: Submission) -> Feedback:
        """The level for those who may see the submission and are not of the jury."""
        if contest := self._contest(submission):
            return contest.feedback
        if access.closed_by(self._db, submission.problem):  # practised before a contest took it
            return "verdict"
        # Today's level, since a rejudge may have run it on tests that its own version did not have.
        served = versions.current(self._db, submission.problem)
        problem = self._daemon.catalog.problem(served.id if served else submission.version)
        return problem.feedback or self._daemon.settings.feedback

    def terms(self, db: Connection, submission: Submission) -> Terms:
        if (contest := self._contest(submission)) is None:
            return Terms()
        pinned = contests.toolchains(self._db, contest.id) or {}
        return Terms(time_multipliers=contest.language_multipliers, toolchain=pinned.get(submission.language))

    def judged(self, db: Connection, submission_id: int) -> None:
        self._daemon.judged.append(submission_id)

    def contest_on(self) -> bool:
        return self._daemon.contests.any_running()

    def needs_publish(self, slug: str) -> bool:
        """Whether an edit of the problem's folder waits for `judge problem publish`."""
        return bool(contests.holding(self._db, slug))

    def kept_time_limit_ms(self, slug: str) -> int | None:
        """Mending a contest's problem does not move a limit that was inferred, or came from problems.yaml."""
        served = versions.current(self._db, slug) if access.closed_by(self._db, slug) else None
        return served.time_limit_ms or None if served else None

    def _knows(self, account: Account, slug: str) -> bool:
        return bool(self._daemon.db.recall(versions.current, slug)) and self.may_read(account, slug)

    def _contest(self, submission: Submission) -> Contest | None:
        return contests.get(self._db, submission.contest) if submission.contest else None

    def _showing(self, account: Account, closing: list[Contest], slug: str) -> list[Contest]:
        """Those of the contests that let the account read the problem."""
        now = self._daemon.clock()
        return [contest for contest in closing if access.shows(self._db, account, contest, slug, now)]

    def _check_practice(self, account: Account, slug: str) -> None:
        if account.has("jury"):
            return
        # A forgotten --contest must not earn an "Accepted" on an earlier problem of the same name.
        if contest_id := self.contest_meant(account, slug):
            raise forbidden(f"{slug} takes contest submissions only; add --contest {contest_id}")
        closing = access.closed_by(self._db, slug)  # never recalled: it must not lag behind a new problem
        if showing := self._showing(account, closing, slug):
            raise forbidden(f"contest {showing[-1].id} has ended, and {slug} is not yet open for practice")
        if closing:
            raise not_found(f"problem {slug}")
