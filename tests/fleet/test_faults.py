"""Machines, cables, NATS and the daemon fail; every submission still gets one verdict."""

import os
import signal
from contextlib import contextmanager, suppress

import psutil
import pytest

from judged.dispatch.leases import FREE_LOSSES
from judged.folders import cache_folder
from tests.fleet.chaos import chaos
from tests.fleet.machines import Fleet, held, needs_nats, needs_root, patched
from tests.served import RIGHT, wait_for, write_problem

pytestmark = needs_nats


@pytest.fixture(scope="module")
def daemon():
    with Fleet(apart=os.geteuid() == 0, lease_seconds=2) as served:
        for machine in [served.invite(name).start() for name in ("one", "two")]:
            machine.joined()
        yield served


@contextmanager
def drained(daemon, *names):
    for name in names:
        daemon.ok("POST", f"/v1/fleet/{name}/drain")
    try:
        yield
    finally:
        for name in names:
            daemon.ok("POST", f"/v1/fleet/{name}/resume")


@contextmanager
def faulty(daemon, name, command):
    """A third machine, until the block ends."""
    machine = daemon.join(name, command=command)
    try:
        yield machine
    finally:
        machine.close()


@pytest.mark.parametrize(
    ("fail", "recover"),
    [
        (lambda one: one.kill(), lambda one: one.start()),
        (
            lambda one: one.process.send_signal(signal.SIGSTOP),
            lambda one: one.process.send_signal(signal.SIGCONT),
        ),
        pytest.param(lambda one: one.plug(False), lambda one: one.plug(True), marks=needs_root),
    ],
    ids=["killed", "paused", "cut off"],
)
def test_a_lost_machines_job_goes_to_another_and_the_machine_comes_back(daemon, fail, recover):
    id = daemon.submit(held())
    fail(lost := daemon.machine_of(id))
    wait_for(lambda: lost.view()["state"] == "away")
    assert daemon.let_go(id)["worker"] != lost.name
    recover(lost)
    lost.joined()
    assert daemon.judged_once(id)


def test_nats_is_started_again(daemon):
    id = daemon.submit(held())
    daemon.machine_of(id)
    daemon.kill_nats()
    assert daemon.judged_once(id)


def test_machines_find_a_daemon_that_was_killed_and_started_again(daemon):
    id = daemon.submit(held())
    daemon.machine_of(id)
    daemon.stop(signal.SIGKILL)
    assert daemon.start().judged_once(id)


def test_only_a_job_that_keeps_felling_workers_pays_for_it(daemon):
    id = daemon.submit(held())

    def felled():
        for one in daemon.status()["workers"]:
            if one["submission_id"] == id and one["pid"]:
                with suppress(psutil.NoSuchProcess):
                    psutil.Process(one["pid"]).kill()
        return daemon.runs_and_attempts(id)[0]

    wait_for(felled)
    assert (daemon.verdict(id)["verdict"], *daemon.runs_and_attempts(id)) == ("IE", 1, 3)
    assert daemon.sql("SELECT token FROM submissions WHERE id = ?", id) == [(FREE_LOSSES + 3,)]


@needs_root
def test_a_machine_with_a_full_disk_gives_its_jobs_back_and_says_so(daemon, tmp_path):
    large = write_problem(tmp_path / "large")
    (large / "data/sample/1.in").write_text("1 2\n" + "x" * (2 << 20) + "\n")
    assert daemon.cli("problem", "publish", large).returncode == 0
    mounting = 'mkdir -p "$0" && mount -t tmpfs -o size=1m none "$0" && exec "$@"'
    command = "unshare", "--mount", "sh", "-c", mounting, cache_folder() / "fleet", *patched()
    with faulty(daemon, "full", command) as full:
        with drained(daemon, "one", "two"):
            id = daemon.submit(problem_id="large")
            wait_for(lambda: "No space left" in (full.view()["reason"] or ""))
        assert daemon.judged_once(id) and daemon.verdict(id)["worker"] != "full"


SPOILING = """
from judged.fleet.cache import FileCache
put_in_place = FileCache._put_in_place
def spoil(cache, hashes):
    wrong = put_in_place(cache, hashes)
    for hash in hashes[1:]:  # a problem comes alone, and its tests together
        (cache._folder / hash).write_text("spoilt")
    return wrong
FileCache._put_in_place = spoil
"""


def test_a_machine_whose_disk_spoils_files_gives_its_jobs_back_and_says_so(daemon):
    with faulty(daemon, "bad", patched(SPOILING)) as bad:
        with drained(daemon, "one", "two"):
            id = daemon.submit()
            wait_for(lambda: bad.view()["state"] == "resting" or daemon.runs_and_attempts(id)[0])
            assert "damages files" in (bad.view()["reason"] or "")
        assert daemon.judged_once(id)


FAILING = """
from judged.fleet.agent import Agent
from judged.judging.results import Judgement
from judged.worker.messages import Judged
async def fail(agent, job, problem):
    agent._uplink.tell(Judged(job.id, job.token, Judgement(verdict="IE", message="the sandbox failed")))
    agent._forget((job.id, job.token))
Agent._judge = fail
"""


def test_a_machine_that_fails_every_job_makes_no_dead_letter_while_the_others_are_busy(daemon):
    busy = [daemon.submit(held(), user) for user in ("bob", "eve")]
    assert {daemon.machine_of(id).name for id in busy} == {"one", "two"}
    with faulty(daemon, "broken", patched(FAILING)):
        id = daemon.submit(RIGHT, "ada")
        wait_for(lambda: daemon.runs_and_attempts(id)[1])
        for each in *busy, id:
            assert daemon.let_go(each)["verdict"] == "AC" and daemon.runs_and_attempts(each)[1] <= 1


@needs_root
def test_a_short_chaos_run_loses_and_doubles_nothing():
    assert chaos(submissions=24, faults=6, seed=1) > 0
