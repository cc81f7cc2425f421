from fractions import Fraction

import pytest

from judged.contest.model import MINUTE, ContestProblem, Team
from judged.contest.rules import points
from judged.contest.standings import leaderboard
from tests.contest.samples import AFTER, contest, played, ranks


def only_row(standings):
    (row,) = leaderboard(standings.jury, AFTER).rows
    return row


@pytest.mark.parametrize(
    ("runs", "solved", "penalty", "judged", "pending"),
    [
        ([(59.99 / 60, "AC")], 1, 0, 1, 0),
        ([(1, "WA"), (2, "TLE"), (10.9, "AC")], 1, 50, 3, 0),
        ([(1, "CE"), (10, "AC")], 1, 10, 1, 0),
        ([(1, "IE"), (10, "AC")], 1, 10, 1, 1),
        ([(1, "WA"), (2, None)], 0, 0, 1, 1),
        ([(1, "AC"), (2, "TLE"), (3, "AC"), (4, "WA"), (5, None)], 1, 1, 1, 0),
        ([(-0.01, "AC"), (300, "AC")], 0, 0, 0, 0),
        ([(1, "AC", "40"), (2, "AC", "100")], 1, 22, 2, 0),
    ],
)
def test_icpc_cell(runs, solved, penalty, judged, pending):
    row = only_row(played(contest(), *[("t", "a", *run) for run in runs]))
    assert (row.solved, row.penalty) == (solved, penalty)
    assert (row.results[0].judged, row.results[0].pending) == (judged, pending)


def test_compile_errors_cost_time_only_when_the_contest_says_so():
    runs = ("t", "a", 1, "CE"), ("t", "a", 10, "AC")
    assert only_row(played(contest(compile_penalty=True, penalty_ms=7 * MINUTE), *runs)).penalty == 17


def test_icpc_order_is_solved_then_penalty_then_last_solve():
    standings = played(
        contest(),
        *[("late", "a", 10, "AC"), ("late", "b", 50, "AC")],
        *[("early", "a", 30, "AC"), ("early", "b", 30, "AC")],
        *[("slow", "a", 1, "AC"), ("slow", "b", 200, "AC")],
        ("one", "a", 0, "AC"),
    )
    assert ranks(standings.public) == [(1, "early"), (2, "late"), (3, "slow"), (4, "one")]


def test_solves_in_one_minute_tie_but_only_one_is_first():
    runs = ("b", "a", 10 + 5 / 60, "AC"), ("a", "a", 10 + 55 / 60, "AC"), ("c", "a", 11, "AC")
    board = played(contest(), *runs).public
    assert ranks(board) == [(1, "a"), (1, "b"), (3, "c")]
    assert board.first_solver(0) == "b"


@pytest.mark.parametrize(("earlier", "first"), [(None, None), ("IE", None), ("TLE", "b"), ("AC", "a")])
def test_first_to_solve_waits_for_earlier_runs(earlier, first):
    runs = ("a", "a", 1, earlier), ("b", "a", 2, "AC"), ("c", "a", 3, None)
    assert played(contest(), *runs).public.first_solver(0) == first


def test_only_official_teams_take_ranks_and_first_solves():
    teams = [Team("u", "u", unofficial=True), Team("h", "h", hidden=True), Team("d", "d", disqualified=True)]
    standings = played(contest(), *[(t, "a", i, "AC") for i, t in enumerate("hduo")], teams=teams)
    assert ranks(standings.public) == [(None, "u"), (1, "o")]
    assert ranks(standings.jury) == [(None, "h"), (None, "d"), (None, "u"), (1, "o")]
    assert standings.public.first_solver(0) == standings.jury.first_solver(0) == "o"


def test_extra_time_is_for_its_team_alone():
    runs = ("a", "a", 305, "AC"), ("b", "a", 305, "AC")
    board = played(contest(), *runs, teams=[Team("b", "b", extra_ms=10 * MINUTE)]).public
    assert [row.total.solved for row in board.page()] == [1, 0]
    assert ranks(board) == [(1, "b"), (2, "a")]


