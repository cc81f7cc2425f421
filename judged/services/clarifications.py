"""Clarifications: a team asks, and the jury answers that team or everyone, or announces."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from judged.contest.model import Clarification, Contest
from judged.errors import InputError
from judged.schema.accounts import Account
from judged.schema.contests import LONGEST_CLARIFICATION, NewClarification
from judged.services import permissions
from judged.services.events import Events, Service, Signal
from judged.services.refusals import Refusal, conflict, forbidden, not_found
from judged.services.teams import registered, team_named
from judged.store import clarifications, contests, teams
from judged.store.database import Connection
from judged.store.events import Event

MOST_UNANSWERED = 20  # of one team


@dataclass
class Clarifications(Service):
    def __post_init__(self) -> None:
        self.events.listeners.append(self._heard)

    def listing(self, viewer: Account, id: str, after: int = 0) -> list[Clarification]:
        """Those that the viewer may read, oldest first."""
        db = self.db.reader
        contest = permissions.contest_for(db, viewer, id)
        if permissions.is_jury(viewer, contest.id):
            return clarifications.every(db, contest.id, after)
        if not permissions.takes_part(db, viewer, contest):
            raise permissions.not_registered(viewer, contest)
        team = teams.of_account(db, contest.id, viewer.id)
        found = clarifications.for_team(db, contest.id, team.id if team else None, after)
        started = contest.phase(self.clock()) != "upcoming"
        if permissions.awaits_start(db, viewer, contest, self.clock()):  # any answer may give a problem away
            return [
                one for one in found if one.team_id or (one.kind == "announcement" and not one.problem_id)
            ]
        return [one for one in found if started or one.problem_id is None]

    async def unread(self, viewer: Account, id: str) -> list[Clarification]:
        """What the jury has said to a team's member since they last asked this."""
        contest = permissions.contest_for(self.db.reader, viewer, id)
        last = clarifications.read_up_to(self.db.reader, contest.id, viewer.id)
        found = [] if last is None else [m for m in self.listing(viewer, id, last) if m.kind != "question"]
        if found:
            await self.db.write(lambda db: clarifications.mark_read(db, contest.id, viewer.id, found[-1].id))
        return found

    def unanswered(self, viewer: Account) -> list[tuple[Contest, Clarification]]:
        """The open questions of every contest whose jury the viewer is on, oldest first."""
        theirs = [one for one in self.db.recall(contests.every) if permissions.may(viewer, "answer", one.id)]
        found = [
            (one, asked) for one in theirs for asked in self.db.recall(clarifications.unanswered, one.id)
        ]
        return sorted(found, key=lambda pair: pair[1].id)

    def team_names(self, contest_id: str, said: Iterable[Clarification]) -> dict[str, str]:
        """The names of the teams that these are from or to, by id."""
        ids = {one.team_id for one in said if one.team_id}
        return {id: team.name for id in ids if (team := teams.get(self.db.reader, contest_id, id))}

    def signal(self, viewer: Account, id: str) -> Signal:
        """Fires on any clarification of the contest, and when it changes, starts, freezes or ends."""
        return self.events.signal("clarifications", permissions.contest_for(self.db.reader, viewer, id).id)

    async def ask(self, account: Account, id: str, wanted: NewClarification) -> Clarification:
        if permissions.is_jury(account, id):
            raise forbidden("the jury does not ask; it announces")
        now = self.clock()

        def write(db: Connection) -> Clarification:
            contest, text = permissions.contest_for(db, account, id), _text(wanted)
            team = registered(db, self.events, account, contest, now)
            own = clarifications.for_team(db, contest.id, team.id)
            if sum(one.kind == "question" and not one.answered for one in own) >= MOST_UNANSWERED:
                too_many = f"your team has {MOST_UNANSWERED} open questions; wait for answers"
                raise Refusal(429, "rate_limited", too_many, 60)
            if wanted.problem_id:
                permissions.check_own_time(db, account, contest, now)
            problem = _problem(contest, wanted)
            question = Clarification(
                id=0, kind="question", time_ms=now, team_id=team.id, problem_id=problem, text=text
            )
            return _add(db, self.events, contest.id, question, wanted.key)

        return await self.db.write(write)

    async def tell(self, actor: Account, id: str, wanted: NewClarification) -> Clarification:
        """Answers a question or, if `wanted` replies to none, announces."""
        now = self.clock()

        def write(db: Connection) -> Clarification:
            contest = permissions.contest_for(db, actor, id, "answer")
            text, problem = _text(wanted), _problem(contest, wanted)
            if problem and contest.phase(now) == "upcoming":
                raise conflict("before the start, a message cannot name a problem")
            team = team_named(db, contest, wanted.team).id if wanted.team else None
            if wanted.reply_to is not None:
                question = clarifications.get(db, contest.id, wanted.reply_to)
                if question is None or question.kind != "question":
                    raise not_found(f"question {wanted.reply_to} in contest {contest.id}")
                problem, team = problem or question.problem_id, None if wanted.everyone else question.team_id
            said = Clarification(
                id=0,
                kind="announcement" if wanted.reply_to is None else "answer",
                time_ms=now,
                team_id=team,
                problem_id=problem,
                reply_to=wanted.reply_to,
                text=text,
            )
            said = _add(db, self.events, contest.id, said, wanted.key)
            self.events.audit(db, actor, said.kind, f"message {said.id} to {team or 'everyone'}", contest.id)
            return said

        return await self.db.write(write)

    def _heard(self, events: Sequence[Event]) -> None:
        for event in events:
            if event.kind in ("clarification", "contest", "moment"):
                self.events.fire("clarifications", event.contest)


def announce(db: Connection, events: Events, contest_id: str, text: str, now_ms: int) -> None:
    """Tells every team of something that another use case does, in that one's transaction."""
    _add(db, events, contest_id, Clarification(id=0, kind="announcement", time_ms=now_ms, text=text))


def _add(
    db: Connection, events: Events, contest_id: str, said: Clarification, key: str = ""
) -> Clarification:
    if key and (earlier := clarifications.repeated(db, contest_id, said, key)):
        return earlier
    said = clarifications.add(db, contest_id, said, key)
    events.emit(db, "clarification", contest_id, team=said.team_id, problem=said.problem_id, subject=said.id)
    return said


def _problem(contest: Contest, wanted: NewClarification) -> str | None:
    """The slug of the problem that it is about. One that is set aside is not found, as its name is secret."""
    if not wanted.problem_id:
        return None
    return permissions.problem_in(replace(contest, set_aside=()), wanted.problem_id).id


def _text(wanted: NewClarification) -> str:
    text = wanted.text.replace("\r\n", "\n").strip()
    if not 0 < len(text) <= LONGEST_CLARIFICATION:
        raise InputError(f"a message has 1 to {LONGEST_CLARIFICATION} characters, not {len(text)}")
    return text
