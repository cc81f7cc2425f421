"""What is particular to one student in a contest: when their time starts, an extension, a final mark."""

from msgspec.structs import replace

from judged.contest.gradebook import out_of
from judged.contest.model import Contest, Team
from judged.contest.records import number
from judged.errors import InputError
from judged.schema.accounts import Account
from judged.schema.courses import Extension, FinalMark
from judged.services import permissions
from judged.services.contests import check_may_go_on
from judged.services.events import Service
from judged.services.refusals import Refusal, conflict
from judged.services.teams import registered, team_named, with_extra_time
from judged.store import courses, teams
from judged.store.database import Connection


class Students(Service):
    async def start(self, account: Account, id: str) -> None:
        """Starts the team's own time, in a contest that allows each a fixed time. Twice is as once."""

        def write(db: Connection) -> None:
            contest, now = permissions.contest_for(db, account, id), self.clock()
            if not contest.allowed_ms or permissions.is_jury(account, contest.id):
                raise conflict(f"you have no time of your own to start in {contest.id}")
            team = registered(db, self.events, account, contest, now)
            if contest.opened_at(team) is None:
                teams.save(db, contest.id, [replace(team, opened_ms=now)])
                self.events.emit(db, "team", contest.id, team=team.id, account=account.id)

        await self.db.write(write)

    async def extend(self, actor: Account, id: str, wanted: Extension) -> list[Team]:
        """Moves the deadline of several students at once, or of none if one of them is not found."""
        permissions.require(actor, "direct", id)
        if not wanted.students or (wanted.extra_time is None) == (wanted.end_time is None):
            raise InputError("name the students, and give either their extra time or their new deadline")

        def write(db: Connection) -> list[Team]:
            contest, now = permissions.contest_for(db, actor, id), self.clock()
            found, errors = {}, []
            for name in wanted.students:
                try:
                    team = _team_of(db, contest, name)
                    found[team.id] = team
                except Refusal as refusal:
                    errors.append(str(refusal))
            if errors:
                raise InputError(f"nobody was given an extension: {'; '.join(errors)}")
            extended = [
                with_extra_time(contest, team, wanted.extra_time, wanted.end_time, now)
                for team in found.values()
            ]
            teams.save(db, contest.id, extended)
            check_may_go_on(db, contest, now)
            self.events.emit(db, "contest", contest.id)
            detail = f"{', '.join(found)}: {wanted.extra_time or wanted.end_time}"
            self.events.audit(db, actor, "extend", detail, contest.id)
            return extended

        return await self.db.write(write)

    async def mark(self, actor: Account, id: str, name: str, wanted: FinalMark) -> Team:
        """Sets a final mark or, with none, lets the submissions count again. No judgement touches it."""

        def write(db: Connection) -> Team:
            contest = permissions.contest_for(db, actor, id, "rule")
            mark, comment, full = None, wanted.comment.strip(), out_of(contest)
            if wanted.mark is not None:
                # Twice the full mark leaves room for a bonus, and still catches 850 for 85.
                most = 1e9 if not full else float(2 * full)
                mark = str(number(f"a mark in {contest.id}", wanted.mark, 0, most))
            elif comment:
                raise InputError("a comment goes with a mark")
            team = replace(_team_of(db, contest, name), final_mark=mark, comment=comment)
            teams.save(db, contest.id, [team])
            members = [one for one, of in courses.teams_by_account(db, contest.id).items() if of == team.id]
            for account in members or [0]:
                self.events.emit(db, "team", contest.id, team=team.id, account=account or None)
            detail = f"{team.id}: {'removed' if mark is None else wanted.mark} {comment}".strip()
            self.events.audit(db, actor, "final mark", detail, contest.id)
            return team

        return await self.db.write(write)


def _team_of(db: Connection, contest: Contest, name: str) -> Team:
    """A student's team as it is now, even if one that they have left still has their login as its id."""
    found = teams.members_known_as(db, contest.id, name)
    return team_named(db, contest, found[0].team_id if len(found) == 1 else name)
