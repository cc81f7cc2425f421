"""The standings beside a real database, with the test in the workers' place."""

import asyncio
import gc
import random
import weakref

from msgspec.structs import replace

from judged.contest.standings import leaderboard
from judged.judging.results import Judgement
from judged.packages import load
from judged.services.events import Events
from judged.services.scoreboards import Scoreboards, built
from judged.store import contests, submissions, versions
from judged.store.database import Database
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
        database = Database(tmp_path / "judge.db")
        db, events = database.writer, Events(database, lambda: 0)
        scoreboards = Scoreboards(database, events, lambda: 0, None)
        for slug in "ab":
            versions.publish(db, replace(problem, slug=slug), 0)
        contests.save(db, settings)
        fill(db, settings, teams=3000, runs=12_000, span_ms=settings.duration_ms)
        kept = scoreboards.live(settings)

        def committed():
            for hand_out in database.on_commit:
                hand_out()

        rebuild, meanwhile = asyncio.create_task(kept.current()), 0
        while not rebuild.done() and meanwhile < 20:
            await asyncio.sleep(0)
            flip(db, id := dice.randrange(1, 12_000))
            events.emit_for_submission(db, id)
            committed()
            meanwhile += 1
        assert meanwhile > 5, "the rebuild did not let the event loop run"
        live, fresh = await rebuild, built(db, settings)
        assert leaderboard(live.jury, AFTER) == leaderboard(fresh.jury, AFTER)
        assert leaderboard(live.public, AFTER) == leaderboard(fresh.public, AFTER)

        for id in range(1, 300):
            flip(db, id)
        events.emit(db, "results", settings.id)
        committed()
        while (rebuilt := await kept.current()) is live:
            await asyncio.sleep(0)
        assert leaderboard(rebuilt.jury, AFTER) == leaderboard(built(db, settings).jury, AFTER)

        gone = weakref.ref(kept), weakref.ref(kept.public)
        del kept
        contests.save(db, replace(settings, draft=True, deleting=True))
        events.emit(db, "contest", settings.id)
        committed()
        await asyncio.sleep(0.01)
        gc.collect()
        assert [one() for one in gone] == [None, None], "a deleted contest stays in memory"
        await database.close()

    asyncio.run(main())
