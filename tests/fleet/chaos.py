"""Fells real machines, their cables, NATS and the daemon at random moments, while clients submit. Needs root.

`make test` runs a short one. The long one: python -m tests.fleet.chaos --submissions 1000 --faults 100
"""

import argparse
import http.client
import random
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from tests.fleet.machines import Fleet
from tests.served import RIGHT, WRONG, wait_for

SOURCES = {"AC": RIGHT, "WA": WRONG, "RE": "1 / 0", "CE": "("}
FAULTS = "killed", "paused", "cut off", "damaged", "nats", "daemon"
_LEASE_SECONDS = 1.5


def chaos(submissions, faults, seed):
    """Returns how often a job was taken up again."""
    chance = random.Random(seed)
    expected = chance.choices(list(SOURCES), k=submissions)
    allowed = threading.Semaphore(0)  # spreads the submissions over the faults

    def submit(number):
        def send():
            with suppress(OSError, http.client.HTTPException):
                source = f"import time\ntime.sleep(0.05)\n{SOURCES[expected[number]]}"
                return daemon.submit(source, f"user{number % 7}", key=str(number))

        assert allowed.acquire(timeout=600)
        return wait_for(send)

    with Fleet(apart=True, lease_seconds=_LEASE_SECONDS) as daemon, ThreadPoolExecutor(4) as clients:
        machines = [daemon.invite(name).start() for name in ("one", "two")]
        acknowledged = clients.map(submit, range(submissions))
        for fault in chance.sample(FAULTS * -(-faults // len(FAULTS)), faults):
            victim = chance.choice(machines).joined()
            allowed.release(submissions // faults + 1)
            time.sleep(0.05 + chance.random() ** 2 * 0.4)
            _strike(daemon, victim, fault, _LEASE_SECONDS * chance.uniform(0.3, 1.5))
        ids = list(acknowledged)
        assert [daemon.verdict(id)["verdict"] for id in ids] == expected
        rows = daemon.sql(
            "SELECT id, (SELECT count(*) FROM judgements WHERE submission = id) FROM submissions"
        )
        assert sorted(rows) == [(id, 1) for id in sorted(ids)], "each is stored once, and judged once"
        assert daemon.sql("PRAGMA integrity_check") == [("ok",)]
        return daemon.sql("SELECT sum(token - 1) FROM submissions")[0][0]


def _strike(daemon, victim, fault, seconds):
    match fault:
        case "killed":
            victim.kill()
            victim.start()
        case "paused":
            victim.process.send_signal(signal.SIGSTOP)
            time.sleep(seconds)
            victim.process.send_signal(signal.SIGCONT)
        case "cut off":
            victim.plug(False)
            time.sleep(seconds)
            victim.plug(True)
        case "damaged":
            for file in victim.cache().glob("?" * 64):
                with suppress(FileNotFoundError), file.open("r+b") as opened:
                    opened.write(b"\0")
        case "nats":
            daemon.kill_nats()
        case "daemon":
            daemon.stop(signal.SIGKILL)
            daemon.start()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in ("submissions", 1000), ("faults", 100), ("seed", 1):
        parser.add_argument(f"--{name}", type=int, default=default)
    asked = parser.parse_args()
    again = chaos(asked.submissions, asked.faults, asked.seed)
    print(f"{asked.submissions} submissions, {asked.faults} faults: none lost, doubled or misjudged")
    print(f"{again} interrupted attempts")
