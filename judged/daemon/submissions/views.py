"""What a viewer is told of a submission. Every answer, event and page goes through here."""

from collections.abc import Sequence
from functools import partial
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from judged.daemon.core import Daemon
from judged.daemon.refusal import not_found
from judged.judging.results import Case, Detail, GroupResult, Judgement, Verdict
from judged.packages.model import Feedback
from judged.store import accounts, submissions, versions
from judged.store.accounts import Account
from judged.store.submissions import Filter, Mode, Submission

Status = Literal["Queued", "Compiling", "Running", "Done"]
Sight = Feedback | Literal["jury"]

TIME_STEP_MS = 100
MEMORY_STEP_KB = 16 << 10
_INTERNAL_ERROR = (
    "The judge failed on this submission. It carries no penalty, and an admin can have it judged again."
)


class CaseView(Struct, frozen=True, kw_only=True, omit_defaults=True):
    name: str
    verdict: Verdict
    runtime_ms: int | None = None
    memory_kb: int | None = None
    sample: bool = False
    exact_score: str | None = None
    message: str = ""
    team_message: str = ""
    detail: Detail | None = None


class SubmissionView(Struct, frozen=True, kw_only=True):
    """None stands for what is not known yet, and for what the viewer may not see."""

    submission_id: int
    status: Status
    queue_position: int | None = None
    user: str
    problem_id: str
    problem_version: int
    contest_id: str | None
    team_id: str | None
    mode: Mode
    language: str
    created_ms: int
    ignored: bool
    by_hand: bool
    verdict: Verdict | None = None
    score: float | None = None
    exact_score: str | None = None
    max_score: float | None = None
    cases_passed: int | None = None
    cases_total: int | None = None
    failed_case: str | None = None
    runtime_ms: int | None = None
    memory_kb: int | None = None
    rounded: bool = False  # up, those two
    toolchain: str | None = None
    message: str = ""
    cases: tuple[CaseView, ...] = ()
    groups: tuple[GroupResult, ...] = ()


class History(Struct, frozen=True):
    submissions: list[SubmissionView]
    next_cursor: str | None


def find(daemon: Daemon, viewer: Account, id: int) -> Submission:
    submission = submissions.get(daemon.db.reader, id)
    if submission is None or not daemon.policy.may_see(viewer, submission):
        raise not_found(f"submission {id}")
    return submission


def sight(daemon: Daemon, viewer: Account, submission: Submission) -> Sight:
    if viewer.has("jury"):
        return "jury"
    return "progress" if submission.mode == "run" else daemon.policy.feedback(submission)


def status_of(daemon: Daemon, submission: Submission) -> Status:
    if submission.verdict:
        return "Done"
    if submission.state != "running":
        return "Queued"
    return "Running" if daemon.live.progress_of(submission) else "Compiling"


def view(daemon: Daemon, viewer: Account, submission: Submission, with_cases: bool = True) -> SubmissionView:
    db, level = daemon.db.reader, sight(daemon, viewer, submission)
    result, author = submissions.result(db, submission), accounts.find(db, "id", submission.account)
    status = status_of(daemon, submission)
    facts = SubmissionView(
        submission_id=submission.id,
        status=status,
        queue_position=daemon.line.position(submission.id) if status == "Queued" else None,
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
    )
    if result:
        told, cases = _disclose(facts, result.judgement, level), result.judgement.cases
    elif status == "Running" and level != "verdict" and (progress := daemon.live.progress_of(submission)):
        told, cases = replace(facts, cases_total=progress.cases_total), tuple(progress.cases)
    else:
        return facts
    shown = with_cases and (told.verdict != "IE" or level == "jury")
    return replace(told, cases=case_views(cases, level)) if shown else told


async def history(
    daemon: Daemon, viewer: Account, matching: Filter, before: int | None, limit: int
) -> History:
    """Without the cases, which would make a page large."""
    page = partial(submissions.page, matching=matching, before=before, limit=limit + 1)
    everyones = matching.account is None and matching.team is None  # a search may pass over all of them
    found = await daemon.db.read(page) if everyones else page(daemon.db.reader)
    visible = [submission for submission in found[:limit] if daemon.policy.may_see(viewer, submission)]
    views = [view(daemon, viewer, submission, with_cases=False) for submission in visible]
    return History(views, str(found[limit - 1].id) if len(found) > limit else None)


def _disclose(facts: SubmissionView, judgement: Judgement, level: Sight) -> SubmissionView:
    """Adds as much of the judgement as the level allows, apart from its cases."""
    verdict = judgement.verdict
    told = replace(
        facts,
        verdict=verdict,
        score=judgement.score,
        exact_score=judgement.exact_score,
        max_score=judgement.max_score,
        groups=judgement.groups,
        toolchain=judgement.toolchain or None,
    )
    if verdict == "IE" and level != "jury":  # the cause may quote a checker, or name the host's files
        return replace(told, message=_INTERNAL_ERROR)
    if level == "verdict":
        return replace(told, message=judgement.message if verdict == "CE" else "")
    told = replace(told, cases_passed=judgement.cases_passed, cases_total=judgement.cases_total)
    if level != "progress" or all(case.sample for case in judgement.cases):
        told = replace(told, message=judgement.message, failed_case=judgement.failed_case)
        return replace(told, runtime_ms=judgement.runtime_ms, memory_kb=judgement.memory_kb)
    numbered = enumerate(judgement.cases, 1)
    if failed := next(
        (_case_view(c, n, level) for n, c in numbered if c.name == judgement.failed_case), None
    ):
        told = replace(told, message=failed.message, failed_case=failed.name)
    # Exact figures would be a channel through which a program could spell out a secret test.
    runtime_ms = _round_up(judgement.runtime_ms, TIME_STEP_MS)
    memory_kb = _round_up(judgement.memory_kb, MEMORY_STEP_KB)
    return replace(told, runtime_ms=runtime_ms, memory_kb=memory_kb, rounded=True)


def case_views(cases: Sequence[Case], level: Sight, start: int = 0) -> tuple[CaseView, ...]:
    """Those from index `start` on."""
    if level == "verdict":
        return ()
    return tuple(_case_view(case, number, level) for number, case in enumerate(cases[start:], start + 1))


def _case_view(case: Case, number: int, level: Sight) -> CaseView:
    if level == "jury" or (case.verdict != "IE" and (case.sample or level == "full")):
        return CaseView(**{field: getattr(case, field) for field in CaseView.__struct_fields__})
    return CaseView(name=f"test {number}", verdict=case.verdict)


def _round_up(value: int, step: int) -> int:
    return max(1, -(-value // step)) * step
