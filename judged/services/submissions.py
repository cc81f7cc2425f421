"""Submissions once they are in: showing, listing and following them."""

import asyncio
from collections.abc import AsyncGenerator, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple, cast

from msgspec.structs import asdict, replace

from judged.contest.model import Contest
from judged.dispatch.live import Live
from judged.errors import InputError
from judged.judging.results import Verdict
from judged.languages import language_named
from judged.schema.accounts import Account
from judged.schema.submissions import (
    OUTPUT,
    CaseEvent,
    CaseView,
    SourceView,
    StatusEvent,
    SubmissionList,
    SubmissionQuery,
    SubmissionView,
)
from judged.services import permissions
from judged.services.accounts import account_named
from judged.services.catalog import Catalog
from judged.services.events import Service
from judged.services.feedback import Sight, case_views, disclose, stage_of
from judged.services.refusals import forbidden, not_found
from judged.services.teams import team_named
from judged.store import accounts, contests, fleet, submissions, teams, versions
from judged.store.database import Connection
from judged.store.events import Event
from judged.store.line import Line
from judged.store.submissions import BestResult, Submission, SubmissionFilter
from judged.words import VERDICT_NAMES, Feedback

_TICK_SECONDS = 0.5  # places in line are looked up this often, since every claim would change them all


class Names(NamedTuple):
    problem: str
    contest: str
    team: str


