"""A real daemon for tests and benchmarks: real workers, a real database file and a real socket.

    with Served(submissions_per_minute=3) as daemon:     # keyword arguments are settings
        assert daemon.judge(RIGHT, user="ada")["verdict"] == "AC"

It serves the problem `sum`, unless it is given another `problems` folder. The caller is an admin.
"""

import http.client
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import apsw
import pytest

JUDGE = (sys.executable, "-c", "from judge.main import main; main()")
# A daemon begins by making every language's precompiled files, which a short test would only start and stop.
UNPREPARED = (*JUDGE[:-1], f"import judged.worker.pool as pool; pool.languages = dict; {JUDGE[-1]}")
SECRET = "73914628"  # is in the secret tests of `write_problem`, and nowhere else

RIGHT = "print(sum(map(int, input().split())))\n"
WRONG = "print(-1)\n"
RIGHT_ON_SAMPLES = "print(3)\n"
RIGHT_IN_C = '#include <stdio.h>\nint main(){long a,b;scanf("%ld %ld",&a,&b);printf("%ld\\n",a+b);}\n'


def slow(seconds):
    """A right solution that sleeps on the sample."""
    return f"import time\na, b = map(int, input().split())\ntime.sleep({seconds} * (a == 1))\nprint(a + b)\n"


def fresh(source, comment="//"):
    """The same program, as a source that no cache has seen."""
    return f"{source}{comment} {time.time_ns()}\n"


def write_problem(folder, secrets=2, settings=""):
    """A + B, with one sample. `settings` is added to problem.yaml."""
    tests = {"sample/1": (1, 2)} | {f"secret/hidden{n:02}": (int(SECRET), n) for n in range(1, secrets + 1)}
    for name, (a, b) in tests.items():
        (folder / "data" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "data" / f"{name}.in").write_text(f"{a} {b}\n")
        (folder / "data" / f"{name}.ans").write_text(f"{a + b}\n")
    (folder / "statement").mkdir(exist_ok=True)
    (folder / "statement/problem.en.md").write_text("Add two numbers.\n")
    limits = "" if "limits:" in settings else "limits: {time_limit: 20, memory: 256}\n"
    (folder / "problem.yaml").write_text(f"problem_format_version: 2025-09\nname: Sum\n{limits}{settings}")
    return folder


def wait_for(condition, seconds=120):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return value


