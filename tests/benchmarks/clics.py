"""The CLICS feed and the export of a large contest: python -m tests.benchmarks.clics [--submissions N]

The contest is written straight into a daemon's database, and each source has 1.5 KB.
"""

import argparse
import os
import shutil
import sys
import threading
import time
from contextlib import ExitStack, closing

import msgspec

from judged.source import Source
from judged.store.database import connect
from judged.store.submissions import Work
from tests.benchmarks.contest import PATH, Caller, cpu_seconds, report, spread, stage
from tests.benchmarks.daemon import percentile
from tests.served import Served

FEED = "/api/contests/big/event-feed"
FEEDS = 50


def add_sources(daemon):
    work = msgspec.msgpack.encode(Work(Source({"a.c": b"int main() {}  // filler\n" * 60}, "c")))
    with closing(connect(daemon.data / "judge.db")) as db:
        db.execute("INSERT INTO sources SELECT id, ? FROM submissions", (work,))


def replay(daemon, submissions):
    """Another client keeps asking meanwhile, to see how long the daemon keeps it waiting."""
    caller, waits, done = Caller(daemon), [], threading.Event()
    daemon.get(f"{PATH}/leaderboard?limit=1")  # waits for the standings to be built

    def ask():
        while not done.wait(0.01):
            waits.append(caller.timed("GET", "/v1/me", "u0")[0])

    asking = threading.Thread(target=ask)
    asking.start()
    began, cpu = time.perf_counter(), cpu_seconds(daemon)
    try:
        body = daemon.call("GET", f"{FEED}?stream=false").body
        seconds, cpu = time.perf_counter() - began, cpu_seconds(daemon) - cpu
    finally:
        done.set()
        asking.join()
    assert body.count(b'"type":"judgements"') == submissions
    report("The whole feed is replayed", f"{seconds:.1f} s, {cpu:.1f} s of the daemon's CPU")
    return report("Another request, meanwhile", spread(waits), "max < 100 ms", max(waits) < 0.1)


def export(daemon):
    began, cpu = time.perf_counter(), cpu_seconds(daemon)
    size = len(daemon.call("GET", f"{PATH}/export").body)
    seconds, cpu = time.perf_counter() - began, cpu_seconds(daemon) - cpu
    figure = f"{seconds:.1f} s, {cpu:.1f} s of CPU, {size >> 20} MiB"
    sent = report("The export is sent", figure, "< 10 s", seconds < 10)
    began, cpu = time.perf_counter(), sum(os.times()[2:4])
    assert daemon.cli("contest", "export", "big", daemon.folder / "out").returncode == 0
    seconds = time.perf_counter() - began
    figure = f"{seconds:.1f} s, {sum(os.times()[2:4]) - cpu:.1f} s of its own CPU"
    shutil.rmtree(daemon.folder / "out")
    return report("`judge contest export` has saved it", figure, "< 10 s", seconds < 10) and sent


def fan_out(daemon):
    """From sending a ruling until the last feed has it. Half of the feeds are teams', half the jury's."""
    feeds, taken = [], []
    with ExitStack() as stack:
        for number in range(FEEDS):
            feed = stack.enter_context(daemon.request("GET", FEED, user=f"u{number}" if number % 2 else None))
            next(line for line in feed if b'"type":"awards"' in line)
            feeds.append(feed)
        for id in range(1, 101):
            verdict = (
                "WA"
                if daemon.get(f"/api/contests/big/judgements/{id}")["judgement_type_id"] == "AC"
                else "AC"
            )
            time.sleep(0.05)
            began = time.perf_counter()
            daemon.ok("POST", f"/v1/submissions/{id}/override", {"verdict": verdict})
            for feed in feeds:
                next(line for line in feed if b'"type":"judgements","id":"%d"' % id in line)
            taken.append(time.perf_counter() - began)
    worst = percentile(taken, 0.99)
    return report(f"A verdict reaches {FEEDS} open feeds", spread(taken), "p99 < 100 ms", worst < 0.1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--submissions", type=int, default=100_000)
    submissions = parser.parse_args().submissions
    met = []
    for teams, runs in (150, 2000), (submissions // 20, submissions):
        print(f"{teams:,} teams, {runs:,} submissions, 12 problems", flush=True)
        with Served() as daemon:
            stage(daemon, argparse.Namespace(teams=teams, runs=runs, scoring="icpc"))
            add_sources(daemon)
            daemon.start()
            met += [replay(daemon, runs), export(daemon)] if met else [fan_out(daemon)]
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
