"""Machines, cables, NATS and the daemon fail; every submission still gets one verdict."""

import json
import signal
import socket
import subprocess
import threading
from contextlib import ExitStack, suppress

import psutil
import pytest

from judged.dispatch.leases import FREE_LOSSES
from judged.folders import cache_folder
from tests.fleet.chaos import chaos
from tests.fleet.machines import NATS, Fleet, free_port, needs_nats, needs_root, patched
from tests.served import JUDGE, RIGHT, SECRET, slow, wait_for

pytestmark = needs_nats


@pytest.fixture(scope="module")
def daemon():
    with Fleet(apart=True, lease_seconds=2) as served:
        for machine in [served.invite(name).start() for name in ("one", "two")]:
            machine.joined()
        yield served


def judged_once(daemon, id):
    return (daemon.verdict(id)["verdict"], *daemon.runs_and_attempts(id)) == ("AC", 1, 0)


@needs_root
@pytest.mark.parametrize(
    ("fail", "recover"),
    [
        (lambda one: one.kill(), lambda one: one.start()),
        (
            lambda one: one.process.send_signal(signal.SIGSTOP),
            lambda one: one.process.send_signal(signal.SIGCONT),
        ),
        (lambda one: one.plug(False), lambda one: one.plug(True)),
    ],
    ids=["killed", "paused", "cut off"],
)
def test_a_lost_machines_job_goes_to_another_and_the_machine_comes_back(daemon, fail, recover):
    id = daemon.submit(slow(1))
    fail(lost := daemon.machine_of(id))
    assert daemon.verdict(id)["worker"] != lost.name
    wait_for(lambda: lost.view()["state"] == "away")
    recover(lost)
    lost.joined()
    assert judged_once(daemon, id)


@needs_root
def test_nats_is_started_again(daemon):
    id = daemon.submit(slow(1))
    daemon.machine_of(id)
    daemon.kill_nats()
    assert judged_once(daemon, id)


@needs_root
def test_machines_find_a_daemon_that_was_killed_and_started_again(daemon):
    id = daemon.submit(slow(1))
    daemon.machine_of(id)
    daemon.stop(signal.SIGKILL)
    assert judged_once(daemon.start(), id)


@needs_root
def test_only_a_job_that_keeps_felling_workers_pays_for_it(daemon):
    id = daemon.submit(slow(50))
    for fallen in range(1, FREE_LOSSES + 4):
        wait_for(
            lambda fallen=fallen: daemon.sql("SELECT token FROM submissions WHERE id = ?", id) >= [(fallen,)]
        )
        busy = wait_for(
            lambda: [one["pid"] for one in daemon.status()["workers"] if one["submission_id"] and one["pid"]]
        )
        psutil.Process(busy[0]).kill()
    assert (daemon.verdict(id)["verdict"], *daemon.runs_and_attempts(id)) == ("IE", 1, 3)


@needs_root
def test_a_machine_with_a_full_disk_gives_its_jobs_back_and_says_so():
    mounting = 'mkdir -p "$0" && mount -t tmpfs -o size=1m none "$0" && exec "$@"'
    with Fleet() as daemon:
        large = daemon.add_problem("large")
        (large / "data/sample/1.in").write_text("1 2\n" + "x" * (2 << 20) + "\n")
        assert daemon.cli("problem", "publish", "large").returncode == 0
        files = cache_folder() / "fleet"
        full = daemon.join("full", command=("unshare", "--mount", "sh", "-c", mounting, files, *JUDGE))
        id = daemon.submit(problem_id="large")
        assert "No space left" in wait_for(lambda: full.view()["reason"])
        daemon.join("roomy")
        assert judged_once(daemon, id) and daemon.verdict(id)["worker"] == "roomy"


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


def test_a_machine_whose_disk_spoils_files_gives_its_jobs_back_and_says_so():
    with Fleet() as daemon:
        bad = daemon.join("bad", command=patched(SPOILING))
        id = daemon.submit()
        wait_for(lambda: bad.view()["reason"] or daemon.runs_and_attempts(id)[0])
        assert "damages files" in (bad.view()["reason"] or "")
        daemon.join("sound")
        assert judged_once(daemon, id)


FAILING = """
from judged.fleet.agent import Agent
from judged.judging.results import Judgement
from judged.worker.messages import Judged
async def fail(agent, job, problem):
    agent._tell(Judged(job.id, job.token, Judgement(verdict="IE", message="the sandbox failed")))
    agent._forget((job.id, job.token))
Agent._judge = fail
"""


def test_a_machine_that_fails_every_job_makes_no_dead_letter_while_the_others_are_busy():
    with Fleet() as daemon:
        daemon.join("sound")
        broken = daemon.join("broken", command=patched(FAILING))
        daemon.cli("fleet", "drain", broken.name)
        busy = daemon.submit(slow(2))
        daemon.machine_of(busy)
        daemon.ok("POST", f"/v1/fleet/{broken.name}/resume")
        id = daemon.submit(RIGHT, "ada")
        assert daemon.verdict(id)["verdict"] == "AC" and daemon.runs_and_attempts(id)[1] <= 1


def relay(listener, port, damaged):
    """Passes one connection on to `port`, and changes a secret the first time that it goes by."""

    def pump(source, sink):
        with suppress(OSError), source:
            while chunk := source.recv(1 << 20):
                if SECRET.encode() in chunk and not damaged.is_set():
                    chunk = chunk.replace(SECRET.encode(), SECRET[::-1].encode(), 1)
                    damaged.set()
                sink.sendall(chunk)
            sink.shutdown(socket.SHUT_RDWR)

    near, far = listener.accept()[0], socket.create_connection(("127.0.0.1", port))
    threading.Thread(target=pump, args=(near, far), daemon=True).start()
    pump(far, near)


def test_on_an_existing_cluster_a_file_that_is_damaged_in_transit_is_fetched_again(tmp_path):
    port, damaged = free_port(), threading.Event()
    with ExitStack() as stack:
        daemon = stack.enter_context(Fleet(fleet=f"nats://127.0.0.1:{port}"))
        machine = daemon.invite("far")
        assert "cannot reach NATS" in daemon.cli("status").stdout
        (tmp_path / "conf").write_text(
            f"listen: 127.0.0.1:{port}\n" + daemon.cli("fleet", "permissions").stdout
        )
        server = stack.enter_context(
            subprocess.Popen([NATS, "-c", tmp_path / "conf"], stderr=subprocess.DEVNULL)
        )
        stack.callback(server.kill)
        wait_for(lambda: not daemon.status()["alerts"])
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        threading.Thread(target=relay, args=(listener, port, damaged), daemon=True).start()
        through = {"url": f"nats://127.0.0.1:{listener.getsockname()[1]}"}
        machine.file.write_text(json.dumps(json.loads(machine.file.read_text()) | through))
        machine.start()
        assert judged_once(daemon, daemon.submit()) and damaged.is_set()


@needs_root
def test_a_short_chaos_run_loses_and_doubles_nothing():
    assert chaos(submissions=24, faults=6, seed=1) > 0
