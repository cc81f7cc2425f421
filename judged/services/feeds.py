"""A contest's CLICS objects as the database has them now, and the event feed that keeps a client in step.

The feed keeps no log of its own. It remembers a hash of each object that its client was sent. When an event
says that something has changed, it makes those objects again, as that client may see them, and sends the ones
that differ. So a frozen verdict makes no sound, and the feed can never disagree with the other endpoints.
"""

import hmac
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain

import msgspec
from msgspec.structs import asdict

from judged.contest import rules
from judged.contest.clics.objects import PROPERTIES, ClicsObject, ClicsView, FeedLanguage, FeedProblem
from judged.contest.clics.scoreboard import ContestState, state
from judged.contest.model import Clarification, CountedSubmission
from judged.contest.rules import Exact
from judged.errors import InputError
from judged.languages import languages
from judged.packages.model import Problem
from judged.schema.submissions import OUTPUT
from judged.store import clarifications, contests, feeds, teams, versions
from judged.store.database import Connection
from judged.store.events import Event

KindAndObject = tuple[str, ClicsObject]
_Change = tuple[str, str | None, bytes | None]  # the kind, the id and the JSON; None: nothing to send

MOST_EVENTS = 2000  # after more than these, it is quicker to go through everything
_PAGE = 100  # submissions
_SINGLE = ("contest", "state")
_JUDGED = ("submissions", "judgements")
_LAST_ID = 1 << 62


@dataclass
class ContestRecord:
    """Reads one client's objects. No query stays open between two of them, so a reader may pause anywhere."""

    db: Connection
    view: ClicsView
    now_ms: int
    problem: Callable[[int], Problem]  # by the id of its version
    reads_messages: bool = True

    def __post_init__(self) -> None:
        self.contest = self.view.contest
        self._newest = feeds.newest_submission(self.db)  # the view is as old as that

    @cached_property
    def state(self) -> ContestState:
        last = teams.last_deadline_ms(self.db, self.contest)
        final = last is not None and last <= self.now_ms and not feeds.has_pending(self.db, self.contest)
        return state(self.contest, self.now_ms, last if final else None)

    def everything(self, awards: Iterable[ClicsObject], opening: bool = True) -> Iterator[KindAndObject]:
        """All but the final state. With `opening`, tools hear of the start before the first submission."""
        for kind in "contest", "judgement-types", "languages", "problems", "groups", "organizations", "teams":
            yield from ((kind, one) for one in self.collection(kind))
        if opening and self.state.started:
            yield "state", asdict(ContestState(self.state.started))
        yield from self.judged()
        yield from (("clarifications", one) for one in self.clarifications())
        yield from (("awards", one) for one in awards)

    def collection(self, kind: str) -> Iterable[ClicsObject]:
        """The objects of any endpoint but the awards."""
        view = self.view
        match kind:
            case "contest":
                return [view.as_contest()]
            case "state":
                return [asdict(self.state)]
            case "judgement-types":
                return view.judgement_types()
            case "languages":
                return map(view.as_language, self._languages())
            case "problems":
                return (
                    view.as_problem(i, one, self._facts(one.id)) for i, one in enumerate(view.listed.values())
                )
            case "groups":
                return view.groups()
            case "organizations":
                return view.organizations(teams.organizations(self.db, self.contest.id))
            case "teams":
                return map(view.as_team, view.teams())
            case "clarifications":
                return self.clarifications()
        return (one for found, one in self.judged() if found == kind)

    def judged(self, first: int = 0, last: int = _LAST_ID) -> Iterator[KindAndObject]:
        """The submissions with ids in this range, each followed by its judgement."""
        last = min(last, self._newest)
        while page := feeds.counted(self.db, self.contest, first, last, _PAGE):
            for one in page:
                yield from self.view.judged(one, self._worth(one))
            first = page[-1].run.id + 1

    def clarifications(self, only: int | None = None) -> Iterator[ClicsObject]:
        id, onlooker = self.contest.id, self.view.onlooker
        said: list[Clarification]
        if only is not None:
            said = [one] if (one := clarifications.get(self.db, id, only)) else []
        else:
            said = (
                clarifications.every(self.db, id)
                if onlooker.staff
                else clarifications.for_team(self.db, id, onlooker.team_id)
            )
        for one in said if self.reads_messages else ():
            if one.kind == "answer" and not (one.team_id or self.view.listed):  # it may give a problem away
                continue
            if (one.team_id is None or self.view.is_own(one.team_id)) and (
                self.view.listed or not one.problem_id
            ):
                question = clarifications.get(self.db, id, one.reply_to) if one.reply_to else None
                yield self.view.as_clarification(one, question is None or self.view.is_own(question.team_id))

    def _worth(self, one: CountedSubmission) -> Exact | None:
        problem = self.view.listed.get(one.problem_id)
        if self.contest.scoring == "icpc" or problem is None or not (team := self.view.team(one.team_id)):
            return None
        runs = [one.run]
        if self.contest.scoring == "best-subtasks" and one.run.subtasks:
            for _, cells in list(contests.runs_by_team(self.db, self.contest, one.team_id, one.problem_id)):
                before = (one.run.time_ms, one.run.id)
                runs[:0] = (run for run in cells[one.problem_id] if (0, 0) <= (run.time_ms, run.id) < before)
        return [0, *rules.scores(self.contest, problem, rules.counted(self.contest, team, runs))][-1] or 0

    def _facts(self, slug: str) -> FeedProblem:
        if (version := versions.current(self.db, slug)) is None:  # of a draft
            return FeedProblem(0, 0, 0, 0, 0)
        problem = self.problem(version.id)
        limits, tests = problem.limits, sum(1 for _ in problem.root.tests())
        return FeedProblem(
            tests, limits.time_ms or 0, limits.memory_mib, limits.output_mib, limits.source_kib
        )

    def _languages(self) -> list[FeedLanguage]:
        """The languages, with an extension's owner first, since clients take the first that fits a file."""
        known = {id: FeedLanguage(id, one.name, tuple(one.extensions)) for id, one in languages().items()}
        ids = {*(self.contest.languages or known), *feeds.languages_used(self.db, self.contest.id)}
        served = filter(None, (versions.current(self.db, slug) for slug in self.view.listed))
        ids |= {OUTPUT for version in served if self.problem(version.id).output_only}
        owners = {one.extensions[:1]: id for id, one in known.items()}  # the last profile wins
        found = [known.get(id) or FeedLanguage(id, id, ()) for id in sorted(ids)]
        return sorted(found, key=lambda one: owners.get(one.extensions[:1]) != one.id)


