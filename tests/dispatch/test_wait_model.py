"""Whatever two teams send, a third's small job starts in time: the real queue and rules, on a made-up clock.

Only the two workers are a model. A job is the seconds that its build and each of its tests take.
"""

from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from unittest.mock import patch

from hypothesis import example, given
from hypothesis import strategies as st

from judged.dispatch import machines, turns
from judged.dispatch.machines import JobHistory, Running
from judged.judging.results import Judgement
from judged.store import queue
from judged.store.database import connect
from judged.store.line import ADVANCE_SECONDS, Line
from tests.store.filled import add, claim

TICK, RESTART, HANG = 0.25, 1, 40
SMALL = (0.5, 0.25)


class Judge:
    def __init__(self, db, wall):
        self.db, self.wall, self.line, self.now = db, wall, Line(db), 0
        self.sent, self.histories, self.waits = {}, {}, {}
        self.preemption = turns.Preemption(self.line, self.histories)
        self.running, self.restarts = {}, []  # the steps that each job has done in this go; when each ends

    def send(self, owner, steps, mode="submit"):
        self.sent[add(self.db, owner, mode=mode)] = SimpleNamespace(
            owner=owner, steps=steps, at=self.now, done=0
        )

    def tick(self):
        self.now += TICK
        self.restarts = [end for end in self.restarts if end > self.now]
        for job in list(self.running):
            self.work(job)
        self.hand_out()
        asked, cut = self.preemption.review(self.running, len(self.restarts), lambda *_: True)
        for job in asked:
            job.asked = job.seconds if job.asked is None else job.asked
        for job in cut:
            job.history.was_cut = True
            self.restarts.append(self.now + RESTART)
            self.release(job, queue.give_back)

    def hand_out(self):
        while len(self.running) + len(self.restarts) < 2 and (lease := claim(self.db, self.line)):
            sent, history = self.sent[lease.id], self.histories.setdefault(lease.id, JobHistory(None))
            job = Running(lease, None, sent.owner, None, "c", history, self.now, charged=ADVANCE_SECONDS)
            job.built, job.wall_limit = sent.done > 0, self.wall * (sent.done > 0)
            self.running[job] = sent.done
            self.waits.setdefault(lease.id, self.now - sent.at)

    def work(self, job):
        sent = self.sent[job.lease.id]
        job.stalled += TICK
        if job.seconds > job.charged:
            self.charge(job)
        if job.stalled >= sent.steps[self.running[job]]:
            self.running[job] += 1
            sent.done = sent.done or 1  # a build is kept, even if the job is cut
            job.built, job.stalled, job.wall_limit = True, 0, self.wall
            if self.running[job] == len(sent.steps):
                self.release(job, lambda db, lease: queue.finish(db, lease, Judgement(verdict="AC"), 0))
                del self.sent[job.lease.id]
            elif job.asked is not None and self.running[job] > sent.done:
                sent.done = self.running[job]
                self.release(job, queue.give_back)

    def charge(self, job):
        self.line.charge("practice", job.owner, job.seconds - job.charged)
        job.charged = job.seconds

    def release(self, job, end_lease):
        self.charge(job)
        del self.running[job]
        end_lease(self.db, job.lease)


def longest_wait(wall, sent):
    """Of the honest team, which sends one job at a time. Every job must end, too."""
    with TemporaryDirectory() as folder, closing(connect(Path(folder, "judge.db"))) as db:
        db.pragma("synchronous", "off")
        judge, honest = Judge(db, wall), []
        clock = SimpleNamespace(monotonic=lambda: judge.now)
        with patch.object(machines, "time", clock), patch.object(turns, "time", clock):
            for pause, owner, steps, mode in sent:
                for _ in range(round(pause / TICK)):
                    judge.tick()
                if owner != "honest":
                    judge.send(owner, [wall if step == "sleeps" else step for step in steps], mode)
                elif not judge.sent.keys() & honest:
                    judge.send(owner, SMALL)
                    honest.append(max(judge.sent))
                judge.hand_out()
            while judge.sent:
                judge.tick()
                assert judge.now < 5000
    return max((judge.waits[id] for id in honest), default=0)


JOBS = st.builds(
    lambda build, tests: (build, *tests),
    st.sampled_from([0.25, 1.75, 2.75, HANG]),
    st.lists(st.sampled_from([0.25, 1.75, "sleeps", "sleeps", HANG]), min_size=1, max_size=4),
)
SENT = st.lists(
    st.tuples(
        st.sampled_from([0, 0, 0.25, 1, 2, 3.5, 7]),
        st.sampled_from(["a", "b", "honest"]),
        JOBS,
        st.sampled_from(["submit", "submit", "run"]),
    ),
    min_size=8,
    max_size=25,
)
SLEEPER, BUILD = (2.75, *["sleeps"] * 9), (HANG, 0.25)
# Two builds of a are cut and start again. Then b, which is as thrifty as can be, comes just before the third.
BEHIND_A_CUT_JOB = [
    *[(0, "a", BUILD, "submit")] * 2,
    (4, "b", SMALL, "submit"),
    (0, "honest", SMALL, "submit"),
    (3, "b", SLEEPER, "submit"),
    (0, "honest", SMALL, "submit"),
]


@given(st.sampled_from([2, 3, 9]), SENT)
@example(9, BEHIND_A_CUT_JOB)
def test_a_small_job_starts_within_five_seconds_and_one_wall_limit(wall, sent):
    assert longest_wait(wall, sent) <= 5 + wall


def test_the_bound_does_not_hold_without_the_deadline(monkeypatch):
    monkeypatch.setattr(turns, "_FEW_OWNERS", 0)
    assert longest_wait(9, BEHIND_A_CUT_JOB) > 5 + 9
