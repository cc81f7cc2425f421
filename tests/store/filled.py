"""A small store to test on."""

from judged.judging.results import Judgement
from judged.packages.model import File, Group, Problem, ProblemLimits, Test
from judged.source import Source
from judged.store import accounts, queue, rejudges, submissions, versions
from judged.store.line import LANES
from judged.store.submissions import Arrival, Work


def publish(db, slug="sum", content="0" * 64):
    test = Test(name="secret/1", input=File(path=content, size=1))
    root = Group(name="", children=(test,))
    return versions.publish(
        db, Problem(slug=slug, title="Sum", format="plain", root=root, limits=ProblemLimits(time_ms=1000)), 0
    )


def add(db, owner="ada", problem="sum", **fields):
    account = accounts.find(db, "name", owner) or accounts.add(db, owner)
    version = versions.current(db, problem) or publish(db, problem)
    fixed = {"language": "c", "created_ms": 0} | fields
    entry = Arrival(account=account.id, problem=problem, version=version.id, owner=owner, **fixed)
    return submissions.add(db, entry, Work(Source({"a.c": b"\xff"})))


def claim(db, line):
    return queue.claim(db, line, LANES)


def judge_next(db, line, verdict="AC"):
    lease = claim(db, line)
    queue.finish(db, lease, Judgement(verdict=verdict), 0)
    return lease.id


def settle(db, id, state):
    rejudges.settle(db, id, state)
    while not rejudges.switch_some(db, id):
        pass


def start(db, queued=True, **fields):
    """Starts a rejudge of the submissions with these fields, and returns its id."""
    selection = rejudges.Selection(**fields)
    id = rejudges.draft(db, selection, "root", 0)
    if ids := rejudges.survey(db, selection)[0]:
        rejudges.include(db, id, selection, ids)
    rejudges.start(db, id)
    if queued:
        rejudges.resume(db, 0)
    return id
