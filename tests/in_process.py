"""A transport whose workers are threads of the daemon, for tests of rules and permissions.

It needs no sandbox and no compiler. It executes the tests' own Python sources as they are, unconfined and
with no limits, and compares tokens; groups and scores go through the engine's own rules.
`Served(command=COMMAND)` starts a daemon that uses it.
"""

import asyncio
import io
import os
import sys
import threading
import traceback
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

import msgspec
from msgspec.structs import replace

from judged.dispatch.transport import LOCAL
from judged.judging.groups import walk
from judged.judging.results import Detail, Judgement, RunResult
from judged.judging.scores import case_of
from judged.judging.selection import OWN_INPUT, select_tests
from judged.packages.model import Problem
from judged.worker import files
from judged.worker.messages import (
    Built,
    Chore,
    ChoreDone,
    Drop,
    Heartbeat,
    Hello,
    Installed,
    Job,
    Judged,
    Tested,
)

COMMAND = (
    sys.executable,
    "-c",
    f"import sys; sys.path.append({str(Path(__file__).parents[1])!r})\n"
    "from tests.in_process import main; main()",
)
INSTALLED = Installed({"python3": "in-process"})


class InProcessTransport:
    def __init__(self, size, snapshots, *options, **named):
        self._size, self._store = size, snapshots
        self._jobs = set()

    @asynccontextmanager
    async def running(self, receive, beat_seconds):
        self._tell = partial(asyncio.get_running_loop().call_soon_threadsafe, receive, LOCAL)
        pids = (os.getpid(),) * self._size
        receive(LOCAL, Hello(size=self._size, pids=pids, sandbox="none", installed=INSTALLED, prepared=True))
        beating = asyncio.create_task(self._beat(beat_seconds))
        yield
        beating.cancel()
        self._tell = lambda message: None

    def send(self, machine, message):
        if isinstance(message, Chore):
            self._tell(ChoreDone(message.number, time_limit_ms=1000))
        elif isinstance(message, Drop):
            self._jobs.discard((message.id, message.token))
        elif isinstance(message, Job):
            self._jobs.add((message.id, message.token))
            threading.Thread(target=self._work, args=(message,), daemon=True).start()

    async def _beat(self, seconds):
        while True:
            await asyncio.sleep(seconds)
            for job in list(self._jobs):
                self._tell(Heartbeat(*job, os.getpid()))

    def _work(self, job):
        judgement = replace(self._judge(job), language=job.source.language, toolchain="in-process")
        self._jobs.discard((job.id, job.token))
        self._tell(Judged(job.id, job.token, judgement))

    def _judge(self, job):
        problem = files.located(self._store, msgspec.msgpack.decode(job.problem, type=Problem))
        problem, cases = select_tests(problem, job.options), []
        total = len(list(problem.root.tests()))
        try:
            code = compile(next(iter(job.source.files.values())), "main.py", "exec")
        except SyntaxError as error:
            return Judgement(verdict="CE", message=f"SyntaxError: {error}", cases_total=total)
        self._tell(Built(job.id, job.token, total))

        def run(test):
            cases.append(case_of(problem, test, _run(code, test, job.options.input)))
            self._tell(Tested(job.id, job.token, len(cases) - 1, (cases[-1],)))
            return cases[-1]

        return walk(problem, run, grade=None)


def _run(code, test, own_input):
    given = own_input.decode() if test is OWN_INPUT else Path(test.input.path).read_text()
    expected = Path(test.answer.path).read_text() if test.answer else ""
    stdin, stdout, stderr = io.StringIO(given), io.StringIO(), io.StringIO()

    def write(*values, file=None, **options):
        print(*values, file=stderr if file is sys.stderr else stdout, **options)

    try:
        exec(code, {"__name__": "__main__", "input": lambda: stdin.readline().rstrip("\n"), "print": write})
        verdict = "AC" if test is OWN_INPUT or stdout.getvalue().split() == expected.split() else "WA"
    except BaseException as error:
        stderr.write("".join(traceback.format_exception_only(error)))
        verdict = "RE"
    message = f"expected {expected.strip()!r}" if verdict == "WA" else ""
    detail = Detail(input=given, expected=expected, output=stdout.getvalue(), stderr=stderr.getvalue())
    shown = test.sample or verdict != "AC"
    return RunResult(verdict=verdict, message=message, detail=detail if shown else None)


def main():
    from judge.main import main
    from judged.daemon import wiring

    wiring.LocalTransport = InProcessTransport
    main()
