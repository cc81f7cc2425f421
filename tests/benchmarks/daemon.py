"""The daemon against its targets: python -m tests.benchmarks.daemon [--full] [FIGURE...]

`--full` runs each figure at the size that its target states, which takes about ten minutes.
"""

import argparse
import random
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil

from judged.daemon.wiring import default_workers
from judged.sandbox import default_jobs
from tests.benchmarks import seconds
from tests.daemon.load import flood
from tests.served import JUDGE, RIGHT, RIGHT_IN_C, Served, fresh, wait_for, write_problem
from tests.store.scale import store_costs

CPP = "#include <bits/stdc++.h>\nusing namespace std;\nint main(){long a,b;cin>>a>>b;cout<<a+b<<endl;}\n"
JAVA = """import java.util.*;
public class Main { public static void main(String[] x) {
    Scanner in = new Scanner(System.in); System.out.println(in.nextLong() + in.nextLong()); } }
"""
CLOCK = """#include <stdio.h>
#include <time.h>
int main(){struct timespec t;clock_gettime(CLOCK_MONOTONIC,&t);printf("%ld.%09ld",t.tv_sec,t.tv_nsec);}
"""
WORK = """#include <stdio.h>
int main(){long a,b;scanf("%ld %ld",&a,&b);unsigned long x=a;
for(long i=0;i<ROUNDS;i++){x=x*6364136223846793005UL+1;x^=x>>29;}printf("%ld\\n",a+b+!x);}
"""


def report(what, figure, target, met):
    print(f"{what:52} {figure:44} target {target:14} {'met' if met else 'MISSED'}", flush=True)


def percentile(values, share):
    return sorted(values)[min(len(values) - 1, int(len(values) * share))]


def family(daemon):
    """The daemon and its own children."""
    return [process := psutil.Process(daemon.process.pid), *process.children()]


def settled(daemon):
    wait_for(lambda: daemon.status()["languages_prepared"], 900)
    return daemon


def submit_to_verdict(daemon, full):
    daemon.add_problem("fifty", secrets=49)
    ours, plain = [], []
    for _ in range(15 if full else 5):
        (source := daemon.folder / "a.cpp").write_text(fresh(CPP))
        ours.append(seconds(*JUDGE, "submit", "fifty", source, env=daemon.environment))
        plain.append(seconds("g++", "-O2", "-static", source, "-o", daemon.folder / "a.out"))
    ours, plain = statistics.median(ours), statistics.median(plain)
    figure = f"{ours:.2f} s, g++ {plain:.2f} s: {ours / plain:.2f}x"
    report("judge submit, new C++ source, 50 tests", figure, "0.6x", ours <= 0.6 * plain)


def overhead(daemon, full):
    """A built program prints the monotonic clock. All the rest is counted, its sandbox's set-up included."""
    before, after = [], []
    for _ in range(101):
        start = time.monotonic()
        done = daemon.judge(CLOCK, language="c", mode="run", input="")
        end, ran = time.monotonic(), float(done["cases"][0]["detail"]["output"])
        before.append((ran - start) * 1000)
        after.append((end - ran) * 1000)
        time.sleep(0.01)
    total = statistics.median(map(sum, zip(before, after, strict=True)))
    figure = f"{statistics.median(before):.1f} + {statistics.median(after):.1f} ms; median sum {total:.1f} ms"
    report("POST to program, and program to verdict event", figure, "10 ms", total < 10)


def idle(daemon, full):
    wait_for(lambda: len(family(daemon)) == 1 + len(daemon.status()["workers"]))  # the loaders have left
    processes, span = family(daemon), 30 if full else 3

    def used():
        return sum(process.cpu_times().user + process.cpu_times().system for process in processes)

    start = used()
    time.sleep(span)
    share = (used() - start) / span
    report(
        "CPU of the idle daemon and its workers",
        f"{share:.2%} of a core over {span} s",
        "unmeasurable",
        share < 0.005,
    )


def parked(daemon, full):
    """Idle, while each worker keeps a Java compiler waiting."""
    whole, span = psutil.Process(daemon.process.pid), 30 if full else 5

    def compilers():
        return [one for one in whole.children(recursive=True) if "Ahead" in command_line(one)]

    def used():
        """In nanoseconds, since a process's own times go in steps of 10 ms."""
        threads = [path for one in processes for path in Path(f"/proc/{one.pid}/task").iterdir()]
        return {path: int((path / "schedstat").read_text().split()[0]) for path in threads}

    for _ in range(10 if full else 2):
        for id in [daemon.submit(fresh(JAVA), language="java") for _ in daemon.status()["workers"]]:
            daemon.verdict(id)
        wait_for(compilers)
        time.sleep(2)
    wait_for(lambda: len(family(daemon)) == 1 + len(daemon.status()["workers"]))
    processes, waiting = [whole, *whole.children(recursive=True)], compilers()
    before = used()
    time.sleep(span)
    share = sum(after - before.get(path, 0) for path, after in used().items()) / 1e9 / span
    mib = max(one.memory_info().rss for one in waiting) >> 20
    figure = f"{share:.2%} of a core; {len(waiting)} of {mib} MiB at most"
    report("The idle daemon with Java compilers waiting", figure, "unmeasurable", share < 0.005)


def command_line(process):
    with suppress(psutil.Error):
        return process.cmdline()
    return []


