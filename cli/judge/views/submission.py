"""A submission on the daemon: following it, and showing it."""

import sys
from typing import Any

import msgspec

from judge.client import Client, url
from judge.terminal import Progress, exit_status, moment, on_terminal, plain, print_json, styled, text
from judge.views.judgement import case_row, print_judgement, print_stderr
from judged.judging.results import Case, Judgement

Document = dict[str, Any]


def follow(client: Client, id: int, as_json: bool) -> int:
    """Shows progress up to the verdict, across restarts of the daemon. Returns the exit status."""
    events = client.follow(url("submissions", id, "stream"))
    if as_json:
        return print_submission(next(data for name, data in events if name == "verdict"), as_json)
    shown = total = 0
    with Progress() as progress:
        said = ""
        for name, data in events:
            if name == "verdict":
                break
            if name == "case_result":
                if data["number"] > shown:  # a new connection or attempt starts from the first again
                    shown = data["number"]
                    progress.row(case_row(_case(data)))
                if on_terminal() and shown < total:
                    progress.say(f"Running test {shown + 1} of {total}")
                continue
            total = (data["cases_total"] or 0) if data else total
            words = state(data) if data else "Waiting for the daemon to come back"
            progress.say(words)
            if not on_terminal() and words != said and words != "Done":
                print(words, file=sys.stderr)
            said = words
    _print_result(data)
    return exit_status(data["verdict"])


def print_submission(submission: Document, as_json: bool) -> int:
    """Returns the exit status, which is 0 while there is no verdict."""
    if as_json:
        print_json(submission)
    else:
        facts = [submission[field] for field in ("contest_id", "problem_id", "language", "user")]
        facts += [moment(submission["created_ms"]), submission["mode"] == "run" and "a trial run"]
        facts += [submission["by_hand"] and "verdict set by hand", submission["ignored"] and "ignored"]
        print(
            styled(f"Submission {submission['submission_id']}", "bold"),
            *map(text, filter(None, facts)),
            sep=" · ",
        )
        for case in submission["cases"]:
            print(case_row(_case(case)))
        if submission["verdict"]:
            _print_result(submission)
        else:
            print(state(submission))
    return exit_status(submission["verdict"]) if submission["verdict"] else 0


def state(status: Document) -> str:
    if position := status["queue_position"]:
        return f"Queued: number {position} in line"
    if status["status"] == "Running" and (total := status["cases_total"]):
        return f"Running test {min(len(status.get('cases', ())) + 1, total)} of {total}"
    return str(status["status"])


def _print_result(submission: Document) -> None:
    known = {field: value for field, value in submission.items() if value is not None}
    judgement = msgspec.convert(
        known | {"cases": [_figures(case) for case in submission["cases"]]}, Judgement
    )
    own = judgement.cases[0] if submission["mode"] == "run" and judgement.cases else None
    if own and own.name == "input" and own.detail:
        print("\n" + plain(own.detail.output.rstrip("\n")))
        print_stderr(own.detail)
        if own.verdict == "AC":  # nothing checked the output
            return
        judgement = msgspec.structs.replace(judgement, cases=(), failed_case=None)
    print_judgement(judgement)
    if submission["rounded"]:
        print(styled("The time and memory are rounded up.", "dim"))


def _figures(case: Document) -> Document:
    """The views take zero for a figure that is not shown."""
    return {"runtime_ms": 0, "memory_kb": 0} | case


def _case(case: Document) -> Case:
    return msgspec.convert(_figures(case), Case)
