"""Feedback levels: how much of a judgement a viewer is told. Every reply and page goes through here."""

from collections.abc import Sequence
from typing import Literal

from msgspec.structs import replace

from judged.dispatch.live import Live
from judged.judging.results import Case, Judgement
from judged.schema.submissions import CaseView, Stage, SubmissionView
from judged.store.submissions import Submission
from judged.words import Feedback

Sight = Feedback | Literal["jury"]

_SEE_SECRETS = ("full", "jury")
TIME_STEP_MS = 100
MEMORY_STEP_KB = 16 << 10
_INTERNAL_ERROR = (
    "The judge failed on this submission. It carries no penalty, and an admin can have it judged again."
)


def stage_of(submission: Submission, live: Live) -> Stage:
    if submission.verdict:
        return "Done"
    if submission.state != "running":
        return "Queued"
    return "Running" if live.progress_of(submission) else "Compiling"


def disclose(facts: SubmissionView, judgement: Judgement, level: Sight) -> SubmissionView:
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
        image=judgement.image or None,
        sandbox=judgement.sandbox or None,
        entry=judgement.entry or None,
    )
    if verdict == "IE" and level != "jury":  # the cause may quote a checker, or name the host's files
        return replace(told, message=_INTERNAL_ERROR)
    if level == "verdict":
        return replace(told, message=judgement.message if verdict == "CE" else "")
    told = replace(told, cases_passed=judgement.cases_passed, cases_total=judgement.cases_total)
    if level in _SEE_SECRETS or all(case.sample for case in judgement.cases):
        told = replace(told, message=judgement.message, failed_case=judgement.failed_case)
        return replace(told, runtime_ms=judgement.runtime_ms, memory_kb=judgement.memory_kb)

    for number, case in enumerate(judgement.cases, 1):
        if case.name == judgement.failed_case:
            failed = _case_view(case, number, level)
            told = replace(told, message=failed.message, failed_case=failed.name)
    # Exact figures would be a channel through which a program could spell out a secret test.
    runtime_ms = _round_up(judgement.runtime_ms, TIME_STEP_MS)
    memory_kb = _round_up(judgement.memory_kb, MEMORY_STEP_KB)
    return replace(told, runtime_ms=runtime_ms, memory_kb=memory_kb, rounded=True)


def case_views(cases: Sequence[Case], level: Sight, start: int = 0) -> tuple[CaseView, ...]:
    """As much as the level allows of the cases from index `start` on."""
    if level == "verdict":
        return ()
    return tuple(_case_view(case, number, level) for number, case in enumerate(cases[start:], start + 1))


def _case_view(case: Case, number: int, level: Sight) -> CaseView:
    if level == "jury" or (case.verdict != "IE" and (case.sample or level == "full")):
        whole = CaseView(**{field: getattr(case, field) for field in CaseView.__struct_fields__})
        return replace(whole, description="") if level == "progress" else whole  # formats call it privileged
    bare = CaseView(name=f"test {number}", verdict=case.verdict)
    # These two are the package's own words. A checker's message is not: it may quote the program's output.
    return replace(bare, description=case.description, hint=case.hint) if level == "hints" else bare


def _round_up(value: int, step: int) -> int:
    return max(1, -(-value // step)) * step
