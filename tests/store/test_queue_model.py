"""The queue, on a real database file, against a model of what it promises."""

import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from judged.judging.results import Judgement
from judged.store import queue, rejudges, submissions
from judged.store.database import connect
from judged.store.line import LANES, Line
from tests.store.filled import add, settle, start


@dataclass
class Job:
    owner: str
    home: str
    mode: str
    state: str = "queued"
    lease: object = None
    attempts: int = 0
    verdict: str | None = None
    runs: int = 0
    rejudging: bool = False

    @property
    def lane(self):
        return "rejudge" if self.rejudging else self.home


class Queue(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        self.jobs, self.leases = {}, []
        self.rejudge, self.results = None, {}  # the open one, and its new verdicts by submission
        self.open()

    def open(self):
        self.db = connect(self.folder / "judge.db")
        self.db.pragma("synchronous", "off")
        self.line = Line(self.db)

    def teardown(self):
        self.db.close()
        shutil.rmtree(self.folder)

    def having(self, state):
        return {id: job for id, job in self.jobs.items() if job.state == state}

    @rule(
        owner=st.sampled_from("ab"),
        lane=st.sampled_from(LANES[:2]),
        mode=st.sampled_from(["submit", "submit", "run"]),
        count=st.integers(1, 4),
    )
    def submit(self, owner, lane, mode, count):
        for _ in range(count):
            self.jobs[add(self.db, owner, lane=lane, mode=mode)] = Job(owner, lane, mode)

    @rule(count=st.integers(1, 5))
    def claim(self, count):
        for _ in range(count):
            eligible = self.having("queued")
            lease = queue.claim(self.db, self.line, LANES)
            if not eligible:
                assert lease is None
                return
            job = eligible[lease.id]
            assert rank(job) == min(map(rank, eligible.values()))
            assert (lease.id, lease.token) not in {(old.id, old.token) for old in self.leases}
            job.state, job.lease = "running", lease
            self.leases.append(lease)

    def pick(self, data):
        """Any lease there ever was, and its job if the lease still holds."""
        current = [job.lease for job in self.having("running").values()]
        lease = data.draw(st.sampled_from(current or self.leases) | st.sampled_from(self.leases))
        return lease, self.jobs[lease.id] if lease in current else None

    @precondition(lambda self: self.leases)
    @rule(data=st.data(), verdict=st.sampled_from(["AC", "WA", "IE"]))
    def finish(self, data, verdict):
        self.end(*self.pick(data), verdict)

    def end(self, lease, job, verdict):
        state = queue.finish(self.db, lease, Judgement(verdict=verdict), 0)
        if job is None:
            assert state is None
            return
        job.attempts += verdict == "IE"
        job.state = "done" if verdict != "IE" else "queued" if job.attempts < 3 else "dead"
        assert state == job.state
        if job.state == "queued":
            return
        job.runs += 1
        if job.rejudging:
            self.results[lease.id], job.rejudging = verdict, job.state == "dead"
        else:
            job.verdict = verdict
            if lease.id in self.results:
                job.state, job.rejudging, job.attempts = "queued", True, 0

    @precondition(lambda self: self.leases)
    @rule(data=st.data())
    def give_back(self, data):
        lease, job = self.pick(data)
        assert queue.give_back(self.db, lease) == (job and "queued")
        if job:
            job.state = "queued"

    @precondition(lambda self: self.jobs)
    @rule(data=st.data())
    def hold(self, data):
        id = data.draw(st.sampled_from(sorted(self.jobs)))
        queue.hold(self.db, id, "a reason")
        if self.jobs[id].state == "queued":
            self.jobs[id].state = "held"

    @rule(owner=st.sampled_from("ab"), lane=st.sampled_from(LANES), seconds=st.sampled_from([0.1, 11]))
    def time_is_used(self, owner, lane, seconds):
        self.line.charge(lane, owner, seconds)

    @rule()
    def a_claim_is_rolled_back(self):
        self.db.execute("BEGIN")
        queue.claim(self.db, self.line, LANES)
        self.db.execute("ROLLBACK")
        self.line.rebuild()

    @invariant()
    def the_leases_are_those_of_the_running_jobs(self):
        running = self.having("running").values()
        assert queue.holding(self.db) == {(job.lease.id, job.lease.token) for job in running}

    @rule(state=st.sampled_from(["running", "held"]))
    def restart_or_release(self, state):
        self.db.close()
        self.open()
        queue.requeue(self.db, state)
        for job in self.having(state).values():
            job.state = "queued"

    @precondition(lambda self: self.having("dead"))
    @rule()
    def retry(self):
        id, job = self.having("dead").popitem()
        queue.retry(self.db, submissions.get(self.db, id), 0)
        job.state, job.attempts = "queued", 0
        if job.rejudging:
            self.results[id] = None
        else:
            job.verdict = None

    @precondition(lambda self: self.jobs and not self.rejudge)
    @rule(data=st.data())
    def start_rejudge(self, data):
        ids = data.draw(st.sets(st.sampled_from(sorted(self.jobs)), min_size=1, max_size=3))
        self.rejudge = start(self.db, ids=tuple(ids))
        self.results = {id: None for id in ids if self.jobs[id].mode == "submit"}
        for job in map(self.jobs.get, self.results):
            if job.state in ("done", "dead"):
                job.state, job.rejudging, job.attempts = "queued", True, 0

    @precondition(lambda self: self.rejudge)
    @rule()
    def apply_or_cancel(self):
        ready = {None, "IE"}.isdisjoint(self.results.values())
        settle(self.db, self.rejudge, "applied" if ready else "cancelled")
        for id, verdict in self.results.items():
            job = self.jobs[id]
            job.verdict = verdict if ready else job.verdict
            if job.verdict:
                job.state, job.rejudging = "dead" if job.verdict == "IE" else "done", False
        self.rejudge, self.results = None, {}

    @invariant()
    def the_rows_are_the_model(self):
        rows = self.db.execute(
            "SELECT id, state, verdict, attempts, "
            "(SELECT count(*) FROM judgements WHERE submission = id) FROM submissions"
        )
        assert set(rows) == {
            (id, job.state, job.verdict, job.attempts, job.runs) for id, job in self.jobs.items()
        }
        if self.rejudge:
            assert rejudges.get(self.db, self.rejudge).pending == list(self.results.values()).count(None)

    @invariant()
    def the_line_is_the_queued_jobs_by_lane(self):
        queued = self.having("queued")
        in_line = sorted(queued, key=self.line.position)
        assert {self.line.position(id) for id in in_line} <= set(range(1, len(queued) + 1))
        assert not queued or self.line.position(in_line[0]) == 1
        assert [rank(queued[id]) for id in in_line] == sorted(map(rank, queued.values()))
        assert sum(map(self.line.depth, LANES)) == len(queued)


def rank(job):
    return LANES.index(job.lane)


TestQueue = Queue.TestCase
TestQueue.settings = settings(max_examples=30, stateful_step_count=60)
