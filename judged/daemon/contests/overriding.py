"""Verdicts set by hand, and submissions that are ignored."""

from typing import Literal

import msgspec
from msgspec import Struct

from judged.contest.records import number
from judged.daemon.contests.managing import described
from judged.daemon.core import Daemon
from judged.daemon.refusal import conflict, not_found
from judged.errors import InputError
from judged.judging.groups import best_score
from judged.judging.results import Judgement
from judged.packages.model import Problem
from judged.store import contests, submissions
from judged.store.accounts import Account
from judged.store.database import Connection


class Override(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    verdict: Literal["AC", "WA", "TLE", "MLE", "OLE", "RE", "CE"] | None = None
    score: str | None = None
    ignore: bool = False
    clear: bool = False  # back to what the judge found, and counted
    reason: str = ""


async def override(daemon: Daemon, actor: Account, id: int, wanted: Override) -> None:
    by_hand = wanted.verdict is not None or wanted.score is not None
    if by_hand + wanted.ignore + wanted.clear != 1:
        raise InputError("give a verdict or a score, or else one of --ignore and --clear")

    def write(db: Connection) -> None:
        submission = submissions.get(db, id)
        if submission is None:
            raise not_found(f"submission {id}")
        if submission.mode == "run":
            raise conflict(f"submission {id} is a sample run, which never counts")
        contests.set_ignored(db, id, wanted.ignore)
        if not wanted.ignore:
            problem = daemon.catalog.problem(submission.version)
            judgement = _by_hand(problem, submission.language, wanted) if by_hand else None
            submissions.set_by_hand(db, submission, judgement, daemon.clock())
        detail = (
            f"submission {id}, {submission.verdict or 'pending'}: {described(msgspec.to_builtins(wanted))}"
        )
        daemon.audit(db, actor, "override", detail, submission.contest)

    await daemon.db.write(write)
    daemon.changed([id])


def _by_hand(problem: Problem, language: str, wanted: Override) -> Judgement:
    """Without a score, AC is worth everything and any other verdict nothing."""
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
