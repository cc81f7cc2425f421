"""The fleet against its targets: python -m tests.benchmarks.fleet [--full] [FIGURE...]

All figures but the simulation use the real daemon and the real nats-server, over TLS on loopback. `scale`
uses stand-in workers, which speak the real protocol and sleep.
"""

import argparse
import asyncio
import json
import os
import selectors
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import asynccontextmanager
from pathlib import Path

import psutil

from judged.fleet.agent import Agent
from judged.fleet.uplink import read_invitation
from judged.judging.results import Case, Judgement
from judged.worker.messages import Built, Heartbeat, Hello, Installed, Job, Judged, Tested
from judged.worker.setup import WorkerSetup
from tests.benchmarks.daemon import percentile, report
from tests.fleet import simulation
from tests.fleet.machines import NATS, Fleet
from tests.served import JUDGE, RIGHT_IN_C, Served, wait_for, write_problem

TESTS = 50
CASES = tuple(
    Case(name=f"secret/hidden{n:02}", verdict="AC", runtime_ms=20, memory_kb=3000) for n in range(TESTS)
)
KEPT = os.urandom(130 * TESTS)  # as large as a real worker's


class SleepingPool:
    """Stands in for a machine's workers. A job reports its tests in five steps, and takes `seconds`."""

    def __init__(self, size, seconds, tell):
        self._size, self._seconds, self._tell = size, seconds, tell

    @asynccontextmanager
    async def running(self):
        installed, pids = Installed({"c": "stand-in"}), tuple(range(1, self._size + 1))
        self._tell(Hello(size=self._size, pids=pids, sandbox="Sandbox: full", installed=installed, speed=100))
        yield

    def take(self, job):
        if isinstance(job, Job):
            later, key, step = asyncio.get_running_loop().call_later, (job.id, job.token), TESTS // 5
            self._tell(Heartbeat(*key, 1))
            self._tell(Built(*key, TESTS))
            for first in range(0, TESTS - step, step):
                later(
                    self._seconds * (first + step) / TESTS,
                    self._tell,
                    Tested(*key, first, CASES[first : first + step]),
                )
            judgement = Judgement(
                verdict="AC", cases=CASES, cases_total=TESTS, cases_passed=TESTS, language="c"
            )
            later(self._seconds, self._tell, Judged(*key, judgement, KEPT, TESTS))


async def stand_in(slots, seconds, files):
    class StandIn(Agent):
        def make_pool(self, terms):
            return SleepingPool(self._setup.size, seconds, self._on_news)

    with tempfile.TemporaryDirectory() as caches:
        sizes = [len(range(number, slots, len(files))) for number in range(len(files))]
        setups = [
            WorkerSetup(size=size, files=f"{caches}/{n}".encode(), hidden=()) for n, size in enumerate(sizes)
        ]
        agents = [
            StandIn(read_invitation(Path(file)), setup, 1 << 30)
            for file, setup in zip(files, setups, strict=True)
        ]
        running = asyncio.gather(*(agent.run() for agent in agents))
        await asyncio.to_thread(sys.stdin.read)
        for agent in agents:
            agent.stop()
        await running


def submit_steadily(daemon, rate, seconds):
    """On 200 connections, each a user. A submission that finds none free is sent late."""
    selector, free, began, sent = selectors.DefaultSelector(), [], time.monotonic(), 0
    for _ in range(200):
        free.append(connection := socket.socket(socket.AF_UNIX))
        connection.connect(str(daemon.socket))
        selector.register(connection, selectors.EVENT_READ)
    connections = list(free)
    while sent < rate * seconds or len(free) < len(connections):
        while free and sent < rate * min(seconds, time.monotonic() - began):
            connection, sent = free.pop(0), sent + 1
            body = json.dumps({"problem_id": "fifty", "language": "c", "source": f"{RIGHT_IN_C}// {sent}"})
            head = (
                f"POST /v1/submissions HTTP/1.1\r\nHost: judge\r\nX-Judge-User: user{connection.fileno()}\r\n"
            )
            connection.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode())
        time.sleep(0.002)
        for (connection, *_), _ in selector.select(0):
            answer = connection.recv(4096)
            assert answer.startswith(b"HTTP/1.1 202") or not answer.startswith(b"HTTP"), answer
            free += [connection] * answer.endswith(b"}")
    for connection in connections:
        connection.close()


def under_load(slots, machines, rate, job_seconds, seconds):
    """The verdicts a second, the p95 of the wait, and the daemon's CPU seconds for each job."""
    with Fleet() as daemon:
        daemon.add_problem("fifty", secrets=TESTS - 1)
        files = [daemon.invite(f"m{number}").file for number in range(machines)]
        command = sys.executable, "-m", __spec__.name, "--stand-in", str(slots), str(job_seconds), *files
        with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL):
            wait_for(lambda: daemon.metric("workers") == slots)
            submit_steadily(daemon, rate / 3, 1)  # makes the accounts, and fills the caches
            unfinished = "SELECT 1 FROM submissions WHERE state != 'done' LIMIT 1"
            wait_for(lambda: not daemon.sql(unfinished))
            process, ((before,),) = (
                psutil.Process(daemon.process.pid),
                daemon.sql("SELECT max(id) FROM submissions"),
            )
            cpu = sum(process.cpu_times()[:2])
            submit_steadily(daemon, rate, seconds)
            wait_for(lambda: not daemon.sql(unfinished))
            cpu = sum(process.cpu_times()[:2]) - cpu
        rows = daemon.sql(
            """SELECT j.created_ms, j.created_ms - s.created_ms, j.verdict FROM submissions AS s
            JOIN judgements AS j ON submission = id WHERE id > ?""",
            before,
        )
    ended, took, verdicts = zip(*rows, strict=True)
    assert set(verdicts) == {"AC"}
    return (
        len(rows) * 1000 / (max(ended) - min(ended)),
        percentile(took, 0.95) / 1000 - job_seconds,
        cpu / len(rows),
    )


