"""Submissions, and what a viewer is told of them."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from judged.judging.results import Detail, GroupResult, Verdict

Mode = Literal["submit", "run"]  # "run" is a sample run, which never counts
Lane = Literal["contest", "practice", "rejudge"]
Stage = Literal["Queued", "Compiling", "Running", "Done"]

MAX_INPUT_BYTES = 1 << 20
OUTPUT = "output"  # stands for the language of a submission to an output-only problem
_Name = Annotated[str, Meta(min_length=1, max_length=200)]


class NewSubmission(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    problem_id: _Name
    language: _Name | None = None  # None: the file names tell
    source: str | None = None
    files: Annotated[dict[_Name, bytes], Meta(max_length=1000)] | None = None
    entry: _Name | None = None
    mode: Mode = "submit"
    input: str | None = None
    contest_id: _Name | None = None
    jury: bool = False  # judge it as one of the package's own solutions


class Receipt(Struct, frozen=True):
    submission_id: int
    status: Stage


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
    description: str = ""  # the package's own words on a failed test
    hint: str = ""


class SubmissionView(Struct, frozen=True, kw_only=True):
    """A submission as one viewer may see it. None stands for what is not known yet, or is kept from them."""

    submission_id: int
    status: Stage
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
    reason: str | None = None  # why the jury overrode or ignored it
    credit: str | None = None  # if it was late: the share of its score that counts; exact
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
    worker: str | None = None  # the machine that judged it; only the jury is told
    image: str | None = None  # the digest of the image that holds that toolchain
    sandbox: str | None = None  # which one ran it
    entry: str | None = None  # the file that was started, if the source has several
    message: str = ""
    cases: tuple[CaseView, ...] = ()
    groups: tuple[GroupResult, ...] = ()


class StatusEvent(Struct, frozen=True):
    """The `status` event of a submission's stream."""

    submission_id: int
    status: Stage
    queue_position: int | None
    cases_total: int | None


class CaseEvent(CaseView, frozen=True, kw_only=True, omit_defaults=True):
    """The `case_result` event of a submission's stream."""

    number: int  # from 1


class SubmissionQuery(Struct, frozen=True, kw_only=True):
    problem_id: str | None = None
    contest_id: str | None = None
    cursor: str | None = None
    limit: Annotated[int, Meta(ge=1, le=200)] = 50
    language: str | None = None
    verdict: str | None = None
    user: str | None = None  # the rest is for the jury
    team: str | None = None
    all: bool = False


class SubmissionList(Struct, frozen=True):
    submissions: list[SubmissionView]
    next_cursor: str | None


class SourceView(Struct, frozen=True):
    language: str
    files: dict[str, bytes]


class Override(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """A verdict or a score that the jury sets by hand."""

    verdict: Literal["AC", "WA", "TLE", "MLE", "OLE", "RE", "CE"] | None = None
    score: str | None = None
    ignore: bool = False
    clear: bool = False  # back to what the judge found, and counted
    reason: Annotated[str, Meta(max_length=4000)] = ""  # the team sees it


class Retried(Struct, frozen=True):
    retried: list[int]