def classroom(daemon, full):
    daemon.add_problem("ten", secrets=9)
    users = 60 if full else 15
    sources = (CPP, "cpp", "//"), (RIGHT, "python3", "#"), (JAVA, "java", "//")
    chance = random.Random(1)

    def one(number, arrival):
        source, language, comment = sources[number % 3]
        time.sleep(arrival)
        start = time.monotonic()
        done = daemon.judge(fresh(source, comment), f"student{number}", language=language, problem_id="ten")
        assert done["verdict"] == "AC", done
        return time.monotonic() - start

    with ThreadPoolExecutor(users) as pool:
        waits = list(pool.map(one, range(users), [chance.uniform(0, users) for _ in range(users)]))
    p50, p95 = percentile(waits, 0.5), percentile(waits, 0.95)
    what = f"{users} users at random in {users} s, 10 tests each"
    report(what, f"p50 {p50:.2f} s, p95 {p95:.2f} s", "1 s, 5 s", p50 < 1 and p95 < 5)


def steadiness(daemon, full):
    """A fixed amount of work, sized on the idle daemon, then judged with every worker busy."""
    limit_ms, times = 250, 200 if full else 15
    daemon.add_problem("tight", secrets=1, settings=f"limits: {{time_limit: {limit_ms / 1000}}}\n")

    def program(rounds):
        return WORK.replace("ROUNDS", str(int(rounds)))

    alone = statistics.median(
        daemon.judge(program(1e8), language="c", mode="run")["runtime_ms"] for _ in range(5)
    )
    for share, wanted in (0.8, times), (1.3, 0):
        source = program(1e8 * share * limit_ms / alone)
        ids = [daemon.submit(source, language="c", problem_id="tight", mode="run") for _ in range(times)]
        accepted = sum(daemon.verdict(id)["verdict"] == "AC" for id in ids)
        report(
            f"At {share:.0%} of the time limit, all cores busy",
            f"accepted {accepted} of {times}",
            str(wanted),
            accepted == wanted,
        )


def flatness(daemon, full):
    daemon.add_problem("hundred", secrets=99)
    wait_for(lambda: len(family(daemon)) == 1 + len(daemon.status()["workers"]))

    def after(runs):
        for id in [daemon.submit(RIGHT_IN_C, language="c", problem_id="hundred") for _ in range(runs // 100)]:
            assert daemon.verdict(id)["verdict"] == "AC"
        time.sleep(0.2)  # for the last connection to close
        processes = family(daemon)
        return sum(p.memory_info().rss for p in processes) / 2**20, sum(p.num_fds() for p in processes)

    runs = 100_000 if full else 5000
    (memory, descriptors), (memory_after, descriptors_after) = after(max(3000, runs // 10)), after(runs)
    figure = f"{memory:.0f} to {memory_after:.0f} MiB, {descriptors} to {descriptors_after} descriptors"
    flat = memory_after < 1.05 * memory and descriptors_after <= descriptors
    report(f"Daemon and workers over {runs:,} runs, once warm", figure, "flat", flat)


def scale(daemon, full):
    stored, queued = (1_000_000, 100_000) if full else (100_000, 10_000)
    few, many = store_costs(1000, 1000), store_costs(stored, queued)
    for name in few:
        figure = f"{many[name]:.0f} us, with 1,000 {few[name]:.0f} us: {many[name] / few[name]:.2f}x"
        report(
            f"{name}, {stored:,} stored, {queued:,} queued", figure, "about 1x", many[name] < 2 * few[name]
        )


def many_problems(daemon, full):
    count, served = 3000 if full else 300, Served()
    for number in range(1, count):
        for file in write_problem(served.problems / f"p{number}", secrets=9).glob("data/secret/*"):
            file.write_text(f"{number} {file.name}\n")  # files that are alike would be stored once
    start, waits = time.monotonic(), []
    with served:
        while served.log.read_text().count(" published ") < count:
            asked = time.monotonic()
            served.get("/v1/me")
            waits.append((time.monotonic() - asked) * 1000)
            time.sleep(0.02)
        loaded = time.monotonic() - start
        served.stop()
        start = time.monotonic()
        assert len(served.start().get("/v1/problems")["problems"]) == count
        restarted, slowest = time.monotonic() - start, max(waits, default=0)
    figure = f"{loaded:.1f} s, restart {restarted:.1f} s, slowest answer {slowest:.0f} ms"
    report(f"Loading {count:,} problems", figure, "100 ms", slowest < 100)


def intake(daemon, full):
    """Last, since it leaves a long queue behind."""
    span = 10
    before = daemon.sql("SELECT count(*), count(verdict) FROM submissions")[0]
    waits = flood(daemon.socket, RIGHT_IN_C, connections=64, seconds=span)
    after = daemon.sql("SELECT count(*), count(verdict) FROM submissions")[0]
    assert after[0] - before[0] == len(waits)
    rate, p99 = len(waits) / span, percentile(waits, 0.99) * 1000
    figure = f"{rate:,.0f} a second, p99 {p99:.0f} ms, {after[1] - before[1]} judged"
    report("Durable submissions, 64 connections, 10 s", figure, "2,000, 100 ms", rate >= 2000 and p99 < 100)


FIGURES = (
    submit_to_verdict,
    overhead,
    idle,
    parked,
    classroom,
    steadiness,
    flatness,
    scale,
    many_problems,
    intake,
)

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("figures", nargs="*", help=", ".join(figure.__name__ for figure in FIGURES))
    parser.add_argument("--full", action="store_true")
    asked = parser.parse_args()
    with Served(workers=default_workers(default_jobs()), queue_limit=1_000_000) as served:
        settled(served)
        for figure in FIGURES:
            if figure.__name__ in asked.figures or not asked.figures:
                figure(served, asked.full)
