"""The jury's rulings on one submission: a verdict by hand, ignoring it, or trying a dead letter again."""

from dataclasses import dataclass

import msgspec
from msgspec.structs import replace

from judged.contest.records import number
from judged.contest.rules import exact
from judged.errors import InputError
from judged.judging.groups import best_score
from judged.judging.results import Judgement
from judged.packages.model import Problem
from judged.schema.accounts import Account
from judged.schema.submissions import (
    Override,
    SubmissionView,
)
from judged.services import permissions
from judged.services.catalog import Catalog
from judged.services.contests import described
from judged.services.events import Service
from judged.services.refusals import conflict, not_found
from judged.services.submissions import Submissions
from judged.store import queue, submissions, versions
from judged.store.database import Connection
from judged.store.submissions import Submission


@dataclass
class Rulings(Service):
    catalog: Catalog
    submissions: Submissions

    async def override(self, actor: Account, id: int, wanted: Override) -> SubmissionView:
        """Sets a verdict or a score by hand, ignores the submission, or undoes either."""
        by_hand = wanted.verdict is not None or wanted.score is not None

        def write(db: Connection) -> None:
            submission = _to_rule_on(db, actor, id)
            if by_hand + wanted.ignore + wanted.clear != 1:
                raise InputError("give a verdict or a score; or else one of --ignore and --clear")
            if submission.mode == "run":
                raise conflict(f"submission {id} is a sample run, which never counts")
            if not wanted.ignore:
                if served := versions.current(db, submission.problem):  # a mend may change the full score
                    submission = replace(submission, version=served.id)
                problem = self.catalog.problem(submission.version)
                judgement = _by_hand(problem, submission.language, wanted) if by_hand else None
                if judgement and problem.scored:
                    judgement = _with_subtasks(db, submission, judgement)
                submissions.set_by_hand(db, submission, judgement, self.clock())
            submissions.set_ignored(db, id, wanted.ignore, "" if wanted.clear else wanted.reason.strip())
            self.events.emit_for_submission(db, id)
            ruling = described(msgspec.to_builtins(wanted))
            detail = f"submission {id}, {submission.verdict or 'pending'}: {ruling}"
            self.events.audit(db, actor, "override", detail, submission.contest)

        await self.db.write(write)
        return self.submissions.show(actor, id)

    async def retry(self, actor: Account, id: int | None) -> list[int]:
        """Queues one dead letter again or, with None, all of them."""

        def write(db: Connection) -> list[int]:
            if id is None:
                permissions.require(actor, "rule")
                dead = queue.dead_letters(db, limit=-1)
            elif (submission := _to_rule_on(db, actor, id)).state == "dead":
                dead = [submission]
            else:
                raise conflict(
                    f"submission {id} is not a dead letter; `judge rejudge start --id {id}` judges it again"
                )
            for submission in dead:
                queue.retry(db, submission, self.clock())
                self.events.emit_for_submission(db, submission.id)
                self.events.audit(db, actor, "retry", f"submission {submission.id}", submission.contest)
            return [submission.id for submission in dead]

        return await self.db.write(write, heavy=True)


def _to_rule_on(db: Connection, actor: Account, id: int) -> Submission:
    submission = submissions.get(db, id)
    permissions.require(actor, "rule", submission.contest if submission else None)
    if submission is None:
        raise not_found(f"submission {id}")
    return submission


def _with_subtasks(db: Connection, submission: Submission, by_hand: Judgement) -> Judgement:
    """A submission whose score is raised keeps the subtasks that it had won, which may count for its team."""
    found = submissions.result(db, replace(submission, hand_run=None))
    if found and exact(by_hand.exact_score or "0") >= exact(found.judgement.exact_score or "0"):
        return replace(by_hand, groups=found.judgement.groups)
    return by_hand


def _by_hand(problem: Problem, language: str, wanted: Override) -> Judgement:
    """The judgement that the jury asks for. Without a score, AC is worth everything and the rest nothing."""
    verdict = wanted.verdict or "AC"
    if not problem.scored:
        if wanted.score is not None:
            raise InputError(f"{problem.slug} is pass or fail, so give a verdict and no score")
        return Judgement(verdict=verdict, language=language)
    most = None if problem.minimise else best_score(problem.root)
    if wanted.score is None and verdict == "AC" and most is None:
        raise InputError(f"{problem.slug} has no full score, so give one with --score")
    default = str(most) if verdict == "AC" else "0"
    score = number("the score", wanted.score or default, 0, 1e9 if most is None else float(most))
    shown = None if most is None else float(most)
    return Judgement(
        verdict=verdict, language=language, score=float(score), exact_score=str(score), max_score=shown
    )
