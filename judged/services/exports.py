"""A contest's record and its sources, each written from one consistent state of the database."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from itertools import chain
from typing import IO

import msgspec

from judged.contest.archive import plainly_named, zipped
from judged.contest.awards import results_tsv
from judged.contest.clics.objects import ClicsView
from judged.contest.clics.scoreboard import scoreboard
from judged.contest.grades import as_csv, as_workbook, grades
from judged.contest.model import Contest, Leaderboard, Team
from judged.contest.standings import Onlooker
from judged.schema.accounts import Account
from judged.services import permissions
from judged.services.ceremony import final_board
from judged.services.events import Service
from judged.services.feeds import ContestRecord, exported
from judged.services.permissions import Action
from judged.services.scoreboards import built
from judged.similarity.model import HandIn
from judged.source import Source
from judged.store import feeds, submissions, teams, versions
from judged.store.database import Connection, StorageError, connect_to_read
from judged.store.submissions import Submission

Writer = Callable[[IO[bytes]], None]  # to be called in a thread


@dataclass
class Exports(Service):
    as_page: Callable[[Leaderboard], bytes]  # draws a board as one HTML file

    def sources(self, actor: Account, id: str) -> Writer:
        """The JSON list of hand-ins that `judge similar` compares."""

        def write(db: Connection, contest: Contest, out: IO[bytes]) -> None:
            out.write(b"[")
            for number, hand_in in enumerate(hand_ins(db, contest)):
                out.write(b"," * (number > 0) + msgspec.json.encode(hand_in))
            out.write(b"]")

        return self._writer(actor, id, "see everything", write)

    async def export(self, actor: Account, id: str) -> Writer:
        """A zip file with the jury's view, frozen or not, since the resolver is played before the thaw."""
        name, now = permissions.contest_for(self.db.reader, actor, id, "direct").id, self.clock()
        with suppress(StorageError):  # a full disk is a good reason to export
            await self.db.write(lambda db: self.events.audit(db, actor, "export", "", name))

        def write(db: Connection, contest: Contest, out: IO[bytes]) -> None:
            page = "scoreboard.html", self.as_page(final_board(db, contest, now))
            out.writelines(zipped(chain([page], _files(db, contest, now)), now))

        return self._writer(actor, id, "direct", write)

    def _writer(
        self, actor: Account, id: str, needs: Action, write: Callable[[Connection, Contest, IO[bytes]], None]
    ) -> Writer:
        def on_one_state(out: IO[bytes]) -> None:
            with closing(connect_to_read(self.db.path)) as db, db:
                write(db, permissions.contest_for(db, actor, id, needs), out)

        return on_one_state


def _submitted(db: Connection, contest: Contest) -> Iterator[tuple[Submission, Team, str, Source]]:
    """The teams' submissions, ignored ones too, each with its team, its problem's label and its source."""
    entered = {team.id: team for team in teams.every(db, contest.id)}
    labels = {problem.id: problem.label for problem in contest.problems}
    for one in submissions.select(db, "contest = ? AND mode = 'submit' ORDER BY id", contest.id):
        if team := entered.get(one.team or ""):
            yield (
                one,
                team,
                labels.get(one.problem, f"withdrawn.{one.problem}"),
                submissions.work(db, one.id).source,
            )


def hand_ins(db: Connection, contest: Contest) -> Iterator[HandIn]:
    names = Counter(team.name for team in teams.every(db, contest.id))
    for one, team, label, source in _submitted(db, contest):
        if one.language != "output":
            yield HandIn(
                problem=label,
                author=team.name if names[team.name] == 1 else f"{team.name} ({team.id})",
                name=str(one.id),
                files=source.files,
                submitted=datetime.fromtimestamp(one.created_ms / 1000, UTC),
                language=one.language,
                problem_id=one.problem,
            )


def _files(db: Connection, contest: Contest, now_ms: int) -> Iterator[tuple[str, bytes]]:
    # The sources go first, so that the client can write them out while the feed is made.
    labels = {problem.id: problem.label for problem in contest.problems}
    for id, team, slug, outcome, source in feeds.sources(db, contest.id):
        files = plainly_named(source).items()
        for name, content in files:
            yield f"sources/{labels.get(slug) or f'withdrawn.{slug}'}/{team}/{id}-{outcome}/{name}", content
        yield f"submissions/{id}/files.zip", b"".join(zipped(files, now_ms))
    view = ClicsView(built(db, contest), Onlooker(staff=True))
    board, record = view.board, ContestRecord(db, view, now_ms, partial(versions.problem, db))
    yield "event-feed.ndjson", b"".join(exported(record, view.awards(board, final=True)))
    yield "scoreboard.json", b"".join(scoreboard(board, now_ms, record.state, view.onlooker)) + b"\n"
    yield "results.tsv", results_tsv(board)
    table = grades(board, teams.members(db, contest.id))
    yield "grades.csv", as_csv(table)
    yield "grades.xlsx", as_workbook({"Grades": table})
