import asyncio
from contextlib import asynccontextmanager

import pytest

from judged.judging.results import Judgement
from judged.schema.accounts import Account
from judged.schema.rejudges import Selection
from judged.services.catalog import Catalog
from judged.services.events import Events
from judged.services.quotas import Quotas, Usage
from judged.services.refusals import Refusal
from judged.services.rejudges import Rejudges
from judged.store import queue, rejudges, submissions, versions
from judged.store.database import Database
from judged.store.folder import DataFolder
from judged.store.line import Line
from judged.tasks import Tasks
from tests.store.filled import add, claim, judge_next, publish, settle, start


def verdicts(db):
    return [verdict for (verdict,) in db.execute("SELECT verdict FROM submissions ORDER BY id")]


@pytest.mark.parametrize(
    ("selection", "chosen"),
    [
        ({"problems": ("other",)}, [2]),
        ({"contests": ("final",)}, [3]),
        ({"users": ("BOB",)}, [2, 3]),
        ({"languages": ("java", "go")}, [1]),
        ({"verdicts": ("WA",)}, [1, 3, 5]),
        ({"ids": (1, 4, 99)}, [1]),
        ({"users": ("bob",), "verdicts": ("WA",)}, [3]),
    ],
)
def test_a_selection_takes_in_what_is_in_flight_but_no_sample_run(db, line, selection, chosen):
    for verdict, fields in (
        ("WA", {"language": "java"}),
        ("AC", {"owner": "bob", "problem": "other"}),
        ("WA", {"owner": "bob", "contest": "final"}),
        ("WA", {"mode": "run"}),
    ):
        add(db, **fields)
        judge_next(db, line, verdict)
    add(db)
    start(db, **selection)
    assert [id for (id,) in db.execute("SELECT submission FROM rejudge_items")] == chosen


def test_a_submission_in_flight_gets_its_own_verdict_and_then_the_rejudges(db, line):
    add(db)
    first = claim(db, line)
    fixed = publish(db, content="1" * 64)
    id = start(db, problems=("sum",))
    assert claim(db, line) is None
    queue.finish(db, first, Judgement(verdict="WA"), 0)
    second = claim(db, line)
    assert (first.version, second.version, second.lane) == (1, fixed.id, "rejudge")
    queue.finish(db, second, Judgement(verdict="AC"), 0)
    assert verdicts(db) == ["WA"]
    settle(db, id, "applied")
    assert verdicts(db) == ["AC"]


def test_a_verdict_set_by_hand_outlasts_workers_and_rejudges(db, line):
    submissions.set_by_hand(db, submissions.get(db, add(db)), Judgement(verdict="AC"), 0)
    judge_next(db, line, "WA")
    id = start(db, ids=(1,))
    judge_next(db, line, "TLE")
    assert (rejudges.get(db, id).kept, rejudges.changes(db, id)) == (1, [])
    settle(db, id, "applied")
    assert verdicts(db) == ["AC"]
    submissions.set_by_hand(db, submissions.get(db, 1), None, 0)
    assert verdicts(db) == ["TLE"]


def test_cancelling_fences_off_the_worker(db, line):
    add(db)
    judge_next(db, line, "WA")
    id = start(db, ids=(1,))
    lease = claim(db, line)
    settle(db, id, "cancelled")
    assert queue.finish(db, lease, Judgement(verdict="AC"), 0) is None
    assert verdicts(db) == ["WA"]


def test_pruning_keeps_every_version_that_something_refers_to(db, line):
    add(db)  # pinned to the first
    judge_next(db, line)
    publish(db, content="unused")
    publish(db, content="rejudged")
    id = start(db, ids=(1,))
    publish(db, content="current")
    versions.prune(db)
    assert versions.files(db) == {"0" * 64, "rejudged", "current"}
    settle(db, id, "cancelled")
    versions.prune(db)
    assert [version.number for version in versions.history(db, "sum")] == [4, 1]


