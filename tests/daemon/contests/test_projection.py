"""The standings beside a real database, with the test in the workers' place."""

import asyncio
import random

from msgspec.structs import replace

from judged.contest.standings import leaderboard
from judged.daemon.contests.projection import built
from judged.daemon.core import Daemon
from judged.daemon.data import DataFolder
from judged.daemon.settings import Settings
from judged.judging.results import Judgement
from judged.packages import load
from judged.store import contests, submissions, versions
from tests.contest.samples import AFTER, contest
from tests.daemon.contests.crowd import fill
from tests.served import write_problem


def test_verdicts_that_arrive_during_a_rebuild_are_not_lost(tmp_path):
    problem = load(write_problem(tmp_path / "sum"), tmp_path).problem
    settings, dice = contest(freeze_ms=3_600_000), random.Random(1)

    def flip(db, id):
        judgement = Judgement(verdict=dice.choice(["AC", "WA"]))
        submissions.set_by_hand(db, submissions.get(db, id), judgement, 0)

    async def main():
        data = DataFolder(tmp_path / "data")
        with data.claimed():
            daemon = Daemon(data, None, Settings())
            db = daemon.db.writer
            for slug in "ab":
                versions.publish(db, replace(problem, slug=slug), 0)
            contests.save(db, settings)
            fill(db, settings, teams=3000, runs=12_000, span_ms=settings.duration_ms)
            projection = daemon.contests.projection(settings)
            rebuild, meanwhile = asyncio.create_task(projection.standings()), 0
            while not rebuild.done() and meanwhile < 20:
                await asyncio.sleep(0)
                flip(db, id := dice.randrange(1, 12_000))
                daemon.changed([id])
                meanwhile += 1
            assert meanwhile > 5, "the rebuild did not let the event loop run"
            live, fresh = await rebuild, built(db, settings)
            assert leaderboard(live.jury, AFTER) == leaderboard(fresh.jury, AFTER)
            assert leaderboard(live.public, AFTER) == leaderboard(fresh.public, AFTER)
            for id in range(1, 300):  # too many to take one by one
                flip(db, id)
            daemon.changed(range(1, 300))
            while await projection.standings() is live:
                await asyncio.sleep(0)
            rebuilt = await projection.standings()
            assert leaderboard(rebuilt.jury, AFTER) == leaderboard(built(db, settings).jury, AFTER)
            await daemon.db.close()

    asyncio.run(main())
