"""Workers and the daemon die, stall and stop; every submission still gets one verdict."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from tests.processes import gone
from tests.served import JUDGE, RIGHT, UNPREPARED, Served, shared_daemon, slow, wait_for, write_problem

daemon = shared_daemon(lease_seconds=3600)  # whatever recovers here did not wait for a lease


def runs_and_attempts(daemon, id):
    query = (
        "SELECT count(run), attempts FROM submissions LEFT JOIN judgements ON submission = id WHERE id = ?"
    )
    return daemon.sql(query, id)[0]


def test_a_dead_worker_is_replaced_and_its_job_judged_again(daemon):
    id = daemon.submit(slow(1))
    os.kill(daemon.worker_of(id), signal.SIGKILL)
    assert daemon.verdict(id)["verdict"] == "AC"
    assert runs_and_attempts(daemon, id) == (1, 1)
    assert daemon.status()["reclaimed_leases"] == 1


def test_a_job_that_kills_three_workers_is_a_dead_letter_until_it_is_retried(daemon):
    id, innocent = daemon.submit(slow(1.5), "ada"), daemon.submit(RIGHT, "bob")
    for attempt in range(1, 4):
        os.kill(daemon.worker_of(id), signal.SIGKILL)
        wait_for(lambda attempt=attempt: runs_and_attempts(daemon, id)[1] == attempt)
    assert (daemon.verdict(id)["verdict"], daemon.verdict(innocent)["verdict"]) == ("IE", "AC")
    assert "killed by signal 9" in daemon.cli("status").stdout
    assert "judge_dead_letters 1\n" in daemon.call("GET", "/metrics").body.decode()
    assert daemon.call("POST", f"/v1/submissions/{innocent}/retry").status == 409
    assert daemon.cli("retry", id).stdout == "Queued 1 dead letter again.\n"
    assert daemon.verdict(id)["verdict"] == "AC" and daemon.status()["dead_letters"] == []


def test_after_kill_9_nothing_is_left_running_and_a_follower_carries_on(daemon, tmp_path):
    (source := tmp_path / "a.py").write_text(slow(1.5))
    command = [*JUDGE, "submit", "sum", source]
    with subprocess.Popen(command, env=daemon.environment, stdout=subprocess.PIPE, text=True) as client:
        id = int(client.stdout.readline().split()[1])
        daemon.worker_of(id)
        waiting = daemon.submit()
        family = psutil.Process(daemon.process.pid).children(recursive=True)
        daemon.stop(signal.SIGKILL)
        wait_for(lambda: all(map(gone, family)))
        daemon.start()
        assert "Accepted" in client.stdout.read() and client.wait() == 0
    assert daemon.verdict(waiting)["verdict"] == "AC"
    assert runs_and_attempts(daemon, id) == (1, 0)


def test_sigterm_finishes_running_jobs_and_starts_no_more(daemon):
    running = daemon.submit(slow(1))
    daemon.worker_of(running)
    waiting = daemon.submit()
    events = daemon.events(running)
    next(events)
    assert daemon.stop() == 0 and not daemon.socket.exists()
    assert list(events)[-1][1]["verdict"] == "AC"
    assert runs_and_attempts(daemon, waiting) == (0, 0)
    assert daemon.start().verdict(waiting)["verdict"] == "AC"


def test_a_job_that_outlasts_the_drain_loses_no_attempt():
    with Served(drain_seconds=0.01) as daemon:
        id = daemon.submit(slow(50))
        daemon.worker_of(id)
        assert daemon.stop() == 0
        daemon.start().worker_of(id)
        assert runs_and_attempts(daemon, id) == (0, 0)


def test_a_second_daemon_on_the_same_data_or_socket_refuses_to_start(daemon, tmp_path):
    for data, socket, words in (
        (daemon.data, tmp_path / "s", "data folder"),
        (tmp_path / "d", daemon.socket, "listening"),
    ):
        second = daemon.cli("serve", "--data", data, "--socket", socket)
        assert second.returncode == 2 and words in second.stderr and second.stderr.count("\n") == 1
    assert daemon.judge()["verdict"] == "AC"


def test_heartbeats_keep_a_lease_across_steps_of_the_clock_but_a_paused_worker_loses_it():
    # Every reading of the daemon's wall clock is a day off from the last, forwards or backwards.
    stepping = (
        "import random, time; real = time.time_ns\n"
        "time.time_ns = lambda: real() + random.choice((-1, 1)) * 86_400 * 10**9\n"
        "time.time = lambda: time.time_ns() / 1e9\n"
    )
    with Served(command=(sys.executable, "-c", stepping + UNPREPARED[-1]), lease_seconds=2) as daemon:
        id = daemon.submit(slow(3))
        paused = psutil.Process(daemon.worker_of(id))
        paused.suspend()
        assert daemon.verdict(id)["verdict"] == "AC"
        paused.resume()
        wait_for(lambda: gone(paused))
        assert runs_and_attempts(daemon, id) == (1, 1)
        assert [worker["pid"] != paused.pid for worker in daemon.status()["workers"]] == [True]


def test_total_judging_time_is_capped():
    with Served(judging_seconds=0.3) as daemon:
        done = daemon.judge(slow(0.5))
        assert done["verdict"] == "TLE" and "all the time allowed" in done["message"]
        assert runs_and_attempts(daemon, done["submission_id"]) == (1, 0)


@pytest.mark.skipif(os.geteuid() != 0, reason="a small disk of the daemon's own needs root")
def test_a_full_disk_refuses_new_work_and_loses_no_verdict_or_edit():
    served = Served(min_free_mib=1)
    served.data.mkdir()
    mounting = f'mount -t tmpfs -o size=8m,mode=700 none {served.data} && exec "$@"'
    served.command = ("unshare", "--mount", "sh", "-c", mounting, "sh", *UNPREPARED)
    with served as daemon:
        id = daemon.submit(slow(1))
        daemon.worker_of(id)
        filler = Path(f"/proc/{daemon.process.pid}/root{daemon.data}/filler")
        with pytest.raises(OSError, match="No space"):
            filler.write_bytes(bytes(8 << 20))
        refused = daemon.post()
        assert (refused.status, refused.json["error"]) == (503, "disk_full") and refused.headers[
            "Retry-After"
        ]
        assert daemon.status()["disk_full"]
        wait_for(lambda: "verdict_delayed" in daemon.log.read_text())
        write_problem(daemon.problems / "sum", secrets=3)
        wait_for(lambda: "scan_failed" in daemon.log.read_text())
        filler.unlink()
        wait_for(lambda: daemon.get("/v1/problems/sum")["version"] == 2)
        assert daemon.verdict(id)["verdict"] == daemon.judge()["verdict"] == "AC"


def test_a_worker_whose_job_is_deleted_is_freed_for_the_next():
    with Served(lease_seconds=2) as daemon:
        daemon.worker_of(daemon.submit(slow(55), "leaver"))
        daemon.ok("DELETE", "/v1/users/leaver")
        assert daemon.judge()["verdict"] == "AC"
        assert "worker_lost" in daemon.log.read_text()


def test_a_daemon_that_was_paused_past_a_lease_blames_no_worker():
    with Served(lease_seconds=2) as daemon:
        id = daemon.submit(slow(4))
        daemon.worker_of(id)
        daemon.process.send_signal(signal.SIGSTOP)
        time.sleep(2.5)
        daemon.process.send_signal(signal.SIGCONT)
        assert daemon.verdict(id)["verdict"] == "AC"
        assert runs_and_attempts(daemon, id) == (1, 0)
