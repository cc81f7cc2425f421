"""The CLICS Contest API: who is given which of a contest's objects, and what a tool may send."""

import asyncio
import io
import time
import zipfile
import zlib
from collections.abc import AsyncGenerator, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

import msgspec

from judged.contest.archive import plainly_named, zipped
from judged.contest.clics.objects import PROPERTIES, ClicsObject, ClicsView
from judged.contest.clics.scoreboard import scoreboard
from judged.contest.model import Contest
from judged.contest.records import identifier
from judged.contest.standings import Onlooker
from judged.errors import InputError
from judged.schema.accounts import ANONYMOUS, Account
from judged.schema.clics import ClicsClarification, ClicsQuery, ClicsSubmission
from judged.schema.contests import NewClarification
from judged.schema.submissions import NewSubmission
from judged.services import permissions
from judged.services.catalog import Catalog
from judged.services.clarifications import Clarifications
from judged.services.events import Service
from judged.services.feeds import MOST_EVENTS, ContestRecord, Feed
from judged.services.intake import Intake
from judged.services.refusals import Refusal, converted, forbidden, not_found, too_large
from judged.services.scoreboards import Scoreboards
from judged.store import contests, feeds, submissions, teams
from judged.store.events import Event

Chunks = AsyncGenerator[bytes]

_SLICE_SECONDS = 0.002
_BREATH_SECONDS = 0.000_05  # lets the thread that commits have the GIL
_GAP_SECONDS = 0.03  # between two batches of a feed, however fast verdicts come
_QUIET_SECONDS = 10
_LARGEST_ON_THE_LOOP = 2000  # teams
# A feed remembers each submission and team that it has sent, in about 250 bytes.
_FEW_FEEDS, _MOST_REMEMBERED = 4, 1_000_000
_MOST_FILES, _MOST_UNZIPPED = 1000, 16 << 20