def test_the_freeze_goes_by_submission_time():
    runs = ("t", "a", 239.99, "AC"), ("t", "b", 240, "CE"), ("t", "b", 241, "AC"), ("t", "b", 242, "WA")
    standings = played(contest(freeze_ms=60 * MINUTE), *runs)
    (row,) = leaderboard(standings.public, AFTER).rows
    assert [(r.solved, r.judged, r.pending) for r in row.results] == [(True, 1, 0), (False, 0, 3)]
    assert only_row(standings).solved == 2
    thawed = played(contest(freeze_ms=60 * MINUTE, thawed_ms=AFTER), *runs)
    assert leaderboard(thawed.public, AFTER).rows == leaderboard(thawed.jury, AFTER).rows


SUBTASKS = [
    ("t", "a", 5, "WA", "30", {"x": "30", "y": "0"}),
    ("t", "a", 9, "WA", "50", {"x": "0", "y": "50"}),
    ("t", "a", 20, "WA", "50", {"x": "0", "y": "50"}),
]


@pytest.mark.parametrize(("scoring", "score"), [("best-submission", 50), ("best-subtasks", 80)])
def test_scored_cell_and_when_it_was_reached(scoring, score):
    result = only_row(played(contest(scoring=scoring), *SUBTASKS)).results[0]
    assert (result.score, result.minute, result.solved) == (score, 9, False)


def test_subtasks_are_not_summed_where_the_problem_does_not_sum_them():
    runs = (
        ("t", "a", 5, "AC", "10", {"x": "40", "y": "10"}),
        ("t", "a", 6, "AC", "20", {"x": "20", "y": "40"}),
    )
    assert only_row(played(contest(scoring="best-subtasks"), *runs)).score == 20


def test_renamed_subtasks_do_not_count_twice():
    runs = (
        ("t", "a", 5, "WA", "40", {"old": "40", "y": "0"}),
        ("t", "a", 6, "WA", "40", {"new": "40", "y": "0"}),
    )
    assert only_row(played(contest(scoring="best-subtasks"), *runs)).score == 40


def test_a_score_above_the_stated_maximum_still_counts():
    runs = ("t", "a", 5, "AC", "120"), ("t", "a", 6, "AC", "150")
    assert only_row(played(contest(scoring="best-submission"), *runs)).score == 150


def test_equal_totals_rank_by_the_exact_time_they_were_reached():
    problems = (ContestProblem(id="a", label="A", weight="1/2"), ContestProblem(id="b", label="B"))
    runs = (
        ("a", "a", 3.5, "AC"),
        ("b", "b", 3.4, "WA", "50"),
        ("b", "b", 90, "WA", "20"),
        ("c", "b", 1, "WA", "0"),
    )
    board = played(contest(scoring="best-submission", problems=problems), *runs).public
    assert ranks(board) == [(1, "b"), (2, "a"), (3, "c")]


def test_scores_are_exact():
    ninths = {str(n): "100/9" for n in range(9)} | {"worthless": "0"}
    thirds = [("thirds", problem, 7, "WA", "100/3") for problem in "abc"]
    board = played(
        contest("ABC", scoring="best-subtasks"), ("ninths", "a", 7, "AC", "100", ninths), *thirds
    ).public
    assert [(row.rank, row.score) for row in leaderboard(board, AFTER).rows] == [(1, 100), (1, 100)]


@pytest.mark.parametrize(("score", "shown"), [("58", 58), ("200/3", 66.67), ("0.125", 0.13), ("1.005", 1.01)])
def test_one_rounding_rule(score, shown):
    assert points(Fraction(score)) == shown


def test_a_run_that_the_jury_raised_keeps_its_subtasks():
    def total(score):
        runs = (
            ("t", "a", 1, "WA", score, {"x": "40", "y": "0"}),
            ("t", "a", 2, "WA", "30", {"x": "0", "y": "30"}),
        )
        return played(contest(scoring="best-subtasks"), *runs).jury.rows["t"].total.score

    assert [total(score) for score in ("10", "40", "45", "80")] == [30, 70, 70, 80]


def test_a_problem_that_is_worth_nothing_can_be_solved():
    free = contest(scoring="best-submission", problems=(ContestProblem(id="a", label="A", weight="0"),))
    board = played(free, ("t", "a", 1, "AC"), ("u", "a", 2, "AC", "30")).jury
    assert [(row.rank, row.score, row.results[0].solved) for row in leaderboard(board, AFTER).rows] == [
        (1, 0, True),
        (1, 0, False),
    ]