@dataclass
class Submissions(Service):
    catalog: Catalog
    line: Line
    live: Live
    feedback: Feedback  # for problems that state no level

    def __post_init__(self) -> None:
        self.events.listeners.append(self._heard)

    def show(self, viewer: Account, id: int) -> SubmissionView:
        return self.view(viewer, self._find(viewer, id))

    def source(self, viewer: Account, id: int) -> SourceView:
        submission = self._find(viewer, id)
        return SourceView(submission.language, submissions.work(self.db.reader, id).source.files)

    async def listing(self, viewer: Account, query: SubmissionQuery) -> SubmissionList:
        """One page of them, newest first and without their cases."""
        matching, limit = self._filter(viewer, query), query.limit
        before = whole_number(query.cursor, "cursor") if query.cursor else None
        page = partial(submissions.page, matching=matching, before=before, limit=limit + 1)
        everyones = matching.account is None and matching.team is None  # a search may pass over all of them
        found = await self.db.read(page) if everyones else page(self.db.reader)
        visible = [
            one for one in found[:limit] if permissions.may_see_submission(self.db.reader, viewer, one)
        ]
        views = [self.view(viewer, one, with_cases=False) for one in visible]
        return SubmissionList(views, str(found[limit - 1].id) if len(found) > limit else None)

    def is_dead_letter(self, viewer: Account, id: int) -> bool:
        """True if it can be retried. One that failed in a rejudge still shows its earlier verdict."""
        return self._find(viewer, id).state == "dead"

    def takes_score(self, viewer: Account, id: int) -> bool:
        """True if an override may give it a score, which it need not have yet, as after an IE."""
        submission = self._find(viewer, id)
        served = versions.current(self.db.reader, submission.problem)
        return self.catalog.problem(served.id if served else submission.version).scored

    def best_results(self, account: Account) -> dict[str, BestResult]:
        """The account's best result on each problem that it, or its team in a contest, has tried."""
        return submissions.best_results(self.db.reader, account.id)

    def names(self, views: Iterable[SubmissionView]) -> dict[int, Names]:
        """What people call each submission's problem, contest and team, by the submission's id."""
        found, recall = {}, self.db.recall
        for view in views:
            served = recall(versions.current, view.problem_id)
            contest = recall(contests.get, view.contest_id) if view.contest_id else None
            team = recall(teams.get, contest.id, view.team_id) if contest and view.team_id else None
            listed = contest and (contest.aside(view.problem_id) or contest.problem(view.problem_id))
            # Once a contest has taken a practice problem's slug, the served title may be a secret.
            open_title = served.title if served and not recall(permissions.closed_by, view.problem_id) else ""
            title = listed.name if listed else open_title
            found[view.submission_id] = Names(
                title, contest.name if contest else "", team.name if team else ""
            )
        return found

    def test_file(self, actor: Account, id: int, number: int, part: str) -> Path | bytes:
        """The path of a judged test's `input` or `answer`, or the `output` on it, compressed with zlib."""
        submission = self._find(actor, id)
        permissions.require(actor, "see everything", submission.contest)
        result = submissions.result(self.db.reader, submission)
        if result is None or not 1 <= number <= len(result.judgement.cases):
            raise not_found(f"test {number} in the result of submission {id}")
        name = result.judgement.cases[number - 1].name
        if part == "output":
            if (packed := submissions.output(self.db.reader, submission, name)) is None:
                raise not_found("copy of that output; a rejudge of this submission makes one")
            return packed
        test = next(
            (one for one in self.catalog.problem(result.version_id).root.tests() if one.name == name), None
        )
        if test is None or (file := test.input if part == "input" else test.answer) is None:
            raise not_found(f"{part} of test {number}")
        return self.catalog.data.snapshots / file.path

    def view(self, viewer: Account, submission: Submission, with_cases: bool = True) -> SubmissionView:
        """What a viewer who may see the submission is told of it."""
        db, level, stage = self.db.reader, self._sight(viewer, submission), stage_of(submission, self.live)
        result, author = submissions.result(db, submission), accounts.find(db, "id", submission.account)
        facts = SubmissionView(
            submission_id=submission.id,
            status=stage,
            queue_position=self.line.position(submission.id) if stage == "Queued" else None,
            user=author.name if author else "",
            problem_id=submission.problem,
            problem_version=result.version if result else versions.get(db, submission.version).number,
            contest_id=submission.contest,
            team_id=submission.team,
            mode=submission.mode,
            language=submission.language,
            created_ms=submission.created_ms,
            ignored=bool(submission.ignored),
            by_hand=submission.hand_run is not None,
            reason=submission.reason,
            credit=self._credit(submission),
            worker=fleet.worker_of(db, submission.id, submission.judged_run) if level == "jury" else None,
        )
        if result:
            told, cases = disclose(facts, result.judgement, level), result.judgement.cases
        elif stage == "Running" and level != "verdict" and (progress := self.live.progress_of(submission)):
            told, cases = replace(facts, cases_total=progress.cases_total), tuple(progress.cases)
        else:
            return facts
        shown = with_cases and (told.verdict != "IE" or level == "jury")
        return replace(told, cases=case_views(cases, level)) if shown else told

    def follow(self, viewer: Account, id: int) -> AsyncGenerator[list[tuple[str, object]]]:
        """A submission's stream: everything so far, then what is new, up to the verdict.

        An empty batch says that nothing is new. It ends early if the daemon stops or the submission is
        deleted. After a failed attempt, the cases start again from number 1.
        """
        self._find(viewer, id)
        return self._batches(viewer, id)

    async def _batches(self, viewer: Account, id: int) -> AsyncGenerator[list[tuple[str, object]]]:
        told: StatusEvent | None = None
        sent, attempts = 0, 0
        with self.live.following(id) as news:
            while True:
                news.clear()
                submission = self._find(viewer, id)
                if submission.attempts != attempts and not submission.verdict:
                    sent, attempts = 0, submission.attempts
                level, stage = self._sight(viewer, submission), stage_of(submission, self.live)
                if stage == "Done":
                    final = self.view(viewer, submission)
                    first = [] if told else [("status", StatusEvent(id, stage, None, final.cases_total))]
                    yield [*first, *_case_events(final.cases[sent:], sent), ("verdict", final)]
                    return

                progress = self.live.progress_of(submission) if level != "verdict" else None
                position = self.line.position(id) if stage == "Queued" else None
                now = StatusEvent(id, stage, position, progress.cases_total if progress else None)
                cases = case_views(progress.cases, level, sent) if progress else ()
                yield [*([] if now == told else [("status", now)]), *_case_events(cases, sent)]
                told, sent = now, sent + len(cases)

                if self.events.closed.is_set() and not news.is_set():
                    return
                with suppress(TimeoutError):
                    async with asyncio.timeout(_TICK_SECONDS):
                        await news.wait()

    def _find(self, viewer: Account, id: int) -> Submission:
        submission = submissions.get(self.db.reader, id)
        if submission is None or not permissions.may_see_submission(self.db.reader, viewer, submission):
            raise not_found(f"submission {id}")
        return submission

    def _credit(self, submission: Submission) -> str | None:
        """The share of its score that counts, if it was late by its team's deadline as that is now."""
        contest = self.db.recall(contests.get, submission.contest) if submission.contest else None
        if not (contest and contest.late and submission.team and submission.mode == "submit"):
            return None
        due = contest.deadline_ms(self.db.recall(teams.get, contest.id, submission.team))
        if due is None or submission.created_ms < due:
            return None
        return step.credit if (step := contest.late_step(submission.created_ms - due)) else "0"

    def _sight(self, viewer: Account, submission: Submission) -> Sight:
        jury = permissions.is_jury(viewer, submission.contest)
        return "jury" if jury else self.feedback_of(submission)

    def feedback_of(self, submission: Submission) -> Feedback:
        """How much its sender and their team are told of it."""
        db = self.db.reader
        if submission.mode == "run":
            return "progress"
        if submission.contest and (contest := contests.get(db, submission.contest)):
            return contest.feedback
        if permissions.closed_by(db, submission.problem):  # practised before a contest took it
            return "verdict"
        # Today's level, since a rejudge may have run it on tests that its own version did not have.
        served = versions.current(db, submission.problem)
        return self.catalog.problem(served.id if served else submission.version).feedback or self.feedback

    def _filter(self, viewer: Account, query: SubmissionQuery) -> SubmissionFilter:
        db = self.db.reader
        contest = permissions.contest_for(db, viewer, query.contest_id) if query.contest_id else None
        problem = query.problem_id
        if contest and problem and (listed := contest.aside(problem) or contest.problem(problem)):
            problem = listed.id
        return replace(
            _whose(db, viewer, query, contest),
            contest=contest.id if contest else None,
            problem=problem,
            language=query.language and language_id(query.language),
            verdict=verdict_code(query.verdict) if query.verdict else None,
        )

    def _heard(self, events: Sequence[Event]) -> None:
        for event in events:
            if event.kind == "result" and event.subject:
                self.live.touch(event.subject)
            elif event.kind == "results":
                self.live.touch_all()


