import pytest

from judged.contest.awards import awards, results_tsv
from judged.contest.editing import configure
from judged.contest.model import ContestProblem, Team, TeamGroup
from tests.contest.samples import START, contest, played

# Each team's minutes of solving. Of the eleven official teams, the median one has solved two problems.
SOLVES = {
    "guest": [1, 1, 1, 1, 1],
    "ann": [1, 2, 3, 4, 5],
    "bob": [2, 3, 4, 5],
    "cy": [2, 3, 4, 6],
    "dee": [2, 3, 4, 7],
    "eve": [2, 3, 4],
    "gus": [8, 9],
    "fay": [8, 10],
    "ida": [1],
    "hal": [2],
    "jo": [],
    "kit": [],
}


def board(solves=SOLVES, **settings):
    groups = TeamGroup("n", "North"), TeamGroup("s", "South"), TeamGroup("x", "Secret", hidden=True)
    made = configure(contest("ABCDE", groups=groups), {"medals": "1,1,1"} | settings, START)
    teams = [
        Team(
            id,
            id,
            unofficial=id == "guest",
            icpc_id="501" * (id == "ann"),
            groups=("n" if id < "c" else "s", "x"),
        )
        for id in solves
    ]
    runs = [
        (id, problem, at, "AC") for id in solves for problem, at in zip("abcde", solves[id], strict=False)
    ]
    return played(made, *runs, teams=teams).jury


def results(*arguments, **settings):
    return [line.split("\t") for line in results_tsv(board(*arguments, **settings)).decode().splitlines()]


def test_results_as_at_the_world_finals():
    assert results() == [
        ["results", "1"],
        ["501", "1", "Gold Medal", "5", "15", "5", "North"],
        ["bob", "2", "Silver Medal", "4", "14", "5"],
        ["cy", "3", "Bronze Medal", "4", "15", "6", "South"],
        ["dee", "4", "Highest Honors", "4", "16", "7"],
        ["eve", "5", "High Honors", "3", "9", "4"],
        ["fay", "6", "Honors", "2", "18", "10"],
        ["gus", "6", "Honors", "2", "17", "9"],
        ["hal", "", "Honorable", "1", "2", "2"],
        ["ida", "", "Honorable", "1", "1", "1"],
        ["jo", "", "Honorable", "0", "0", "0"],
        ["kit", "", "Honorable", "0", "0", "0"],
    ]


def test_every_team_above_the_median_can_have_its_own_rank():
    assert [line[:3] for line in results(rank_all="yes", honors="no")[6:8]] == [
        ["gus", "6", "Ranked"],
        ["fay", "7", "Ranked"],
    ]


@pytest.mark.parametrize(
    ("solves", "settings", "medals"),
    [
        (SOLVES, {"medal_groups": "South"}, [["cy"], ["dee"], ["eve"]]),
        (
            SOLVES,
            {"medals": {"gold": "2", "silver": "0", "bronze": "1", "categories": ["s"]}},
            [["cy", "dee"], ["eve"]],
        ),
        (SOLVES, {"medals": {"enabled": "false"}}, []),
        ({"ann": [1], "bob": [1], "cy": [2], "dee": []}, {"medals": "1,1,2"}, [["ann", "bob"], [], ["cy"]]),
    ],
)
def test_who_wins_medals(solves, settings, medals):
    for final in False, True:
        assert [
            a.team_ids for a in awards(board(solves, **settings), final) if a.id.endswith("medal")
        ] == medals


def test_the_awards_of_the_feed():
    final, running = (
        {award.id: award.team_ids for award in awards(board(), final)} for final in (True, False)
    )
    assert (final["winner"], final["group-winner-s"], final["first-to-solve-b"]) == (["ann"], ["cy"], ["ann"])
    assert (final["honorable-mention"], running["honorable-mention"]) == (["ida", "hal", "jo", "kit"], None)
    assert "group-winner-x" not in final


def test_ids_stay_short_and_different():
    problems = tuple(ContestProblem(id="p" * 35 + label, label=label) for label in "AB")
    ids = [award.id for award in awards(played(contest(problems=problems)).jury, True)]
    assert len(set(ids)) == len(ids)
    assert max(map(len, ids)) <= 36
