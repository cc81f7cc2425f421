"""Small contests for the tests of rules, standings and feeds."""

from collections import defaultdict
from fractions import Fraction

from hypothesis import strategies as st

from judged.contest.model import MINUTE, Attempt, Contest, ContestProblem, Team
from judged.contest.standings import Standings

START = 1_900_000_000_000
AFTER = START + 1000 * MINUTE


def contest(labels="AB", **changes):
    problems = tuple(ContestProblem(id=label.lower(), label=label, name=label) for label in labels)
    given = {"id": "c", "name": "C", "start_ms": START, "duration_ms": 300 * MINUTE, "problems": problems}
    return Contest(**given | changes)


def standings(contest, teams, runs):
    """`runs` are (team id, problem id, Attempt), in any order."""
    built = Standings(contest)
    for team in teams:
        cells = defaultdict(list)
        for owner, problem, run in sorted(runs, key=lambda entry: (entry[2].time_ms, entry[2].id)):
            if owner == team.id:
                cells[problem].append(run)
        built.update(team, cells)
    return built


def played(contest, *runs, teams=()):
    """`runs` are (team, problem, minute, verdict, score?, subtasks?). Their teams enter by themselves."""
    entered = {team: Team(team, team) for team, *_ in runs} | {team.id: team for team in teams}
    numbered = [
        (t, p, Attempt(id, round(at * MINUTE), *result)) for id, (t, p, at, *result) in enumerate(runs, 1)
    ]
    return standings(contest, entered.values(), numbered)


def ranks(board):
    return [(board.rank(row), row.team.id) for row in board.page()]


TEAMS = [
    Team("t1", "one"),
    Team("t2", "Two"),
    Team("t3", "Été", extra_ms=20 * MINUTE),
    Team("t4", "four", "Institute"),
    Team("guest", "guest", unofficial=True),
    Team("ghost", "ghost", hidden=True),
    Team("cheat", "cheat", disqualified=True),
]
# Few distinct times, so that ties and the edges of the window and of the freeze come up often.
TIMES = st.sampled_from([-1, 0, 59_999, 60_000, 61_000, 14_399_999, 14_400_000, 17_999_999, 18_000_000])
PARTS = st.tuples(*[st.sampled_from(["0", "10", "100/3"])] * 3)


@st.composite
def results(draw, scoring):
    verdict = draw(st.sampled_from(["AC", "AC", "WA", "RE", "CE", "IE", None]))
    if scoring == "icpc" or verdict in ("CE", "IE", None) or draw(st.booleans()):
        return (verdict,)
    parts = draw(PARTS)
    return verdict, str(sum(map(Fraction, parts))), dict(zip("xyz", parts, strict=True))


@st.composite
def histories(draw):
    """A contest and its runs."""
    scoring = draw(st.sampled_from(["icpc", "best-submission", "best-subtasks"]))
    weight = "1" if scoring == "icpc" else draw(st.sampled_from(["1", "1/2", "0", "3"]))
    problems = (ContestProblem(id="a", label="A", weight=weight), ContestProblem(id="b", label="B"))
    settings = contest(scoring=scoring, problems=problems, freeze_ms=60 * MINUTE)
    submission = st.tuples(st.sampled_from([team.id for team in TEAMS]), st.sampled_from("ab"), TIMES)
    submissions = draw(st.lists(submission, min_size=5, max_size=40))
    runs = [(t, p, Attempt(id, at, *draw(results(scoring)))) for id, (t, p, at) in enumerate(submissions, 1)]
    return settings, runs