def scale(full):
    rate, wait, large = under_load(1000, 64, 610, 1.4, 60 if full else 10)
    report("1,000 stand-in slots on 64 machines, 50 tests", f"{rate:.0f} verdicts/s", "600/s", rate >= 600)
    report("  time to a verdict beyond the judging, p95", f"{wait:.3f} s", "1 s", wait < 1)
    # Both fleets get the same jobs, since a long job reports progress and a short one does not. A commit is
    # shared by all that arrives meanwhile, which favours a high rate, so the second pair has the same rate.
    seconds = 20 if full else 4
    small = under_load(10, 1, 6.1, 1.4, seconds)[2]
    short = [under_load(slots, machines, 300, 0.014, seconds)[2] for slots, machines in ((1000, 64), (10, 1))]
    for how, (many, few) in ("equally busy", (large, small)), ("14 ms jobs at 300 a second", short):
        figure = f"{many * 1000:.2f} ms with 1,000 slots, {few * 1000:.2f} ms with 10"
        report(f"  the daemon's CPU for a job, {how}", figure, "1x", many <= few)


def latency(full):
    with Served() as near, Fleet() as far:
        far.join("far", command=JUDGE)
        times = {near: [], far: []}
        for daemon in times:
            wait_for(lambda daemon=daemon: daemon.status()["languages_prepared"], 900)
        for _ in range(300 if full else 60):
            for daemon, taken in times.items():
                began = time.perf_counter()
                assert daemon.judge(RIGHT_IN_C, language="c")["verdict"] == "AC"
                taken.append(time.perf_counter() - began)
    local, remote = (statistics.median(taken) * 1000 for taken in times.values())
    figure = f"{remote:.1f} ms, local {local:.1f} ms: {remote - local:+.1f} ms"
    report("A real remote worker with a warm cache", figure, "+10 ms", remote - local < 10)


def transfer(full):
    """A source that does not compile waits for the files, as any job does, and then for little else."""
    with Fleet() as daemon:
        folder = write_problem(daemon.folder / "large", secrets=20)
        for test in folder.glob("data/secret/*.in"):
            test.write_text(os.urandom(5_000_000).hex() + "\n")
        assert daemon.cli("problem", "publish", folder).returncode == 0
        cache = daemon.join("far", command=JUDGE).cache()
        wait_for(lambda: daemon.status()["languages_prepared"], 900)
        began, answers = time.perf_counter(), []
        id = daemon.submit("(", problem_id="large")
        while sum(file.stat().st_size > 1 << 20 for file in cache.glob("?" * 64)) < 20:
            asked = time.perf_counter()
            daemon.get("/v1/me")
            answers.append(time.perf_counter() - asked)
            time.sleep(0.01)
        rate = 200 / (time.perf_counter() - began)
        assert daemon.verdict(id)["verdict"] == "CE"
    report("A cold problem of 200 MB, fetched and checked", f"{rate:.0f} MB/s", "100 MB/s", rate >= 100)
    report(
        "  the daemon's slowest answer meanwhile",
        f"{max(answers) * 1000:.0f} ms",
        "100 ms",
        max(answers) < 0.1,
    )


def simulated(full):
    for shape, peaks in simulation.SHAPES.items():
        jobs = simulation.arrivals(peaks, 120_000)
        rules = simulation.by_the_rule(20_000), simulation.fixed(55), simulation.by_queue_age()
        ours, fixed, by_age = (simulation.simulate(jobs, rule) for rule in rules)
        report(f"Simulated: {shape}, p95 wait", f"{ours.p95_wait:.1f} s", "5 s", ours.p95_wait < 5)
        for name, other in ("the rule", ours), ("55 machines", fixed), ("queue age alone", by_age):
            print(f"  {name:16} {other.machine_hours:5.0f} machine-hours, p95 wait {other.p95_wait:.1f} s")


FIGURES = {figure.__name__: figure for figure in (scale, latency, transfer, simulated)}

if __name__ == "__main__":
    if sys.argv[1:2] == ["--stand-in"]:
        sys.exit(asyncio.run(stand_in(int(sys.argv[2]), float(sys.argv[3]), sys.argv[4:])))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true")
    parser.add_argument("figures", nargs="*", metavar="FIGURE", help=", ".join(FIGURES))
    asked = parser.parse_args()
    for name in asked.figures or FIGURES:
        if NATS or name == "simulated":
            FIGURES[name](asked.full)
        else:
            print(f"{name}: skipped, since nats-server is not on PATH")
