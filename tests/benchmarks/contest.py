"""The standings of a very large contest: python -m tests.benchmarks.contest [--teams N] [--runs N]

The contest is written straight into a daemon's database. Its last fifth is frozen, so both boards are kept.
"""

import argparse
import asyncio
import http.client
import json
import random
import socket
import sys
import threading
import time
from contextlib import closing

import psutil

from judged.judging.results import Judgement
from judged.services.events import Events
from judged.services.scoreboards import Scoreboards
from judged.store import contests, submissions
from judged.store.database import Database, connect
from tests.benchmarks.daemon import percentile
from tests.daemon.contests.arena import zipped
from tests.daemon.contests.crowd import fill
from tests.served import RIGHT, Served, write_problem

PATH = "/v1/contests/big"


def report(what, figure, target=None, met=True):
    print(
        f"{what:<46} {figure:<44} {target or ''} {'' if not target else 'met' if met else 'MISSED'}",
        flush=True,
    )
    return met


def spread(seconds):
    p50, p99, most = (1000 * percentile(seconds, share) for share in (0.5, 0.99, 1))
    return f"p50 {p50:.2f} ms, p99 {p99:.2f} ms, max {most:.1f} ms"


def stage(daemon, arguments):
    labels = "ABCDEFGHIJKL"
    settings = {"start_time": "-290m", "duration": "5h", "freeze": "1h", "scoring": arguments.scoring}
    listed = [{"id": label.lower(), "label": label} for label in labels]
    daemon.ok("POST", "/v1/contests", {"id": "big", "settings": settings, "problems": listed})
    for name in labels.lower():
        daemon.ok("PUT", f"{PATH}/problems/{name}", zipped(write_problem(daemon.folder / name)))
    daemon.ok("POST", f"{PATH}/open", {})
    daemon.stop()
    with closing(connect(daemon.data / "judge.db")) as db:
        db.pragma("synchronous", "off")
        db.pragma("cache_size", -500_000)
        fill(db, contests.get(db, "big"), arguments.teams, arguments.runs, span_ms=290 * 60_000)


async def verdicts(folder, runs):
    """From the commit of a verdict until both boards show it, with the reading of the cell's rows."""
    db, dice, taken = Database(folder / "judge.db"), random.Random(1), []
    db.writer.pragma("synchronous", "off")
    events = Events(db, lambda: 0)
    live = Scoreboards(db, events, lambda: 0, None).live(contests.get(db.reader, "big"))
    await live.current()
    before = live.jury.count
    for _ in range(2000):
        submission = submissions.get(db.writer, dice.randrange(1, runs))
        flipped = Judgement(verdict="WA" if submission.verdict == "AC" else "AC")
        submissions.set_by_hand(db.writer, submission, flipped, 0)
        events.emit_for_submission(db.writer, submission.id)
        began = time.perf_counter()
        for hand_out in db.on_commit:
            hand_out()
        taken.append(time.perf_counter() - began)
    assert live.jury.count - before > 1000, "the verdicts did not move the standings"
    await db.close()
    return report(
        "One verdict updates the standings", spread(taken), "p99 < 1 ms", percentile(taken, 0.99) < 0.001
    )


class Caller:
    """One kept-alive connection."""

    def __init__(self, daemon):
        self._connection = http.client.HTTPConnection("judge")
        self._connection.sock = socket.socket(socket.AF_UNIX)
        self._connection.sock.connect(str(daemon.socket))

    def timed(self, method, path, user, body=None):
        began = time.perf_counter()
        self._connection.request(method, path, body and json.dumps(body), {"X-Judge-User": user})
        response = self._connection.getresponse()
        answer = response.read()
        taken = time.perf_counter() - began
        assert response.status < 300, answer
        return taken, json.loads(answer)


def top_hundred(daemon, teams):
    caller, dice, taken = Caller(daemon), random.Random(2), []
    caller.timed("GET", f"{PATH}/leaderboard", "u0")  # waits for the standings to be built
    for _ in range(1000):
        seconds, page = caller.timed("GET", f"{PATH}/leaderboard", f"u{dice.randrange(teams)}")
        assert len(page["rows"]) == 100 and page["my_rank"] and page["teams"] == teams
        taken.append(seconds)
    return report(
        "The top 100 and one's own rank, over HTTP",
        spread(taken),
        "p99 < 10 ms",
        percentile(taken, 0.99) < 0.01,
    )


def cpu_seconds(daemon):
    return sum(psutil.Process(daemon.process.pid).cpu_times()[:2])


def rebuild(daemon, teams):
    """Submissions go on meanwhile, and for a while after, when the old standings are freed."""
    caller, dice, taken, done = Caller(daemon), random.Random(3), [], threading.Event()
    body = {"contest_id": "big", "problem_id": "A", "language": "python3", "source": RIGHT}

    def submit():
        while not done.wait(0.05):
            taken.append(caller.timed("POST", "/v1/submissions", f"u{dice.randrange(teams)}", body)[0])

    submitting = threading.Thread(target=submit)
    submitting.start()
    try:
        time.sleep(3)
        calm, began, cpu = len(taken), time.perf_counter(), cpu_seconds(daemon)
        daemon.ok("PATCH", PATH, {"name": "rebuilt"})
        while daemon.get(f"{PATH}/leaderboard?limit=1")["name"] != "rebuilt":
            pass
        seconds, cpu = time.perf_counter() - began, cpu_seconds(daemon) - cpu
        time.sleep(1)
    finally:
        done.set()
        submitting.join()
    report("Submitting, before a rebuild", spread(taken[1:calm]))
    flowing = report(
        "Submitting, during it", spread(taken[calm:]), "p99 < 100 ms", percentile(taken[calm:], 0.99) < 0.1
    )
    return (
        report("The rebuild", f"{seconds:.1f} s, {cpu:.1f} s of the daemon's CPU", "< 10 s", seconds < 10)
        and flowing
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--teams", type=int, default=100_000)
    parser.add_argument("--runs", type=int, default=1_000_000)
    parser.add_argument("--scoring", default="icpc")
    arguments = parser.parse_args()
    print(f"{arguments.teams:,} contestants, {arguments.runs:,} judgements, 12 problems", flush=True)
    with Served() as daemon:
        stage(daemon, arguments)
        met = [asyncio.run(verdicts(daemon.data, arguments.runs))]
        daemon.start()
        met.append(top_hundred(daemon, arguments.teams))
        report("The daemon's memory", f"{psutil.Process(daemon.process.pid).memory_info().rss >> 20} MiB")
        met.append(rebuild(daemon, arguments.teams))
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
