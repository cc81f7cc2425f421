"""A contest's record and its sources, each written from one consistent state of the database."""

import io
import re
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import PurePosixPath
from typing import IO

import msgspec

from judged.contest import rules
from judged.contest.awards import results_tsv
from judged.contest.clics.feed import FeedContent, FeedLanguage, FeedProblem, events
from judged.contest.clics.scoreboard import scoreboard, state
from judged.contest.grades import as_csv, as_workbook, grades
from judged.contest.model import Contest, CountedSubmission, Leaderboard, Team
from judged.contest.standings import Onlooker
from judged.languages import languages
from judged.packages.model import Problem
from judged.schema.accounts import Account
from judged.services import permissions
from judged.services.ceremony import final_board
from judged.services.events import Service
from judged.services.permissions import Action
from judged.services.scoreboards import built
from judged.similarity.model import HandIn
from judged.source import Source
from judged.store import clarifications, contests, submissions, teams, versions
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
            archive = zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED, compresslevel=1)
            for name, content in _files(db, contest, now):
                archive.writestr(name, content)
            archive.writestr("scoreboard.html", self.as_page(final_board(db, contest, now)))
            archive.close()  # not after a failure, which would make half an export look whole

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
    board, runs = built(db, contest).jury, contests.entered(db, contest)
    last = teams.last_deadline_ms(db, contest)
    final = last is not None and last <= now_ms and all(e.run.verdict not in rules.PENDING for e in runs)
    history = FeedContent(
        board=board,
        state=state(contest, now_ms, last if final else None),
        facts={problem.id: _facts(db, problem.id) for problem in contest.problems},
        languages=_dialects(contest, runs),
        runs=runs,
        messages=clarifications.every(db, contest.id),
    )
    yield "event-feed.ndjson", b"".join(events(history))
    yield "scoreboard.json", b"".join(scoreboard(board, now_ms, history.state, Onlooker(staff=True))) + b"\n"
    yield "results.tsv", results_tsv(board)
    table = grades(board, teams.members(db, contest.id))
    yield "grades.csv", as_csv(table)
    yield "grades.xlsx", as_workbook(table)
    for one, team, label, source in _submitted(db, contest):
        packed = io.BytesIO()
        folder = (
            f"sources/{label}/{team.id}/{one.id}-{'ignored' if one.ignored else one.verdict or 'pending'}"
        )
        with zipfile.ZipFile(packed, "w") as archive:
            for name, content in _plainly_named(source.files).items():
                archive.writestr(name, content)
                yield f"{folder}/{name}", content
        yield f"submissions/{one.id}/files.zip", packed.getvalue()


def _plainly_named(files: dict[str, bytes]) -> dict[str, bytes]:
    """The files, with nothing left in their names that a shell or a path gives a meaning to."""
    named: dict[str, bytes] = {}
    for name, content in files.items():
        parts = [re.sub(r"^[.-]|[^\w.+-]", "_", part)[-60:] for part in PurePosixPath(name).parts]
        plain = "/".join(parts) or "_"
        while any(f"{plain}/".startswith(f"{other}/") or other.startswith(f"{plain}/") for other in named):
            plain = f"{len(named)}_{plain}"
        named[plain] = content
    return named


def _facts(db: Connection, slug: str) -> FeedProblem:
    if (version := versions.current(db, slug)) is None:  # of a draft
        return FeedProblem(0, 0, 0, 0, 0)
    problem = msgspec.msgpack.decode(versions.body(db, version.id), type=Problem)
    limits, tests = problem.limits, sum(1 for _ in problem.root.tests())
    return FeedProblem(tests, limits.time_ms or 0, limits.memory_mib, limits.output_mib, limits.source_kib)


def _dialects(contest: Contest, runs: list[CountedSubmission]) -> list[FeedLanguage]:
    known = {
        id: FeedLanguage(id, language.name, tuple(language.extensions))
        for id, language in languages().items()
    }
    ids = {entry.language for entry in runs} | set(contest.languages or known)
    return [known.get(id) or FeedLanguage(id, id, ()) for id in sorted(ids)]