@dataclass
class Clics(Service):
    catalog: Catalog
    scoreboards: Scoreboards
    intake: Intake
    clarifications: Clarifications
    _open: WeakKeyDictionary[Feed, int] = field(default_factory=WeakKeyDictionary)  # whose, if not of staff

    def __post_init__(self) -> None:
        self._key = self.catalog.data.feed_key.read_bytes()
        self.events.listeners.append(self._heard)

    async def listing(self, viewer: Account, query: ClicsQuery) -> list[ClicsObject]:
        known = permissions.contests_for(self.db.reader, viewer)
        reached = (one for one in known if not one.draft and permissions.reaches(viewer, one.id))
        ids = [one.id for one in reached if self.scoreboards.is_shown(viewer, one)]
        return [(await self._record(viewer, id, query)).view.as_contest() for id in ids]

    def access(self, viewer: Account, id: str) -> ClicsObject:
        contest = self._contest(viewer, id)
        capabilities = ["post_clar"] * permissions.may(viewer, "answer", contest.id)
        if not capabilities and permissions.takes_part(self.db.reader, viewer, contest):
            capabilities = ["team_submit", "post_clar"]
        endpoints = [{"type": kind, "properties": names.split()} for kind, names in PROPERTIES.items()]
        return {"capabilities": capabilities, "endpoints": endpoints}

    def account(self, viewer: Account, id: str) -> ClicsObject:
        contest = self._contest(viewer, id)
        if viewer is ANONYMOUS:
            raise not_found("account, as you have not logged in")
        team = teams.of_account(self.db.reader, contest.id, viewer.id)
        kinds = {"admin": "admin", "jury": "judge", "contestant": "team" if team else "other"}
        kind = kinds.get(permissions.rank_in(viewer, contest.id), "staff")
        team_id = team.id if team and kind == "team" else None
        return {"id": identifier(viewer.name), "username": viewer.name, "type": kind, "team_id": team_id}

    async def collection(
        self, viewer: Account, id: str, kind: str, query: ClicsQuery, filters: Mapping[str, str]
    ) -> Chunks:
        """An endpoint's objects as a JSON array. Filters are on ids, and an empty one means null."""
        objects = await self._objects(await self._record(viewer, id, query), kind)
        properties = PROPERTIES.get(kind, "").split()
        wanted = [
            (key, value or None)
            for key, value in filters.items()
            if key.endswith("_id") and key in properties
        ]

        def pieces() -> Iterator[bytes]:
            comma = b""
            yield b"["
            for one in objects:
                matches = all(one.get(key) == value for key, value in wanted)
                yield comma + msgspec.json.encode(one) if matches else b""
                comma = b"," if matches else comma
            yield b"]"

        return _sliced(pieces())

    async def one(
        self, viewer: Account, id: str, kind: str, name: str | None, query: ClicsQuery
    ) -> ClicsObject:
        """An object by its id or, with None, the contest or its state."""
        record = await self._record(viewer, id, query)
        objects: Iterable[ClicsObject]
        if kind in ("submissions", "judgements"):
            objects = (one for found, one in record.judged(_number(name), _number(name)) if found == kind)
        elif kind == "teams":
            view = record.view
            objects = (view.as_team(team) for team in view.teams() if view.onlooker.sees(team).id == name)
        else:
            objects = await self._objects(record, kind)
        for one in objects:
            if name is None or one.get("id") == name:
                return one
        raise not_found(f"{name} among the {kind} of {record.contest.id}")

    async def scoreboard(self, viewer: Account, id: str, query: ClicsQuery) -> Chunks:
        record = await self._record(viewer, id, query)
        view = record.view
        board = view.as_known(view.ranked_in(query.group_id) if query.group_id else view.board)
        return _sliced(scoreboard(board, record.now_ms, record.state, view.onlooker))

    async def source(self, viewer: Account, id: str, name: str) -> bytes:
        """A submission's files as a zip file, for staff and for its own team."""
        if not (await self.one(viewer, id, "submissions", name, ClicsQuery()))["files"]:
            raise forbidden("only the jury and its own team may read a submission")
        files = plainly_named(submissions.work(self.db.reader, _number(name)).source)
        return b"".join(zipped(files.items(), self.clock()))

    def feed(self, viewer: Account, id: str, query: ClicsQuery) -> Chunks:
        """The event feed. It has an empty line when all is quiet, and ends when the daemon stops."""
        contest = self._contest(viewer, id)
        if query.since_id is not None:
            raise InputError("since_id is from before CLICS 2022-07; use since_token")
        newest = feeds.newest_event(self.db.reader, self._reader(viewer, contest), 0, self.events.last)
        feed, signal = Feed(query.since_token, newest, self._key), self.events.signal("feed", contest.id)
        if not permissions.may_observe(viewer, contest.id):
            others = sum(account == viewer.id for account in self._open.values())
            if others >= _FEW_FEEDS and others * feeds.size(self.db.reader, contest.id) > _MOST_REMEMBERED:
                raise Refusal(429, "too_many_streams", "too many feeds of this contest are open", 5)
            self._open[feed] = viewer.id

        async def chunks() -> Chunks:
            awards: list[ClicsObject] = []
            awarded = None  # what they were worked out from
            spoke = time.monotonic()
            while not self.events.closed.is_set():
                record = await self._record(viewer, id, query)
                seen, reader, view = signal.count, self._reader(viewer, record.contest), record.view
                number = feeds.newest_event(self.db.reader, reader, feed.number, self.events.last)
                new = feeds.events_of(self.db.reader, reader, feed.number, number, MOST_EVENTS + 1)
                live = self.scoreboards.live(record.contest)
                changes = (live.jury if view.onlooker.staff else live.public).count
                if awarded != (basis := (changes, view.begun, record.state.ended, view.onlooker)):
                    awards, awarded = list(await self._objects(record, "awards")), basis
                async for chunk in _sliced(feed.catch_up(record, awards, new, number)):
                    spoke = time.monotonic()
                    yield chunk
                if not query.stream:
                    return
                del record, view  # or a quiet feed would keep outdated standings in memory
                await asyncio.sleep(_GAP_SECONDS)
                with suppress(TimeoutError):
                    await asyncio.wait_for(signal.wait(seen), spoke + _QUIET_SECONDS - time.monotonic())
                if time.monotonic() >= spoke + _QUIET_SECONDS:
                    spoke = time.monotonic()
                    yield b"\n"

        return chunks()

    async def submit(
        self, account: Account, id: str, wanted: ClicsSubmission, files: dict[str, bytes] | None = None
    ) -> ClicsObject:
        """Submits for the account's team. `files` are given by a client that sends them unzipped."""
        contest = self._contest(account, id)
        if permissions.may_observe(account, contest.id):
            raise forbidden("only teams submit through this API")
        self._check_claims(account, contest, wanted, wanted.team_id)
        if files is None:
            if len(wanted.files) != 1 or wanted.files[0].mime not in (None, "application/zip"):
                raise InputError("files must hold one zip file")
            files = await asyncio.to_thread(_unzipped, wanted.files[0].data)
        named = {"problem_id": wanted.problem_id, "language": wanted.language_id, "contest_id": contest.id}
        given = {**named, "files": files, "entry": wanted.entry_point or None}
        receipt = await self.intake.submit(account, converted(given, NewSubmission, "submission"))
        return await self.one(account, id, "submissions", str(receipt.submission_id), ClicsQuery())

    async def clarify(self, account: Account, id: str, wanted: ClicsClarification) -> ClicsObject:
        """A team asks, or the jury answers or announces. With no recipient, the jury tells every team."""
        contest = self._contest(account, id)
        self._check_claims(account, contest, wanted, wanted.from_team_id)
        to = {*(wanted.to_team_ids or ()), *filter(None, [wanted.to_team_id])}
        new = NewClarification(text=wanted.text, problem_id=wanted.problem_id)
        if not permissions.may(account, "answer", contest.id):
            if to or wanted.to_group_ids:
                raise forbidden("a team can write only to the jury")
            said = await self.clarifications.ask(account, id, new)
            return await self.one(account, id, "clarifications", str(said.id), ClicsQuery())
        if len(to) > 1 or wanted.to_group_ids:
            raise InputError("a message goes to one team or to all; send one for each team")
        team, reply_to = next(iter(to), None), None
        if team and teams.get(self.db.reader, contest.id, team) is None:
            raise InputError(f"{contest.id} has no team {team}")
        if wanted.reply_to_id is not None:
            question = await self.one(account, id, "clarifications", wanted.reply_to_id, ClicsQuery())
            if team not in (None, question["from_team_id"]):
                raise InputError("an answer goes to the team that asked, or to all")
            reply_to = _number(wanted.reply_to_id)
        new = msgspec.structs.replace(new, reply_to=reply_to, team=team, everyone=team is None)
        said = await self.clarifications.tell(account, id, new)
        return await self.one(account, id, "clarifications", str(said.id), ClicsQuery())

    def _check_claims(
        self,
        account: Account,
        contest: Contest,
        wanted: ClicsSubmission | ClicsClarification,
        team_id: str | None,
    ) -> None:
        if wanted.id or wanted.time or wanted.contest_time:
            raise InputError("the judge chooses the id and the time; leave them out")
        own = teams.of_account(self.db.reader, contest.id, account.id)
        if team_id is not None and not (own and own.id == team_id):
            raise forbidden("you can write only for your own team")

    def _contest(self, viewer: Account, id: str) -> Contest:
        contest = permissions.contest_for(self.db.reader, viewer, id)
        if not self.scoreboards.is_shown(viewer, contest):
            raise permissions.not_registered(viewer, contest)
        return contest

    def _reader(self, viewer: Account, contest: Contest) -> feeds.FeedReader:
        db, staff = self.db.reader, permissions.may_observe(viewer, contest.id)
        team = self.db.recall(teams.of_account, contest.id, viewer.id)
        rivals = not permissions.sees_only_own(db, viewer, contest, self.clock())
        return feeds.FeedReader(contest, staff, team.id if team else None, rivals)

    async def _record(self, viewer: Account, id: str, query: ClicsQuery) -> ContestRecord:
        """What the viewer may know, as of every event so far."""
        standings = await self.scoreboards.live(self._contest(viewer, id)).current(patiently=True)
        db, contest, now = self.db.reader, standings.contest, self.clock()
        reader = self._reader(viewer, permissions.contest_for(db, viewer, id))
        onlooker, begun = (
            Onlooker(reader.team, reader.staff),
            permissions.has_begun_for(db, viewer, contest, now),
        )
        view = ClicsView(
            standings, onlooker, begun, live=True, strict=query.strict, private=not reader.rivals
        )
        reads_messages = reader.staff or permissions.takes_part(db, viewer, contest)
        return ContestRecord(db, view, now, self.catalog.problem, reads_messages)

    async def _objects(self, record: ContestRecord, kind: str) -> Iterable[ClicsObject]:
        view, final = record.view, kind == "awards" and record.state.ended is not None
        if kind == "runs":  # results of single tests are not served, but tools expect the endpoint
            return ()
        if kind not in PROPERTIES:
            raise not_found("such endpoint")
        if final and len(view.board.rows) > _LARGEST_ON_THE_LOOP:
            return await asyncio.to_thread(view.awards, view.board.copy(), final)
        return view.awards(view.board, final) if kind == "awards" else record.collection(kind)

    def _heard(self, new: Sequence[Event]) -> None:
        for event in new:
            holders = contests.holding(self.db.reader, event.problem or "") if event.kind == "problem" else ()
            for id in event.contest, *(contest.id for contest in holders):
                self.events.fire("feed", id)


