"""Kills real workers and the real daemon at random moments, while clients submit.

`make test` runs a short one. The long one: python -m tests.daemon.chaos --submissions 1000 --kills 100
"""

import argparse
import http.client
import os
import random
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from tests.served import RIGHT_IN_C, Served, wait_for

SOURCES = {"AC": RIGHT_IN_C, "WA": "int main(){}", "RE": "int main(){return 1;}", "CE": "no program"}
_CLIENTS = 4


def chaos(submissions, kills, seed):
    """Returns how often a job was taken up again, and how many ended as dead letters."""
    chance = random.Random(seed)
    expected = chance.choices(list(SOURCES), k=submissions)
    allowed = threading.Semaphore(0)  # spreads the submissions over the kills

    def submit(number):
        def send():
            with suppress(OSError, http.client.HTTPException):
                source = f"{SOURCES[expected[number]]}\n// {number}"
                return daemon.submit(source, f"user{number % 7}", language="c", key=str(number))

        assert allowed.acquire(timeout=300)
        return wait_for(send)

    with Served(workers=2) as daemon, ThreadPoolExecutor(_CLIENTS) as clients:
        acknowledged = clients.map(submit, range(submissions))
        for _ in range(kills):
            victim = chance.choice(wait_for(lambda: daemon.status()["workers"]))["pid"]
            assert victim > 0, "the status names real processes"
            allowed.release(submissions // kills + 1)
            time.sleep(chance.random() ** 2 * 0.4)  # often early, when commits are under way
            if chance.random() < 0.5:
                daemon.stop(signal.SIGKILL)
                daemon.start()
            else:
                os.kill(victim, signal.SIGKILL)
                wait_for(lambda victim=victim: f"worker_lost pid={victim} " in daemon.log.read_text())
        ids = list(acknowledged)
        verdicts = [daemon.verdict(id)["verdict"] for id in ids]
        rows = daemon.sql(
            "SELECT id, attempts, (SELECT count(*) FROM judgements WHERE submission = id) FROM submissions"
        )
        assert sorted(ids) == sorted(id for id, _, _ in rows), "each acknowledged submission is stored once"
        assert {judgements for _, _, judgements in rows} == {1}
        dead = {id for id, attempts, _ in rows if attempts == 3}  # the luck of being killed three times
        assert verdicts == [
            "IE" if id in dead else verdict for id, verdict in zip(ids, expected, strict=True)
        ]
        log = daemon.log.read_text()
        failures = [
            line for line in log.splitlines() if " attempt_failed " in line or " dead_letter " in line
        ]
        unexplained = [line for line in failures if "killed by signal 9" not in line]
        assert not unexplained, unexplained
        assert sum(attempts for _, attempts, _ in rows) <= log.count(" worker_lost ")
        assert daemon.sql("PRAGMA integrity_check") == [("ok",)]
        return daemon.sql("SELECT sum(token - 1) FROM submissions")[0][0], len(dead)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in ("submissions", 1000), ("kills", 100), ("seed", 1):
        parser.add_argument(f"--{name}", type=int, default=default)
    asked = parser.parse_args()
    again, dead = chaos(asked.submissions, asked.kills, asked.seed)
    print(f"{asked.submissions} submissions, {asked.kills} kills: none lost or duplicated")
    print(f"{again} interrupted attempts, {dead} dead letters")
