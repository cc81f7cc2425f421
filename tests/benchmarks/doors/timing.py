"""Calls a door, checks that it worked, and notes how long it took and how long it held others up."""

import json
import multiprocessing
import statistics
import sys
import time
from typing import NamedTuple

from tests.benchmarks.daemon import seconds
from tests.benchmarks.doors.table import LOGIN, SERVE, SIT
from tests.served import wait_for
from tests.web.site import PASSWORD

ENOUGH_SECONDS = 1  # no further round starts once a door has had this long
# The second changes nothing, but takes its turn at the database as a submission would.
PROBES = ("GET", "/v1/me"), ("DELETE", "/v1/tokens/current")
_PROBE_PAUSE = 0.01


class Timing(NamedTuple):
    ms: float  # the median
    ratio: float | None  # of a command, to `python -c "import typer"`
    stalls: list[float]  # the longest wait of each probe, in ms


class Probe:
    """A process that repeats a cheap request, and remembers its longest wait."""

    def __init__(self, stage, method, path):
        fork = multiprocessing.get_context("fork")
        self.longest, self._answered = fork.RawValue("d"), fork.RawValue("d")
        self._process = fork.Process(target=self._repeat, args=(stage, method, path), daemon=True)
        self._process.start()

    def _repeat(self, stage, method, path):
        while True:
            start = time.monotonic()
            stage.ok(method, path)
            self.longest.value = max(self.longest.value, time.monotonic() - start)
            self._answered.value = time.monotonic()
            time.sleep(_PROBE_PAUSE)

    def longest_ms(self):
        """The request that is on its way counts too."""
        now = time.monotonic()
        wait_for(lambda: self._answered.value > now or not self._process.is_alive())
        assert self._process.is_alive(), "a probe's request failed"
        return self.longest.value * 1000

    def close(self):
        self._process.kill()
        self._process.join()


def measure(stage, door, rounds, probes=()):
    taken, floors, stalls = [], [], []
    while len(taken) < (1 if door.once else rounds) and sum(taken) < ENOUGH_SECONDS:
        for step in door.before:
            _knock(stage, step, len(taken))
            stage.settle(3)
        if door.call.startswith("judge"):
            floors.append(seconds(sys.executable, "-c", "import typer"))
        for probe in probes:
            probe.longest.value = 0
        taken.append(_knock(stage, door, len(taken)))
        if probes and not door.call.startswith("GET"):
            stage.settle(2)  # what a call leaves to be done, such as a rebuild, is its stall too
        stalls.append([probe.longest_ms() for probe in probes])
    if not door.call.startswith("GET"):
        stage.settle(2)
    median = statistics.median(taken)
    ratio = median / statistics.median(floors) if floors else None
    return Timing(median * 1000, ratio, [max(waits) for waits in zip(*stalls, strict=True)])


def _knock(stage, door, round):
    """The seconds that one call takes."""
    text = (
        json.dumps([door.call, door.body, door.user]).replace("{n}", str(round)).replace("{url}", stage.url)
    )
    call, body, user = json.loads(text)
    first, *rest = call.split()
    if door is SERVE:
        return _timed(stage.start)
    if first == "judge":
        return _timed(_command, stage, rest, body)
    if rest[0].startswith(("/v1/", "/api", "/metrics")):
        return _timed(_answer, door, _api_request(stage, first, rest[0], body, user))
    browser = stage.browser(user)
    if user and (not browser.cookie or door is SIT):
        assert browser.log_in(user, PASSWORD).status == 303
    if first == "POST":
        return _timed(_form, door, browser, rest[0], body)
    return _timed(_answer, door, browser.request(first, rest[0]))


def _timed(action, *arguments):
    start = time.monotonic()
    action(*arguments)
    return time.monotonic() - start


def _command(stage, arguments, typed):
    done = stage.cli(*arguments, input=typed or "", cwd=stage.desk)
    assert done.returncode == 0, (arguments, done.stdout[-1000:], done.stderr)


def _api_request(stage, method, path, body, user):
    if isinstance(body, str):
        body = (stage.desk / body).read_bytes()
    if user == "{token}":
        token = stage.ok("POST", "/v1/tokens", LOGIN)["token"]
        return stage.browser(None).request(method, path, headers={"Authorization": f"Bearer {token}"})
    return stage.request(method, path, body, user)


def _answer(door, request):
    """Reads all of it or, of a stream, the first event."""
    with request as response:
        worked = response.status == door.status if door.status else response.status < 300
        assert worked, (door.call, response.status, response.read(1000))
        if response.headers.get_content_type() == "text/event-stream":
            assert any(line.startswith(b"data:") for line in response), door.call
        else:
            while response.read(1 << 20):
                pass


def _form(door, browser, path, fields):
    answer = browser.post(path, **fields)
    assert answer.status in ((door.status,) if door.status else (200, 303)), (
        path,
        answer.status,
        answer.body,
    )
