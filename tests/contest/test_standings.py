import re
from base64 import urlsafe_b64decode

import pytest
from hypothesis import given
from hypothesis import strategies as st

from judged.contest.model import MINUTE, Attempt, Team, TeamGroup
from judged.contest.standings import Onlooker, leaderboard
from judged.errors import InputError
from tests.contest.samples import AFTER, START, TEAMS, contest, histories, played, results, standings


def views(standings):
    return [leaderboard(board, AFTER) for board in (standings.jury, standings.public)]


@given(histories(), st.data())
def test_results_out_of_order_twice_or_rejudged_give_the_standings_of_a_rebuild(history, data):
    settings, final = history
    arrival = st.tuples(st.sampled_from(final), results(settings.scoring))
    superseded = [(t, p, Attempt(run.id, run.time_ms, *r)) for (t, p, run), r in data.draw(st.lists(arrival))]
    repeated = data.draw(st.lists(st.sampled_from(final)))
    live, rows = standings(settings, TEAMS, []), {}
    for team, problem, run in superseded + data.draw(st.permutations(final + repeated)):
        rows[run.id] = team, problem, run
        cell = sorted(
            (r for t, p, r in rows.values() if (t, p) == (team, problem)), key=lambda r: (r.time_ms, r.id)
        )
        live.update(next(t for t in TEAMS if t.id == team), {problem: cell})
        assert views(live) == views(standings(settings, TEAMS, list(rows.values())))


@given(histories())
def test_ranks_and_first_solves_agree_with_their_definitions(history):
    settings, runs = history
    board = standings(settings, TEAMS, runs).jury
    official = {team.id: team for team in TEAMS if team.status == "official"}
    keys = {id: (-(t := board.rows[id].total).score, t.penalty_ms, t.time_ms) for id in official}
    for id, key in keys.items():
        assert board.rank(board.rows[id]) == 1 + sum(other < key for other in keys.values())
    if settings.scoring == "icpc":
        contenders = [
            (run.time_ms, run.id, team if run.verdict == "AC" else None)
            for team, problem, run in runs
            if problem == "a" and team in official and run.verdict in ("AC", "IE", None)
            if 0 <= run.time_ms < settings.duration_ms + official[team].extra_ms
        ]
        assert board.first_solver(0) == min(contenders, default=(None,))[-1]


def test_a_frozen_verdict_is_no_change_to_the_public_board():
    live, team = played(contest(freeze_ms=60 * MINUTE), ("t", "a", 250, None)), Team("t", "t")
    assert live.update(team, {"a": [Attempt(1, 250 * MINUTE, "AC")]}) == (True, False)


def test_pages_cover_every_team_once_and_say_my_rank():
    board = played(contest(), *[(f"t{n:02}", "a", n // 2, "AC") for n in range(25)]).public
    seen, cursor = [], None
    for _ in range(3):
        page = leaderboard(board, AFTER, Onlooker("t21"), cursor, 10)
        seen, cursor = seen + page.rows, page.next_cursor
        assert page.my_rank == 21
    assert cursor is None
    assert seen == leaderboard(board, AFTER).rows


@pytest.mark.parametrize("cursor", ["x", "W10=", "é", "WyJhIl0="])
def test_a_made_up_cursor_is_refused(cursor):
    with pytest.raises(InputError, match="cursor"):
        leaderboard(played(contest()).public, AFTER, cursor=cursor)


def test_the_public_sees_no_problems_before_the_start():
    live = played(contest(), teams=[Team("t", "t")])
    public = leaderboard(live.public, START - 1)
    assert (public.problems, public.rows[0].results) == ((), [])
    assert len(leaderboard(live.jury, START - 1).problems) == 2


def test_a_group_is_ranked_alone_and_kept_up_to_date():
    teams = [Team("a", "a"), Team("b", "b", groups=("n",)), Team("c", "c", groups=("n", "x"))]
    grouped = contest(groups=(TeamGroup("n", "North"), TeamGroup("x", "Secret", hidden=True)))
    live = played(grouped, ("a", "a", 1, "AC"), ("b", "a", 2, "AC"), teams=teams)

    def north():
        rows = leaderboard(live.public, AFTER, group="north").rows
        return [(row.rank, row.team_id, row.results[0].first) for row in rows]

    assert north() == [(1, "b", False), (2, "c", False)]
    live.update(teams[2], {"a": [Attempt(9, 0, "AC")]})
    assert north() == [(1, "c", True), (2, "b", False)]
    with pytest.raises(InputError, match=r"no group x; it has North$"):
        leaderboard(live.public, AFTER, group="x")


def test_no_page_or_cursor_tells_a_rival_a_login():
    teams = [Team(name, name, login=name, number=n) for n, name in enumerate(("zed", "mia", "abe"), 1)]
    live = played(contest(), teams=[*teams, Team("7", "team007", login="team007", number=4)])
    pages = [leaderboard(live.public, AFTER, Onlooker("mia"), limit=1)]
    while cursor := pages[-1].next_cursor:
        assert not re.search(b"zed|mia|abe|team007", urlsafe_b64decode(cursor))
        pages.append(leaderboard(live.public, AFTER, Onlooker("mia"), cursor, 1))
    assert [(page.rows[0].team_id, page.rows[0].name) for page in pages] == [
        ("_1", "Contestant 1"),
        ("mia", "mia"),
        ("_3", "Contestant 3"),
        ("7", "Contestant 4"),
    ]
