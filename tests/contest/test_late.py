"""Late work, a team's own time, final marks and private boards, as rules."""

from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from judged.contest.awards import awards
from judged.contest.editing import configure
from judged.contest.gradebook import grade
from judged.contest.grades import grades
from judged.contest.model import MINUTE, LateStep, Team
from judged.contest.settings import shown_settings
from judged.contest.standings import Onlooker, leaderboard
from judged.errors import InputError
from tests.contest.samples import AFTER, START, contest, played

LATE = LateStep(60 * MINUTE, "4/5"), LateStep(120 * MINUTE, "1/3")  # the deadline is minute 300


def score(settings, *runs, team=Team("a", "a")):  # noqa: B008
    return played(settings, *(("a", "a", *run) for run in runs), teams=[team]).jury.rows["a"].total.score


@pytest.mark.parametrize("scoring", ["icpc", "best-submission", "best-subtasks"])
@pytest.mark.parametrize("extra", [0, 45])
@pytest.mark.parametrize(
    ("minute", "credit"),
    [(299.999, 1), (300, "4/5"), (359.999, "4/5"), (360, "1/3"), (419.999, "1/3"), (420, 0)],
)
def test_credit_falls_from_the_teams_own_deadline(scoring, extra, minute, credit):
    team, full = Team("a", "a", extra_ms=extra * MINUTE), 1 if scoring == "icpc" else 100
    assert score(contest(scoring=scoring, late=LATE), (minute + extra, "AC"), team=team) == full * Fraction(
        credit
    )


def test_the_best_credited_result_counts_and_only_it_makes_the_work_late():
    scored = contest(scoring="best-submission", late=LATE)
    for on_time, mark, late in (90, 90, 0), (80, 80, 0), (70, 80, 10 * MINUTE):
        row = played(scored, ("a", "a", 5, "AC", str(on_time)), ("a", "a", 310, "AC", "100")).jury.rows["a"]
        assert (grade(scored, row, AFTER).mark, grade(scored, row, AFTER).late_ms) == (mark, late)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.tuples(st.sampled_from([5, 310, 400, 500]), st.booleans(), st.booleans()), min_size=1))
def test_each_subtask_keeps_the_credit_of_the_run_that_won_it(tries):
    credit = {5: 1, 310: Fraction(4, 5), 400: Fraction(1, 3), 500: 0}
    runs = [(at, "AC", str(30 * x + 70 * y), {"x": str(30 * x), "y": str(70 * y)}) for at, x, y in tries]
    best = sum(worth * max(credit[one[0]] * one[part] for one in tries) for part, worth in ((1, 30), (2, 70)))
    assert score(contest(scoring="best-subtasks", late=LATE), *runs) == best


def test_a_fixed_time_runs_from_the_opening_but_not_past_the_end():
    timed = contest(allowed_ms=60 * MINUTE)
    early, last = (Team("a", "a", opened_ms=START + minute * MINUTE) for minute in (100, 280))
    assert [score(timed, (minute, "AC"), team=early) for minute in (159.9, 160)] == [1, 0]
    assert [score(timed, (minute, "AC"), team=last) for minute in (299.9, 300)] == [1, 0]
    assert score(timed, (174, "AC"), team=replace(early, extra_ms=15 * MINUTE)) == 1
    assert score(replace(timed, late=LATE), (161, "AC"), team=early) == Fraction(4, 5)
    assert played(timed, ("a", "a", 110, "AC"), teams=[early]).jury.rows["a"].total.penalty_ms == 10 * MINUTE
    assert replace(timed, start_ms=START + 101 * MINUTE).opened_at(early) is None  # that was a rehearsal


def test_the_freeze_holds_for_a_team_that_started_later():
    timed, team = (
        contest(allowed_ms=60 * MINUTE, freeze_ms=60 * MINUTE),
        Team("a", "a", opened_ms=START + 200 * MINUTE),
    )
    cells = played(timed, ("a", "a", 239, "AC"), ("a", "b", 240, "AC"), teams=[team]).public.rows["a"].cells
    assert [(cell.solved, cell.pending) for cell in cells] == [(True, 0), (False, 1)]


def test_a_final_mark_takes_the_place_of_the_sum_even_if_it_is_zero():
    board = played(
        contest(), ("a", "a", 5, "AC"), teams=[Team("a", "a", final_mark="0", comment="Copied")]
    ).jury
    found = grade(board.contest, board.rows["a"], AFTER)
    assert (found.mark, found.final, found.comment) == (0, True, "Copied")
    assert [row[-1] for row in grades(board, [])] == ["score", 0]


def test_a_private_board_is_the_same_whatever_the_others_do():
    def seen(*others):
        board = played(contest(), ("a", "a", 50, "AC"), *others).public.only("a")
        return leaderboard(board, AFTER, Onlooker("a")), awards(board, final=True)

    assert seen() == seen(("b", "a", 5, "AC"), ("c", "b", 1, None))
    assert (seen()[0].teams, seen()[0].my_rank, seen()[0].my_row.solved, seen()[1]) == (1, None, 1, [])


@pytest.mark.parametrize(
    "written",
    [
        [{"until": "1h", "credit": 0.8}, {"until": "2:00:00", "credit": "1/3"}],
        [{"Until": "2h", "Credit": "1/3"}, {"until": "60m", "credit": "80 %"}],
        "1h=80%, 2h=1/3",
    ],
)
def test_steps_are_read_however_they_are_written(written):
    changed = configure(contest(), {"late": written}, START)
    assert changed.late == LATE
    assert ("Late work", "80% up to 1h late, 33.33% up to 2h late") in shown_settings(changed)
    assert (
        configure(changed, {"late": "none"}, START).late == configure(changed, {"late": []}, START).late == ()
    )


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"late": [{"until": "1d", "credit": 80}]}, "0.8 or 80%"),
        ({"late": [{"until": "1d", "penalty": 0.2}]}, "write each step"),
        ({"late": "1d"}, "write each step"),
        ({"late": "1=0.5"}, "not a duration"),
        ({"late": "0=0.5"}, "after the deadline"),
        ({"late": "1d=0.5,24h=0.4"}, "two steps"),
        ({"late": "1d=0.2,2d=0.5"}, "cannot earn more"),
        ({"time_allowed": "6h"}, "longer than"),
        ({"course": "cs1", "public_scoreboard": True}, "private results"),
        ({"course": "cs1", "open_registration": True}, "cannot be open"),
    ],
)
def test_a_slip_in_the_settings_is_named(given, cause):
    with pytest.raises(InputError, match=cause):
        configure(contest(), given, START)


def test_results_are_private_by_default_only_on_joining_a_course():
    assert configure(contest(), {"course": "cs1"}, START).private_results
    shared = configure(contest(), {"private_results": False, "course": "cs1"}, START)
    assert not shared.private_results
    assert not configure(shared, {"course": "CS1"}, START).private_results
