"""What a viewer is told of contests."""

import asyncio

from msgspec.structs import asdict, replace

from judged.contest.clics import scoreboard as clics
from judged.contest.model import Contest, Leaderboard, LeaderboardCell, Phase, Team
from judged.contest.standings import Board, leaderboard, result
from judged.daemon.contests import access
from judged.daemon.contests.projection import Signal
from judged.daemon.core import Daemon
from judged.daemon.refusal import forbidden
from judged.store import teams
from judged.store.accounts import Account

PAGE = 100
_LARGEST_ON_THE_LOOP = 500  # teams


class ContestView(Contest, frozen=True, kw_only=True):
    """`problems` is empty for those who may not see them yet."""

    now_ms: int
    state: Phase  # for the viewer, whose team may have extra time
    end_ms: int | None  # likewise
    is_frozen: bool
    my_team: Team | None


def listing(daemon: Daemon, viewer: Account) -> list[ContestView]:
    return [_view(daemon, viewer, c) for c in access.every(daemon.db.reader, viewer)]


def show(daemon: Daemon, viewer: Account, id: str) -> ContestView:
    return _view(daemon, viewer, access.find(daemon.db.reader, viewer, id))


def _view(daemon: Daemon, viewer: Account, contest: Contest) -> ContestView:
    now, team = daemon.clock(), _team(daemon, viewer, contest)
    extra = team.extra_ms if team else 0
    shown = viewer.has("jury") or access.has_begun(daemon.db.reader, contest, now)
    return ContestView(
        **asdict(contest if shown else replace(contest, problems=())),
        now_ms=now,
        state=contest.phase(now, extra),
        end_ms=contest.deadline_ms(extra),
        is_frozen=contest.frozen(now),
        my_team=team,
    )


def _team(daemon: Daemon, viewer: Account, contest: Contest) -> Team | None:
    return daemon.db.recall(teams.of_account, contest.id, viewer.id)


def _watched(daemon: Daemon, viewer: Account, id: str, jury: bool) -> Contest:
    contest = access.find(daemon.db.reader, viewer, id)
    if jury and not viewer.has("jury"):
        raise forbidden("only the jury may see the jury's standings")
    return contest


async def board(daemon: Daemon, viewer: Account, id: str, jury: bool = False) -> Board:
    """Use it before the next await: it changes in place, and a rebuild takes it apart."""
    standings = await daemon.contests.projection(_watched(daemon, viewer, id, jury)).standings()
    if jury or not access.never_ran(daemon.db.reader, standings.contest, daemon.clock()):
        return standings.jury if jury else standings.public
    nameless = standings.public.copy()
    nameless.contest = replace(standings.contest, problems=())
    return nameless


async def page(
    daemon: Daemon,
    viewer: Account,
    id: str,
    jury: bool = False,
    cursor: str | None = None,
    limit: int = PAGE,
    skip: int = 0,
) -> Leaderboard:
    shown = await board(daemon, viewer, id, jury)
    team = _team(daemon, viewer, shown.contest)
    return leaderboard(shown, daemon.clock(), team.id if team else None, cursor, limit, skip)


async def own_results(daemon: Daemon, viewer: Account, id: str) -> dict[str, LeaderboardCell]:
    """By problem, frozen or not. They never say who was first, which would tell of other teams."""
    contest = access.find(daemon.db.reader, viewer, id)
    standings = await daemon.contests.projection(contest).standings()
    team = _team(daemon, viewer, contest)
    row = standings.jury.rows.get(team.id) if team and contest.phase(daemon.clock()) != "upcoming" else None
    cells = zip(standings.contest.problems, row.cells, strict=True) if row else ()
    return {problem.id: result(cell) for problem, cell in cells}


async def scoreboard(daemon: Daemon, viewer: Account, id: str, jury: bool = False) -> bytes:
    """The whole CLICS scoreboard object."""
    shown, now = await board(daemon, viewer, id, jury), daemon.clock()
    if len(shown.rows) > _LARGEST_ON_THE_LOOP:
        return await asyncio.to_thread(_encoded, shown.copy(), now)
    return _encoded(shown, now)


def _encoded(shown: Board, now_ms: int) -> bytes:
    return b"".join(clics.scoreboard(shown, now_ms, clics.state(shown.contest, now_ms)))


def standings_signal(daemon: Daemon, viewer: Account, id: str, jury: bool = False) -> Signal:
    """Fires when that view changes, when the contest starts, freezes or ends, and when the daemon stops.

    The public one stays silent about a frozen verdict.
    """
    projection = daemon.contests.projection(_watched(daemon, viewer, id, jury))
    projection.refresh()
    return projection.jury if jury else projection.public
