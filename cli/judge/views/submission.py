"""A submission on the daemon: following it, and showing it."""

import sys

import msgspec
from msgspec import Struct

from judge.client import Client, url
from judge.terminal import Progress, exit_status, moment, on_terminal, plain, print_json, styled, text
from judge.views.judgement import case_row, print_judgement, print_stderr
from judged.judging.results import Case, Judgement
from judged.schema.submissions import CaseEvent, CaseView, StatusEvent, SubmissionView
from judged.words import percent

_EVENTS: dict[str, type[StatusEvent | CaseEvent | SubmissionView]] = {
    "status": StatusEvent,
    "case_result": CaseEvent,
    "verdict": SubmissionView,
}


def await_verdict(client: Client, id: int) -> SubmissionView:
    """Waits for a submission's verdict, across restarts of the daemon."""
    events = client.follow({"verdict": SubmissionView}, url("submissions", id, "stream"))
    return next(filter(None, events))


def follow(client: Client, id: int, as_json: bool) -> int:
    """Shows progress up to the verdict, across restarts of the daemon. Returns the exit status."""
    if as_json:
        return print_submission(await_verdict(client, id), as_json)
    shown = total = 0
    said = ""
    events = client.follow(_EVENTS, url("submissions", id, "stream"))
    with Progress() as progress:
        while not isinstance(event := next(events), SubmissionView):
            if isinstance(event, CaseEvent):
                if event.number > shown:  # a new connection or attempt starts from the first again
                    shown = event.number
                    progress.row(case_row(_case(event)))
                if on_terminal() and shown < total:
                    progress.say(f"Running test {shown + 1} of {total}")
                continue
            total = (event.cases_total or 0) if event else total
            words = _stage(event, shown) if event else "Waiting for the daemon to come back"
            progress.say(words)
            if not on_terminal() and words != said and words != "Done":
                print(words, file=sys.stderr)
            said = words
    _print_result(event)
    return exit_status(event.verdict)


def print_submission(submission: SubmissionView, as_json: bool) -> int:
    """Shows it as it stands. Returns the exit status, which is 0 while there is no verdict."""
    if as_json:
        print_json(submission)
    else:
        facts: list[object] = [
            submission.contest_id,
            submission.problem_id,
            submission.language,
            submission.user,
        ]
        facts += [moment(submission.created_ms), submission.mode == "run" and "a sample run"]
        facts += [submission.by_hand and "verdict set by hand", submission.ignored and "ignored"]
        facts += [submission.credit and f"late, so it counts for {percent(submission.credit)}"]
        facts += [submission.reason and f"the jury says: {submission.reason}"]
        print(
            styled(f"Submission {submission.submission_id}", "bold"),
            *map(text, filter(None, facts)),
            sep=" · ",
        )
        for case in submission.cases:
            print(case_row(_case(case)))
        if submission.verdict:
            _print_result(submission)
        else:
            print(_stage(submission, len(submission.cases)))
    return exit_status(submission.verdict) if submission.verdict else 0


def _stage(status: StatusEvent | SubmissionView, cases_done: int) -> str:
    if position := status.queue_position:
        return f"Queued: number {position} in line"
    if status.status == "Running" and (total := status.cases_total):
        return f"Running test {min(cases_done + 1, total)} of {total}"
    return status.status


def _print_result(submission: SubmissionView) -> None:
    judgement = msgspec.convert(_known(submission) | {"cases": list(map(_case, submission.cases))}, Judgement)
    own = judgement.cases[0] if submission.mode == "run" and judgement.cases else None
    if own and own.name == "input" and own.detail:
        print("\n" + plain(own.detail.output.rstrip("\n")))
        print_stderr(own.detail)
        if own.verdict == "AC":  # nothing checked the output
            return
        judgement = msgspec.structs.replace(judgement, cases=(), failed_case=None)
    print_judgement(judgement)
    if submission.rounded:
        print(styled("The time and memory are rounded up.", "dim"))


def _known(view: Struct) -> dict[str, object]:
    return {field: value for field, value in msgspec.structs.asdict(view).items() if value is not None}


def _case(case: CaseView) -> Case:
    """As `judge run` would have it, with zero for a figure that is not shown."""
    return msgspec.convert({"runtime_ms": 0, "memory_kb": 0} | _known(case), Case)
