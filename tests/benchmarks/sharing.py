"""Idle cores and rejudges against their targets: python -m tests.benchmarks.sharing"""

import statistics
import time

from tests.benchmarks.daemon import report, settled
from tests.served import SECRET, Served, wait_for, write_problem

TESTS, TEST_SECONDS = 50, 0.06
SPINNER = """#include <stdio.h>
#include <time.h>
int main(){long a,b;scanf("%ld %ld",&a,&b);while(clock()<MICROSECONDS);printf("%ld\\n",a+b);}
"""
SOURCE = SPINNER.replace("MICROSECONDS", str(int(TEST_SECONDS * 1e6)))


def timed(action):
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def judge(daemon, source, users, problem="fifty"):
    for id in [daemon.submit(source, user, problem_id=problem, language="c") for user in users]:
        assert daemon.verdict(id)["verdict"] == "AC"


def idle_cores(daemon):
    judge(daemon, SOURCE, ["ada"])
    share = statistics.median(timed(lambda: judge(daemon, SOURCE, ["ada"])) for _ in range(3)) / (
        TESTS * TEST_SECONDS
    )
    report("50 tests of 60 ms on two idle workers", f"{share:.2f} of their CPU time", "0.6", share <= 0.6)


def full_load(daemon):
    """Beside a daemon whose workers never lend a core."""
    never = "import judged.worker.sharing as s; s.Seat._idle = lambda self: []"
    quick, users = SPINNER.replace("MICROSECONDS", "2000"), [f"user{number % 6}" for number in range(24)]
    unshared = Served(daemon.problems, workers=2)
    unshared.patch(never)
    with unshared:
        times = {settled(unshared): [], daemon: []}
        for _ in range(3):
            for each, taken in times.items():
                taken.append(timed(lambda each=each: judge(each, quick, users)))
    without, ours = (len(users) / min(taken) for taken in times.values())
    figure = f"{ours:.1f} a second; {without:.1f} with no lending"
    report("Throughput under full load", figure, "0.98x", ours >= 0.98 * without)


def rejudge(daemon):
    def judged_again():
        id = daemon.ok("POST", "/v1/rejudges", {"problems": ["mended"]})["id"]
        wait_for(lambda: not daemon.get(f"/v1/rejudges/{id}")["pending"])

    folder = write_problem(daemon.folder / "mended", secrets=TESTS - 1)
    daemon.cli("problem", "publish", folder)
    first = timed(
        lambda: judge(daemon, f"{SOURCE}// {time.time_ns()}", [f"user{n}" for n in range(6)], "mended")
    )
    (folder / "data/secret/hidden25.in").write_text(f"{int(SECRET) + 1} 24\n")
    daemon.cli("problem", "publish", folder)
    again = timed(judged_again)
    figure = f"{again:.2f} s, at first {first:.2f} s: {again / first:.3f}"
    report("A rejudge with 1 test of 50 mended", figure, "0.1", again <= first / 10)


if __name__ == "__main__":
    with Served(workers=2) as served:
        settled(served).add_problem("fifty", secrets=TESTS - 1)
        for figure in idle_cores, full_load, rejudge:
            figure(served)