def test_a_rejudge_is_queued_in_portions_and_a_restart_queues_only_the_rest(db, line, monkeypatch):
    monkeypatch.setattr(rejudges, "PORTION", 2)
    for _ in range(5):
        add(db)
        judge_next(db, line, "WA")
    id = start(db, queued=False, problems=("sum",))
    portions = rejudges.portions(db, id)
    assert portions == [(id, 1, 2), (id, 3, 4), (id, 5, 5)]
    rejudges.enqueue(db, portions[0], 0)
    assert (judge_next(db, line), line.depth("rejudge"), rejudges.get(db, id).pending) == (1, 1, 4)
    rejudges.resume(db, 0)
    assert [judge_next(db, line) for _ in range(4)] == [2, 3, 4, 5] and claim(db, line) is None


def test_a_portion_that_comes_after_the_cancelling_queues_nothing(db, line):
    add(db)
    judge_next(db, line, "IE"), judge_next(db, line, "IE"), judge_next(db, line, "IE")
    id = start(db, ids=(1,))
    (portion,) = rejudges.portions(db, id)
    settle(db, id, "cancelled")
    rejudges.enqueue(db, portion, 0)
    assert (claim(db, line), queue.count(db, "dead")) == (None, 1)


def test_applying_switches_a_score_under_the_same_verdict(db, line):
    add(db)
    judge_next(db, line, "WA")
    id = start(db, ids=(1,))
    queue.finish(db, claim(db, line), Judgement(verdict="WA", exact_score="30"), 0)
    for state, score in ("applied", "30"), ("rolled back", None):
        settle(db, id, state)
        assert db.execute("SELECT verdict, exact_score FROM submissions").get == ("WA", score)


def test_a_large_one_is_switched_a_portion_at_a_time(db, line, monkeypatch):
    monkeypatch.setattr(rejudges, "PORTION", 2)
    for _ in range(5):
        add(db)
        judge_next(db, line, "WA")
    id = start(db, problems=("sum",))
    for _ in range(5):
        judge_next(db, line, "AC")
    rejudges.settle(db, id, "applied")
    assert not rejudges.switch_some(db, id)
    assert (rejudges.switching(db), verdicts(db)) == (id, ["AC"] * 2 + ["WA"] * 3)
    assert [rejudges.switch_some(db, id) for _ in range(2)] == [False, True]
    assert (rejudges.switching(db), verdicts(db)) == (None, ["AC"] * 5)
    settle(db, id, "rolled back")
    assert verdicts(db) == ["WA"] * 5


ROOT = Account(1, "root", "admin", None)


@asynccontextmanager
async def serving(folder, judged):
    """The service, on a database with that many wrong answers."""
    data, tasks = DataFolder(folder), Tasks()
    db = Database(data.database)
    line, common = Line(db.writer), (db, Events(db, lambda: 0), lambda: 0)
    await db.write(lambda db: [(add(db), judge_next(db, line, "WA")) for _ in range(judged)])
    try:
        yield Rejudges(*common, Catalog(*common, data, Usage(Quotas(), data), None), tasks), db, line
    finally:
        await tasks.close()
        await db.close()


def test_a_publish_between_the_check_and_the_commit_stops_the_applying(tmp_path):
    async def race():
        async with serving(tmp_path, 1) as (service, db, line):
            id, read = (await service.start(ROOT, Selection(ids=(1,)))).id, db.read
            await db.write(lambda db: judge_next(db, line, "AC"))

            async def read_then_publish(query):
                found = await read(query)
                await db.write(lambda db: publish(db, content="mended"))
                return found

            db.read = read_then_publish
            with pytest.raises(Refusal, match="sum has been published again"):
                await service.settle(ROOT, id, "apply")
            assert verdicts(db.reader) == ["WA"]

    asyncio.run(race())


def test_starting_commits_a_portion_at_a_time_and_is_open_only_when_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(rejudges, "PORTION", 2)
    seen, query = [], "SELECT state, (SELECT count(*) FROM rejudge_items) FROM rejudges"

    async def watch():
        async with serving(tmp_path, 5) as (service, db, _):
            db.on_commit.append(lambda: seen.append(db.reader.execute(query).get))
            assert (await service.start(ROOT, Selection(problems=("sum",)))).total == 5

    asyncio.run(watch())
    assert seen[:5] == [("cancelled", 0), ("cancelled", 2), ("cancelled", 4), ("cancelled", 5), ("open", 5)]
