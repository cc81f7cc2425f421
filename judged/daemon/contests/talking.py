"""Clarifications: a team asks, the jury answers that team or everyone, or announces."""

from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

from judged.contest.model import Clarification, Contest
from judged.daemon.contests import access, managing
from judged.daemon.contests.projection import Signal
from judged.daemon.core import Daemon
from judged.daemon.refusal import Refusal, conflict, forbidden, not_found
from judged.errors import InputError
from judged.store import messages, teams
from judged.store.accounts import Account
from judged.store.database import Connection

LONGEST_TEXT = 4000
MOST_UNANSWERED = 20  # of one team


class Letter(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    text: str
    problem_id: str | None = None  # or its label
    reply_to: Annotated[int, Meta(ge=0, lt=1 << 62)] | None = None  # the rest is for the jury
    everyone: bool = False  # for an answer, which otherwise goes to the team that asked
    team: str | None = None  # for an announcement to one team


def listing(daemon: Daemon, viewer: Account, id: str, after: int = 0) -> list[Clarification]:
    """Oldest first."""
    db = daemon.db.reader
    contest = access.find(db, viewer, id)
    if viewer.has("jury"):
        return messages.every(db, contest.id, after)
    if not access.takes_part(db, viewer, contest):
        raise access.not_registered(viewer, contest)
    team = teams.of_account(db, contest.id, viewer.id)
    found = messages.for_team(db, contest.id, team.id if team else None, after)
    started = contest.phase(daemon.clock()) != "upcoming"
    return [message for message in found if started or message.problem_id is None]


async def unread(daemon: Daemon, viewer: Account, id: str) -> list[Clarification]:
    """What the jury has said to a team's member since they last asked this."""
    contest = access.find(daemon.db.reader, viewer, id)
    last = messages.read_up_to(daemon.db.reader, contest.id, viewer.id)
    found = [] if last is None else [m for m in listing(daemon, viewer, id, last) if m.kind != "question"]
    if found:
        await daemon.db.write(lambda db: messages.mark_read(db, contest.id, viewer.id, found[-1].id))
    return found


def signal(daemon: Daemon, viewer: Account, id: str) -> Signal:
    """Fires on any message of the contest, so ask `listing` whether it was for this viewer."""
    return daemon.contests.projection(access.find(daemon.db.reader, viewer, id)).messages


async def ask(daemon: Daemon, account: Account, id: str, letter: Letter) -> Clarification:
    if account.has("jury"):
        raise forbidden("the jury does not ask; use `judge announce`")
    contest, now, text = access.find(daemon.db.reader, account, id), daemon.clock(), _text(letter)
    team = await access.playing_team(daemon, account, contest, now)
    question = Clarification(
        id=0, kind="question", time_ms=now, team_id=team.id, problem_id=_problem(contest, letter), text=text
    )

    def write(db: Connection) -> Clarification:
        own = messages.for_team(db, access.find(db, account, id).id, team.id)
        if sum(message.kind == "question" and not message.answered for message in own) >= MOST_UNANSWERED:
            raise Refusal(
                429, "rate_limited", f"your team has {MOST_UNANSWERED} open questions; wait for answers", 60
            )
        return messages.add(db, contest.id, question)

    return _told(daemon, contest, await daemon.db.write(write))


async def tell(daemon: Daemon, actor: Account, id: str, letter: Letter) -> Clarification:
    """An answer, if the letter replies to a question; else an announcement."""
    if not actor.has("jury"):
        raise forbidden("only the jury answers and announces")
    contest, now, text = access.find(daemon.db.reader, actor, id), daemon.clock(), _text(letter)

    def write(db: Connection) -> Clarification:
        access.find(db, actor, id)
        problem = _problem(contest, letter)
        if problem and contest.phase(now) == "upcoming":
            raise conflict("before the start, a message cannot name a problem")
        team = managing.team_named(db, contest, letter.team).id if letter.team else None
        if letter.reply_to is not None:
            question = messages.get(db, contest.id, letter.reply_to)
            if question is None or question.kind != "question":
                raise not_found(f"question {letter.reply_to} in contest {contest.id}")
            problem, team = problem or question.problem_id, None if letter.everyone else question.team_id
        message = Clarification(
            id=0,
            kind="announcement" if letter.reply_to is None else "answer",
            time_ms=now,
            team_id=team,
            problem_id=problem,
            reply_to=letter.reply_to,
            text=text,
        )
        message = messages.add(db, contest.id, message)
        daemon.audit(db, actor, message.kind, f"message {message.id} to {team or 'everyone'}", contest.id)
        return message

    return _told(daemon, contest, await daemon.db.write(write))


def _told(daemon: Daemon, contest: Contest, message: Clarification) -> Clarification:
    daemon.contests.projection(contest).messages.fire()
    return message


def _problem(contest: Contest, letter: Letter) -> str | None:
    """Never one that is set aside, whose name the message would give away."""
    return (
        access.problem_of(replace(contest, set_aside=()), letter.problem_id).id if letter.problem_id else None
    )


def _text(letter: Letter) -> str:
    text = letter.text.replace("\r\n", "\n").strip()
    if not 0 < len(text) <= LONGEST_TEXT:
        raise InputError(f"a message has 1 to {LONGEST_TEXT} characters, not {len(text)}")
    return text
