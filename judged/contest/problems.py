"""A contest's list of problems: what it may hold, and changing it."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import count

from msgspec import Struct
from msgspec.structs import replace

from judged.contest.model import Contest, ContestProblem
from judged.contest.records import check_identifier, label, number
from judged.errors import InputError

MOST_PROBLEMS = 200


class ProblemAddition(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    id: str
    label: str | None = None
    weight: str | None = None
    replaces: str | None = None
    ready: bool = False  # uploaded and tried out; until then it is only set aside


def weight(given: object, of: str) -> str:
    return str(number(f"the weight of {of}", given, 0, 1_000_000))


def check_problems(problems: Sequence[ContestProblem]) -> None:
    if not 0 < len(problems) <= MOST_PROBLEMS:
        raise InputError(f"a contest takes 1 to {MOST_PROBLEMS} problems, not {len(problems)}")
    for problem in problems:
        check_identifier(problem.id, "a contest problem's name")
        if not re.fullmatch(r"\w[\w-]{0,15}", problem.label):
            raise InputError(
                f"the label of {problem.id} must be up to 16 letters or digits, not {problem.label!r}"
            )
        if problem.rgb and not re.fullmatch("#([0-9a-fA-F]{3}){1,2}", problem.rgb):  # it goes into pages
            raise InputError(
                f"the rgb of {problem.id} must be a colour such as '#ff8800', not {problem.rgb!r}"
            )
        weight(problem.weight, problem.id)
        number(f"the score of {problem.id}", problem.max_score or "0", 0, 1e9)
    for what in ("id", "label"):
        ((name, times),) = Counter(getattr(problem, what).casefold() for problem in problems).most_common(1)
        if times > 1:
            raise InputError(f"two problems have the {what} {name}")


def with_problem(contest: Contest, old: ContestProblem, new: ContestProblem) -> Contest:
    """The contest with one problem in place of another, which may be listed or set aside."""
    return replace(
        contest,
        problems=tuple(new if problem == old else problem for problem in contest.problems),
        set_aside=tuple(new if problem == old else problem for problem in contest.set_aside),
    )


def withdrawn(contest: Contest, problem: ContestProblem) -> Contest:
    rest = tuple(other for other in contest.problems if other != problem)
    return replace(contest, problems=rest, set_aside=(*contest.set_aside, problem))


def staged(contest: Contest, name: str) -> tuple[Contest, ContestProblem]:
    """With a problem of that name set aside, unless there is one already."""
    if any(name in problem.names for problem in contest.problems):
        raise InputError(f"{name} is in {contest.id} already; `judge contest publish` mends it")
    if problem := contest.aside(name):
        return contest, problem
    problem = ContestProblem(id=name, label="")
    return replace(contest, set_aside=(*contest.set_aside, problem)), problem


def listed(contest: Contest, problem: ContestProblem, wanted: ProblemAddition) -> Contest:
    """With a problem that was set aside put in the list: by its label, or where the one it replaces was."""
    problems, place = contest.problems, None
    new = replace(problem, label=_free_label(contest, problem.label))
    if wanted.replaces is not None:
        if (old := contest.problem(wanted.replaces)) is None:
            raise InputError(f"{contest.id} has no problem {wanted.replaces} to replace")
        new = replace(problem, label=old.label, rgb=old.rgb, color=old.color, weight=old.weight)
        contest, place = withdrawn(contest, old), problems.index(old)
    new = replace(new, label=wanted.label or new.label, weight=weight(wanted.weight or new.weight, new.id))
    if place is None:
        order = len(new.label), new.label
        place = next((i for i, p in enumerate(problems) if (len(p.label), p.label) > order), len(problems))
    problems = (*contest.problems[:place], new, *contest.problems[place:])
    check_problems(problems)
    return replace(contest, problems=problems, set_aside=tuple(p for p in contest.set_aside if p != problem))


def _free_label(contest: Contest, former: str) -> str:
    """A problem's former label if that is free, or else one that no withdrawn problem has had."""
    if former and former.casefold() not in {problem.label.casefold() for problem in contest.problems}:
        return former
    used = {problem.label.upper() for problem in contest.held}
    return next(free for free in map(label, count(len(contest.problems))) if free not in used)