class Answer(NamedTuple):
    status: int
    headers: Any
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Served:
    def __init__(self, problems=None, *, arguments=(), command=None, workers=1, **settings):
        self.folder = Path(tempfile.mkdtemp(prefix="judged-"))  # short, as a socket's path must be
        self.folder.chmod(0o755)
        self.data, self.socket, self.log = self.folder / "data", self.folder / "sock", self.folder / "log"
        self.problems = problems or write_problem(self.folder / "problems/sum").parent
        self.settings = {"workers": workers, "submissions_per_minute": 100_000} | settings
        self.arguments = arguments
        self.command = command or (UNPREPARED if "PYTEST_CURRENT_TEST" in os.environ else JUDGE)
        self.environment = os.environ | {"JUDGE_SOCKET": str(self.socket)}
        self.process = None

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *_):
        if self.process and self.process.poll() is None:
            self.process.send_signal(signal.SIGTERM)
            self.stop(signal.SIGINT)  # the second signal cuts the drain short
        log = self.log.read_text() if self.log.exists() else ""
        shutil.rmtree(self.folder)
        assert "Traceback" not in log, log.replace("\\n", "\n")

    def patch(self, code):
        """Has every process of the daemon run this code first."""
        with (self.folder / "sitecustomize.py").open("a") as file:
            print(code, file=file)
        self.environment["PYTHONPATH"] = str(self.folder)

    def take_gate_away(self):
        self.patch("import judged.worker.gate as g; g.Gate.run = lambda _, __, call, stop, *___: call(stop)")

    def start(self):
        config = self.folder / "judge.toml"
        config.write_text("".join(f"{name} = {json.dumps(value)}\n" for name, value in self.settings.items()))
        options = ("--data", self.data, "--problems", self.problems, "--config", config, *self.arguments)
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                [*self.command, "serve", *options], env=self.environment, stderr=log
            )
        wait_for(self._answers)
        return self

    def _answers(self):
        if self.process.poll() is not None:
            if "serves only with the full sandbox" in (log := self.log.read_text()):
                pytest.skip(log)
            raise AssertionError(log)
        try:
            return self.call("GET", "/v1/me").status == 200
        except OSError:
            return False

    def stop(self, number=signal.SIGTERM):
        self.process.send_signal(number)
        return self.process.wait(120)

    @contextmanager
    def request(self, method, path, body=None, user=None, headers=None):
        """The response, unread. A `body` that is not bytes is sent as JSON."""
        headers = (headers or {}) | ({"X-Judge-User": user} if user else {})
        with closing(http.client.HTTPConnection("judge")) as connection:
            connection.sock = socket.socket(socket.AF_UNIX)
            connection.sock.connect(str(self.socket))
            connection.sock.settimeout(120)
            connection.request(
                method, path, body if body is None or isinstance(body, bytes) else json.dumps(body), headers
            )
            yield connection.getresponse()

    def call(self, method, path, body=None, user=None, headers=None):
        with self.request(method, path, body, user, headers) as response:
            return Answer(response.status, response.headers, response.read())

    def ok(self, method, path, body=None, user=None):
        answer = self.call(method, path, body, user)
        assert answer.status < 300, answer.body
        return answer.json

    def get(self, path, user=None):
        return self.ok("GET", path, user=user)

    def post(self, source=RIGHT, user=None, key=None, **fields):
        """The raw answer to a submission."""
        body = {"problem_id": "sum", "language": "python3", "source": source} | fields
        return self.call("POST", "/v1/submissions", body, user, {"Idempotency-Key": key} if key else None)

    def submit(self, source=RIGHT, user=None, **fields):
        answer = self.post(source, user, **fields)
        assert answer.status == 202, answer.body
        return answer.json["submission_id"]

    def events(self, id, user=None):
        with self.request("GET", f"/v1/submissions/{id}/stream", user=user) as response:
            assert response.status == 200, response.read()
            for line in response:
                if line.startswith(b"event: "):
                    yield line[7:].decode().strip(), json.loads(response.readline()[6:])

    def verdict(self, id, user=None):
        """The submission, once it is done."""
        return next(data for name, data in self.events(id, user) if name == "verdict")

    def judge(self, source=RIGHT, user=None, **fields):
        return self.verdict(self.submit(source, user, **fields), user)

    def add_problem(self, slug, **options):
        """Writes a package into the problems folder, and returns its folder once it is served."""
        folder = write_problem(self.problems / slug, **options)
        wait_for(lambda: self.call("GET", f"/v1/problems/{slug}").status == 200)
        return folder

    def status(self):
        return self.get("/v1/status")

    def worker_of(self, id):
        """The pid of the worker that judges a submission, once its tests have begun."""
        wait_for(lambda: self.get(f"/v1/submissions/{id}")["status"] == "Running")
        return next(worker["pid"] for worker in self.status()["workers"] if worker["submission_id"] == id)

    def cli(self, *arguments, **options):
        command = [*JUDGE, *map(str, arguments)]
        return subprocess.run(command, env=self.environment, capture_output=True, text=True, **options)

    def sql(self, query, *values):
        with closing(apsw.Connection(str(self.data / "judge.db"), flags=apsw.SQLITE_OPEN_READONLY)) as db:
            db.set_busy_timeout(10_000)
            return db.execute(query, values).fetchall()


def shared_daemon(**options):
    """A fixture: one daemon for a module's tests, which keep apart by using their own users and problems."""

    @pytest.fixture(scope="module")
    def daemon():
        with Served(**options) as served:
            yield served

    return daemon