def language_id(name: str) -> str:
    """The id of a language as somebody typed it to pick submissions. One that is unknown is refused."""
    return OUTPUT if name.lower() == OUTPUT else language_named(name).id


def verdict_code(typed: str) -> Verdict:
    if typed.upper() not in VERDICT_NAMES:
        raise InputError(f"there is no verdict {typed}; use one of {', '.join(VERDICT_NAMES)}")
    return cast(Verdict, typed.upper())


def whole_number(text: str, name: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) <= 18):
        raise InputError(f"the {name} must be a whole number, not {text[:40]!r}")
    return int(text)


def _whose(
    db: Connection, viewer: Account, query: SubmissionQuery, contest: Contest | None
) -> SubmissionFilter:
    """Whose submissions are asked for. By default the viewer's own; in a contest, their whole team's."""
    jury = permissions.is_jury(viewer, contest.id if contest else None)
    if not (query.all or query.user or query.team):
        team = teams.of_account(db, contest.id, viewer.id) if contest and not jury else None
        return SubmissionFilter(team=team.id) if team else SubmissionFilter(account=viewer.id)
    if not jury:
        raise forbidden("only the jury may list other users' submissions")
    if query.team and not contest:
        raise InputError("say which contest the team is in")
    return SubmissionFilter(
        account=account_named(db, query.user).id if query.user else None,
        team=team_named(db, contest, query.team).id if contest and query.team else None,
    )


def _case_events(cases: tuple[CaseView, ...], before: int) -> list[tuple[str, object]]:
    return [("case_result", CaseEvent(number=n, **asdict(case))) for n, case in enumerate(cases, before + 1)]
