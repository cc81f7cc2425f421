"""A contest's problems: uploading, adding and withdrawing them.

A contest holds a problem before it is uploaded, so that none is ever served without one to keep it secret.
"""

from dataclasses import dataclass

from msgspec.structs import replace

from judged.contest import problems as lineup
from judged.contest.editing import check_rules
from judged.contest.model import Contest, ContestProblem
from judged.contest.records import identifier
from judged.packages.model import Problem
from judged.schema.accounts import Account
from judged.schema.contests import LineupChange, ProblemChange
from judged.schema.problems import ProblemSummary
from judged.services import permissions
from judged.services.catalog import Catalog, Upload, check_namesakes, kept_time_limit_ms, let_go
from judged.services.clarifications import announce
from judged.services.contests import Contests
from judged.services.events import Service
from judged.services.refusals import conflict
from judged.store import contests, versions
from judged.store.database import Connection


@dataclass
class Lineups(Service):
    catalog: Catalog
    contests: Contests

    async def upload(self, actor: Account, id: str, name: str, upload: Upload) -> ProblemSummary:
        """Publishes a package as one of the contest's problems."""
        db = self.db.reader
        contest = permissions.contest_for(db, actor, id, "direct")
        slug = permissions.problem_in(contest, name).id
        # Contests that share a problem share its mends.
        permissions.require_everywhere(actor, "direct", (one.id for one in contests.holding(db, slug)))
        new = contest.draft or not (contest.lists(slug) or contests.attempts(db, contest.id, slug))

        def place(db: Connection, problem: Problem) -> Problem:
            """Gives a new problem another slug, if another contest has a different one under this slug."""
            contest = permissions.contest_for(db, actor, id)
            if (held := next((one for one in contest.held if one.id == slug), None)) is None:
                raise conflict(f"{slug} was withdrawn during its upload")  # nothing would keep it secret
            served = versions.current(db, slug)
            taken = any(other.id != contest.id for other in contests.holding(db, slug))
            if not (new and taken and served and served.digest != versions.digest(problem)):
                return problem
            renamed = replace(held, id=identifier(f"{contest.id}.{slug}"), package=slug)
            contests.save(db, lineup.with_problem(contest, held, renamed))
            return replace(problem, slug=renamed.id)

        limit_ms = upload.time_limit_ms or (None if new else kept_time_limit_ms(db, slug))
        return await self.catalog.publish_upload(actor, slug, upload._replace(time_limit_ms=limit_ms), place)

    async def add(self, actor: Account, id: str, wanted: lineup.ProblemAddition) -> LineupChange:
        """Lists a problem. Until it is `ready`, this only sets it aside, and checks that it would fit."""
        change = LineupChange()

        def how(db: Connection, contest: Contest) -> Contest:
            nonlocal change
            before, problem = lineup.staged(contest, wanted.id)
            after = lineup.listed(before, problem, wanted)
            check_rules(after)
            attempts = contests.attempts(db, contest.id, problem.id)
            if contest.released and not attempts:
                raise conflict(f"{contest.id} is over and released, so it takes no new problem")
            if not wanted.ready:
                return before
            if not (contest.aside(wanted.id) and versions.current(db, problem.id)):
                raise conflict(f"{problem.id} must be uploaded first")
            added, gone = (
                ProblemChange(problem.id, permissions.problem_in(after, problem.id).label, attempts),
                None,
            )
            if old := next((one for one in contest.problems if one in after.set_aside), None):
                after, gone = self._retire(db, after, old)
            change = LineupChange(added, gone)
            return self._announced(db, after, change)

        action = "add problem" if wanted.ready else "try problem"
        replacing = f" in place of {wanted.replaces}" if wanted.replaces else ""
        await self.contests.change(actor, id, action, wanted.id + replacing, how, "set up")
        await self.catalog.prune()
        return change

    async def withdraw(self, actor: Account, id: str, name: str) -> LineupChange:
        slug = permissions.problem_in(permissions.contest_for(self.db.reader, actor, id, "set up"), name).id
        change = LineupChange()

        def how(db: Connection, contest: Contest) -> Contest:
            nonlocal change
            problem = permissions.problem_in(contest, slug)
            if contest.problems == (problem,):
                raise conflict(f"{problem.id} is the only problem of {contest.id}; add another first")
            listed = problem in contest.problems
            if not listed and contests.attempts(db, contest.id, slug):  # its name may be another's label now
                raise conflict(f"the problem named {slug} is withdrawn already; give another by its name")
            after, gone = self._retire(db, lineup.withdrawn(contest, problem) if listed else contest, problem)
            change = LineupChange(withdrawn=gone)
            return self._announced(db, after, change) if listed else after

        await self.contests.change(actor, id, "withdraw problem", slug, how, "set up")
        await self.catalog.prune()
        return change

    def _retire(
        self, db: Connection, contest: Contest, problem: ContestProblem
    ) -> tuple[Contest, ProblemChange]:
        """Drops a problem that is set aside, unless teams have submitted to it."""
        if attempts := contests.attempts(db, contest.id, problem.id):
            return contest, ProblemChange(problem.id, problem.label, attempts)
        contest = replace(contest, set_aside=tuple(one for one in contest.set_aside if one != problem))
        check_namesakes(db, contest, [problem])
        contests.save(db, contest)
        return contest, ProblemChange(problem.id, problem.label, 0, bool(let_go(db, self.events, [problem])))

    def _announced(self, db: Connection, contest: Contest, change: LineupChange) -> Contest:
        """Tells the teams of the change, but not before the start, when even the labels are secret."""
        if contest.draft or not permissions.has_begun(db, contest, self.clock()):
            return contest
        news = []
        if gone := change.withdrawn:
            news.append(f"Problem {gone.label} is withdrawn, and submissions to it no longer count.")
        if added := change.added:
            back = f"{added.id} is back as problem {added.label}, and earlier submissions to it count again."
            news.append(back if added.submissions else f"There is a new problem {added.label}.")
        announce(db, self.events, contest.id, " ".join(news), self.clock())
        return replace(contest, version=contest.version + 1)