def exported(record: ContestRecord, awards: Iterable[ClicsObject]) -> Iterator[bytes]:
    """The lines of a feed that ends with the present state."""
    for kind, data in chain(record.everything(awards), [("state", asdict(record.state))]):
        yield _line(kind, _id_of(kind, data), msgspec.json.encode(data))


class Feed:
    """One client's event feed.

    A token has the number of the last event that the client has all of. During the first replay, the id of
    the last submission sent follows it, after a `-`. The number is sealed with `key`, since the gap between
    two would tell a team how much has happened out of its sight.
    """

    def __init__(self, token: str | None, newest: int, key: bytes) -> None:
        self._key = key
        found = re.fullmatch(r"([0-9a-f]{32})(?:-([0-9]{1,18}))?", token or f"{_sealed(key, newest)}-0")
        self.number = int(found[1][16:], 16) ^ _mac(key, found[1][:16]) if found else 0
        if found is None or found[1] != _sealed(key, self.number) or self.number > newest:
            raise InputError("that since_token is not from this feed; connect without one")
        self._replayed = None if found[2] is None else int(found[2])  # None: the replay was finished
        self._fresh = token is None
        self._viewpoint: object = None  # None: nothing is known yet of what the client holds
        self._sent: dict[str, dict[str | None, int]] = {kind: {} for kind in PROPERTIES}

    def catch_up(
        self, record: ContestRecord, awards: Sequence[ClicsObject], events: Sequence[Event], number: int
    ) -> Iterator[bytes]:
        """What the client lacks after `events`, which go up to `number`. Some pieces are empty, as pauses."""
        sweeping = len(events) > MOST_EVENTS or any(event.kind in ("contest", "results") for event in events)
        viewpoint = record.view.onlooker, record.view.begun, record.view.private, record.reads_messages
        changes: Iterable[_Change] = ()
        if self._viewpoint is None and sweeping and not self._fresh:
            yield from self._replacements(record, awards)
        elif self._viewpoint is None:
            changes = self._replay(record, awards, events)
        elif sweeping or viewpoint != self._viewpoint:
            changes = self._sweep(record, awards)
        else:
            changes = chain(self._updates(record, events), self._differing(("awards", one) for one in awards))
        held = None  # the last line is held back, since it alone may carry the new token
        for kind, id, data in chain(changes, self._differing([("state", asdict(record.state))])):
            if data is None:
                yield b""
                continue
            if held:
                yield _line(*held, self._token(kind, id))
            held = kind, id, data
            if record.state.end_of_updates and kind != "state":  # that must stay the last word
                self._sent["state"].clear()
        self.number, self._replayed, self._viewpoint = number, None, viewpoint
        if held:
            yield _line(*held, _sealed(self._key, number))

    def _token(self, next_kind: str, next_id: str | None) -> str:
        sealed = _sealed(self._key, self.number)
        if self._replayed is None:
            return sealed
        if next_kind == "submissions":
            self._replayed = max(self._replayed, int(next_id or 0) - 1)
        return f"{sealed}-{self._replayed}"

    def _differing(self, objects: Iterable[KindAndObject]) -> Iterator[_Change]:
        """Notes each object as sent. Its JSON is None if the client has it like that already."""
        for kind, one in objects:
            id, data = _id_of(kind, one), msgspec.json.encode(one)
            same = self._sent[kind].get(id) == hash(data)
            self._sent[kind][id] = hash(data)
            yield kind, id, None if same else data

    def _replay(
        self, record: ContestRecord, awards: Sequence[ClicsObject], events: Sequence[Event]
    ) -> Iterator[_Change]:
        """Goes through everything, and sends what the token does not vouch for."""
        replayed, started = self._replayed, any(event.kind == "moment" for event in events)
        for kind, id, data in self._differing(record.everything(awards, opening=self._fresh)):
            if kind in _JUDGED:
                lacks = replayed is not None and int(id or 0) > replayed
            elif kind in ("clarifications", "awards"):
                lacks = replayed is not None or (kind == "awards" and bool(events))
            else:
                lacks = replayed == 0 or (kind == "problems" and started)
            yield kind, id, data if lacks else None
        yield from self._updates(record, events, unknown=True)
        self._sent["state"].clear()  # the clock alone changes it

    def _updates(
        self, record: ContestRecord, events: Sequence[Event], unknown: bool = False
    ) -> Iterator[_Change]:
        """What the events have changed. With `unknown`, the client may hold anything of what they concern."""
        view = record.view
        for event in events:
            objects: list[KindAndObject] = []
            ids: list[int] = []
            if event.kind == "problem":
                objects += (
                    ("problems", one) for one in record.collection("problems") if one["id"] == event.problem
                )
            elif event.kind == "clarification":
                objects += (("clarifications", one) for one in record.clarifications(event.subject))
            elif (team := view.team(event.team)) is None:
                continue
            elif event.kind == "team":
                objects.append(("teams", view.as_team(team)))
            elif event.kind in ("submission", "result") and event.subject:
                # Under best-subtasks, a result changes what the later ones are worth.
                last = _LAST_ID if record.contest.scoring == "best-subtasks" else event.subject
                sent = feeds.sent_in(record.db, record.contest, team.id, event.problem, event.subject, last)
                ids = [id for id, _ in sent]
                objects += chain.from_iterable(record.judged(id, id) for id in ids)
                for id, time_ms in sent if unknown and event.kind == "result" else ():
                    for kind in _JUDGED[: 1 if view.withholds(team.id, time_ms) else 2]:
                        self._sent[kind][str(id)] = 0
            for kind, one in objects if unknown else ():
                self._sent[kind].pop(_id_of(kind, one), None)
            yield from self._differing(objects)
            present = {(kind, one["id"]) for kind, one in objects}
            for kind, name in ((kind, str(id)) for kind in reversed(_JUDGED) for id in ids):
                if (kind, name) not in present and self._sent[kind].pop(name, None) is not None:
                    yield kind, name, b"null"

    def _sweep(self, record: ContestRecord, awards: Sequence[ClicsObject]) -> Iterator[_Change]:
        """Goes through everything, sends what differs, and then deletes what is no longer there."""
        gone = {kind: set(sent) for kind, sent in self._sent.items() if kind not in _SINGLE}
        for kind, id, data in self._differing(record.everything(awards, opening=False)):
            gone.get(kind, set()).discard(id)
            yield kind, id, data
        for kind, ids in reversed(gone.items()):
            for id in ids:
                del self._sent[kind][id]
                yield kind, id, b"null"

    def _replacements(self, record: ContestRecord, awards: Sequence[ClicsObject]) -> Iterator[bytes]:
        """Each collection as a whole, for a client that may hold objects which have since been deleted."""
        for kind, id, data in self._differing(("contest", one) for one in record.collection("contest")):
            yield _line(kind, id, data or b"")
        for kind in (kind for kind in PROPERTIES if kind not in _SINGLE):
            yield b'{"type":"%s","id":null,"data":[' % kind.encode()
            objects = awards if kind == "awards" else record.collection(kind)
            for number, (_, _, data) in enumerate(self._differing((kind, one) for one in objects)):
                yield b"," * (number > 0) + (data or b"")
            yield b"]}\n"


@lru_cache(maxsize=256)
def _sealed(key: bytes, number: int) -> str:
    """The number's signature, and then the number under a mask that is made from that signature."""
    signature = f"{_mac(key, f'event {number}'):016x}"
    return f"{signature}{number ^ _mac(key, signature):016x}"


def _mac(key: bytes, text: str) -> int:
    return int.from_bytes(hmac.digest(key, text.encode(), "sha256")[:8])


def _id_of(kind: str, data: ClicsObject) -> str | None:
    return None if kind in _SINGLE else str(data["id"])


def _line(kind: str, id: str | None, data: bytes, token: str | None = None) -> bytes:
    event = {"type": kind, "id": id, "data": msgspec.Raw(data)}
    return msgspec.json.encode(event | {"token": token} if token else event) + b"\n"