async def _sliced(pieces: Iterable[bytes]) -> Chunks:
    """Joins pieces into chunks, and gives the event loop a turn after each, every few milliseconds."""
    chunk, pause = bytearray(), time.perf_counter() + _SLICE_SECONDS
    for piece in pieces:
        chunk += piece
        if time.perf_counter() > pause:
            if chunk:
                yield bytes(chunk)
            time.sleep(_BREATH_SECONDS)
            await asyncio.sleep(0)
            chunk, pause = bytearray(), time.perf_counter() + _SLICE_SECONDS
    if chunk:
        yield bytes(chunk)


def _number(name: str | None) -> int:
    """The number that an id stands for. No object has 0."""
    return int(name) if name and name.isascii() and name.isdigit() and len(name) < 19 else 0


def _unzipped(data: bytes) -> dict[str, bytes]:
    with suppress(zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError):
        archive = zipfile.ZipFile(io.BytesIO(data))
        listed = [info for info in archive.infolist() if not info.filename.endswith("/")]
        if len(listed) > _MOST_FILES or sum(info.file_size for info in listed) > _MOST_UNZIPPED:
            raise too_large(f"a submission has at most {_MOST_FILES} files and {_MOST_UNZIPPED >> 20} MiB")
        if len({info.filename for info in listed}) < len(listed):
            raise InputError("two files in the zip file have the same name")
        # Only these two unpack no more than they are asked for.
        if all(info.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for info in listed):
            return {info.filename: _whole(archive, info) for info in listed}
    raise InputError("the files are not a plain zip file")


def _whole(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> bytes:
    with archive.open(info) as file:
        return file.read(info.file_size + 1)
