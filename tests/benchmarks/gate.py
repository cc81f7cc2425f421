"""What it costs to keep shown and secret runs apart: python -m tests.benchmarks.gate

The programs sleep in place of computing, so a machine with few cores can stand for one with many.
"""

import random
import statistics
import time
from contextlib import contextmanager

from judged.sandbox import default_jobs
from tests.benchmarks.daemon import report
from tests.benchmarks.sharing import timed
from tests.served import RIGHT_IN_C, SECRET, UNPREPARED, Served, fresh, wait_for, write_problem

WALL_SECONDS = 3  # of one test
SLEEPER = """#include <stdio.h>
#include <unistd.h>
int main(){long a,b;scanf("%%ld %%ld",&a,&b);usleep(1000*(%s));printf("%%ld\\n",a+b);}
"""
ON_SECRETS = f"a=={SECRET}?2900:0"
HOGS = {
    "sleep on every test": [("2900", "submit")] * 2,
    "sleep on secret tests": [(ON_SECRETS, "submit")] * 2,
    "sleep in sample runs": [("2900", "run")] * 2,
    "sleep on one side each": [(ON_SECRETS, "submit"), ("2900", "run")],
}


@contextmanager
def served(workers, gate=True):
    daemon = Served(workers=workers, command=UNPREPARED)
    write_problem(daemon.problems / "twenty", secrets=20, settings="limits: {time_limit: 1}\n")
    if workers > default_jobs():  # runs that share a core would blur each other's inode numbers, slowly
        daemon.patch("import judged.sandbox.pool as p; f = p.flatten")
        daemon.patch("p.flatten = lambda *given: f(*given) | {'may_leak': False}")
    if not gate:
        daemon.take_gate_away()
    with daemon:
        wait_for(lambda: daemon.call("GET", "/v1/problems/twenty").status == 200)
        judge(daemon, RIGHT_IN_C, "first")
        yield daemon


def send(daemon, source, user, mode="submit"):
    return daemon.submit(fresh(source), user, problem_id="twenty", language="c", mode=mode)


def judge(daemon, source, user):
    assert daemon.verdict(send(daemon, source, user))["verdict"] == "AC"


def full_load(workers):
    """A quarter are sample runs. Tests take 5 to 100 ms, and one submission in seven has one of 1.5 s too."""

    def judge_all(daemon):
        chance, ids = random.Random(workers), []
        for number in range(25 * workers):
            long_test = chance.randint(1, 140)
            source = SLEEPER % f"a=={SECRET}&&b=={long_test}?1500:{chance.choice([5, 20, 50, 100])}"
            ids.append(send(daemon, source, f"user{number}", "run" if chance.random() < 0.25 else "submit"))
        assert all(daemon.verdict(id)["verdict"] == "AC" for id in ids)

    with served(workers) as ours, served(workers, gate=False) as gateless:
        share = timed(lambda: judge_all(gateless)) / timed(lambda: judge_all(ours))
    print(
        f"Throughput of {workers} workers under full load: {share:.2f} of that without the gate", flush=True
    )


def beside_hogs(what, hogs):
    """Eight small submissions at random moments, while two teams keep two workers busy."""
    chance, waits = random.Random(what), []
    with served(2) as daemon:
        for _ in range(30):
            for number, (milliseconds, mode) in enumerate(hogs):
                send(daemon, SLEEPER % milliseconds, f"hog{number}", mode)
        for number in range(8):
            time.sleep(chance.uniform(0, WALL_SECONDS))
            waits.append(timed(lambda number=number: judge(daemon, RIGHT_IN_C, f"honest{number}")))
    figure = f"median {statistics.median(waits):.1f} s, slowest {max(waits):.1f} s"
    bound = 5 + WALL_SECONDS
    report(f"A verdict while two teams {what}", figure, f"{bound} s", max(waits) <= bound)


if __name__ == "__main__":
    for size in 2, 4, 8:
        full_load(size)
    for each in HOGS.items():
        beside_hogs(*each)
