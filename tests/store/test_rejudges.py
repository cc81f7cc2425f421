import pytest

from judged.judging.results import Judgement
from judged.store import queue, rejudges, submissions, versions
from judged.store.rejudges import Selection
from tests.store.filled import add, claim, judge_next, publish


def start(db, **fields):
    return rejudges.start(db, Selection(**fields), "root", 0)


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
    rejudges.apply(db, id)
    assert verdicts(db) == ["AC"]


def test_a_verdict_set_by_hand_outlasts_workers_and_rejudges(db, line):
    submissions.set_by_hand(db, submissions.get(db, add(db)), Judgement(verdict="AC"), 0)
    judge_next(db, line, "WA")
    id = start(db, ids=(1,))
    judge_next(db, line, "TLE")
    assert (rejudges.get(db, id).kept, rejudges.changes(db, id)) == (1, [])
    rejudges.apply(db, id)
    assert verdicts(db) == ["AC"]
    submissions.set_by_hand(db, submissions.get(db, 1), None, 0)
    assert verdicts(db) == ["TLE"]


def test_cancelling_fences_off_the_worker(db, line):
    add(db)
    judge_next(db, line, "WA")
    id = start(db, ids=(1,))
    lease = claim(db, line)
    rejudges.cancel(db, id)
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
    rejudges.cancel(db, id)
    versions.prune(db)
    assert [version.number for version in versions.history(db, "sum")] == [4, 1]
