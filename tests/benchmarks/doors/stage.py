"""A daemon in the last hour of the contest `cup`, and the files that its users would have at hand.

Logins are u0, u1..., and their teams t0, t1... Submissions 1 to 3 are u1's, and 3 passed every test of
`wide`. Submissions 10 to 19 are dead letters, and message 1 is a question. Rejudge 1, of all of `cup`, waits
to be applied; it turns one AC in twenty into WA.
"""

import os
import random
import re
import shutil
import time
from contextlib import closing, suppress
from typing import NamedTuple

import msgspec
import psutil

from judged.source import Source
from judged.store import contests
from judged.store.database import connect
from judged.store.submissions import Work
from tests.daemon.contests.arena import roster, zipped
from tests.daemon.contests.crowd import fill
from tests.served import RIGHT_IN_C, WRONG, Served, wait_for, write_problem
from tests.similarity.programs import functions, program
from tests.web.site import PASSWORD, Visitor


class Size(NamedTuple):
    teams: int
    contest_problems: int
    practice_problems: int
    submissions: int
    questions: int
    wide_tests: int
    heavy_mb: int


CLASS = Size(60, 4, 5, 500, 20, 20, 1)
LARGE = Size(3000, 12, 3000, 100_000, 3000, 2000, 200)
_SOURCES = 500  # that differ

# `fill` leaves sources and judgements empty. Those of submissions 1 and 2 stand for every AC and every WA.
_HISTORY = """
UPDATE submissions SET account = (SELECT id FROM accounts WHERE name = 'u1') WHERE contest IS NULL;
INSERT INTO sources SELECT id, source(id) FROM submissions WHERE contest = 'cup';
DELETE FROM judgements WHERE submission > 3;
INSERT INTO judgements (submission, run, version, toolchain, verdict, created_ms, body)
    SELECT s.id, pass.value, s.version, model.toolchain, model.verdict, s.created_ms, model.body
    FROM submissions AS s CROSS JOIN json_each('[1, 2]') AS pass CROSS JOIN judgements AS model
    WHERE s.contest = 'cup'
        AND model.submission = iif(s.verdict = 'AC' AND (pass.value = 1 OR s.id % 20), 1, 2);
INSERT INTO rejudges (id, state, actor, selection, created_ms)
    VALUES (1, 'open', 'root', '{"contests": ["cup"]}', :now);
INSERT INTO rejudge_items SELECT 1, id, version, NULL, 2 FROM submissions WHERE id >= 20;
UPDATE submissions SET state = 'dead', note = 'its worker died' WHERE id BETWEEN 10 AND 19;
INSERT INTO messages (contest, kind, created_ms, team, problem, text)
    SELECT contest, 'question', created_ms, team, problem, 'May the two numbers be equal, or negative?'
    FROM submissions WHERE contest = 'cup' LIMIT :questions;
INSERT INTO messages (contest, kind, created_ms, team, problem, reply_to, text)
    SELECT contest, 'answer', created_ms, iif(id % 20, team, NULL), problem, id, 'Read the statement again.'
    FROM messages WHERE id % 7 != 1;
INSERT INTO admin_log (created_ms, actor, action, detail, contest)
    SELECT created_ms, 'root', kind, 'message ' || id, contest FROM messages WHERE kind = 'answer';
"""


class Stage(Served):
    def __init__(self, size):
        super().__init__(arguments=("--listen", "127.0.0.1:0"), print_command=["true"])
        self.size, self.desk, self.saved = size, self.folder / "desk", self.folder / "saved"
        self.environment["XDG_CONFIG_HOME"] = str(self.folder / "config")  # for `judge login`
        self.browsers = {}

    @property
    def url(self):
        return re.findall(r"listening url=(\S+)", self.log.read_text())[-1]

    def build(self):
        """Leaves the daemon stopped; `reset` and `start` come next."""
        self._write_desk()
        wait_for(lambda: self.status()["languages_prepared"], 900)
        self.ok("PUT", "/v1/problems/wide", zipped(self.desk / "wide"))
        assert self.judge(RIGHT_IN_C, language="c")["verdict"] == "AC"
        assert self.judge(WRONG)["verdict"] == "WA"
        assert self.judge(RIGHT_IN_C, language="c", problem_id="wide")["verdict"] == "AC"
        self._open_contest()
        self.stop()
        self._write_history()
        for number in range(self.size.practice_problems):
            write_problem(self.problems / f"practice{number}")
        self.start()
        wait_for(lambda: self.log.read_text().count("problem=practice") >= self.size.practice_problems, 600)
        self.ok("POST", "/v1/users", {"name": "jury", "role": "jury"})
        exam = {"start_time": "now", "duration": "7d", "exclusive": True}
        self.ok(
            "POST", "/v1/contests", {"id": "exam", "settings": exam, "problems": [{"id": "e", "label": "A"}]}
        )
        self.ok("PUT", "/v1/contests/exam/problems/e", zipped(write_problem(self.desk / "e")))
        self.ok("POST", "/v1/contests/exam/open", {})
        self.ok("POST", "/v1/contests/exam/teams", {"roster": roster("u9"), "passwords": "none"})
        for name in "u1", "u9", "jury":
            self.ok("POST", f"/v1/users/{name}/password", {"password": PASSWORD})
        self.stop()
        self.data.rename(self.saved)

    def reset(self):
        """Stops the daemon, and puts its data back as `build` left it."""
        if self.process.poll() is None:
            self.stop()
            shutil.rmtree(self.data)
        shutil.copytree(self.saved, self.data)
        os.sync()  # or the first commit would wait for all of that copy
        self.browsers.clear()

    def browser(self, name):
        """The same one each time. It has yet to log in."""
        return self.browsers.setdefault(name, Visitor(int(self.url.rpartition(":")[2])))

    def settle(self, seconds):
        """Waits, for that long at most, until the daemon and its children have little left to do."""
        daemon, deadline = psutil.Process(self.process.pid), time.monotonic() + seconds
        while time.monotonic() < deadline:
            with suppress(psutil.NoSuchProcess):
                family = [daemon, *daemon.children(recursive=True)]
                before = _cpu_seconds(family)
                time.sleep(0.05)
                if _cpu_seconds(family) - before < 0.015:
                    return

    def _write_desk(self):
        size, desk = self.size, self.desk
        for number in range(size.contest_problems):
            accepted = write_problem(desk / f"week/p{number}", secrets=9) / "submissions/accepted"
            accepted.mkdir(parents=True)
            (accepted / "a.c").write_text(RIGHT_IN_C)
        wide = write_problem(desk / "wide", secrets=size.wide_tests - 1)
        (wide / "statement/problem.en.md").write_text("Add two numbers. ![](dot.svg)")
        (wide / "statement/dot.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg"/>')
        heavy, digits = write_problem(desk / "heavy", secrets=20), (b"0123456789 " * 24)[:256]
        for test in heavy.glob("data/secret/*.in"):
            test.write_bytes(random.Random(test.name).randbytes(size.heavy_mb * 50_000).translate(digits))
        for package in wide, heavy, desk / "week/p0":
            (desk / f"{package.name}.zip").write_bytes(zipped(package))
        (desk / "a.c").write_text(RIGHT_IN_C)
        logins = [f"student{number}" for number in range(size.teams)]
        (desk / "class.csv").write_text("\n".join(["username", *logins]))
        (desk / "class.json").write_bytes(
            msgspec.json.encode({"roster": roster(*logins), "passwords": "none"})
        )

    def _open_contest(self):
        listed = [{"id": f"p{n}", "label": chr(ord("A") + n)} for n in range(self.size.contest_problems)]
        settings = {"start_time": "-4h", "duration": "5h", "scoreboard_freeze_duration": "90m"}
        self.ok("POST", "/v1/contests", {"id": "cup", "settings": settings, "problems": listed})
        for package in (self.desk / "week").iterdir():
            self.ok("PUT", f"/v1/contests/cup/problems/{package.name}", zipped(package))
        self.ok("POST", "/v1/contests/cup/open", {})

    def _write_history(self):
        texts = (program("c", functions(seed, "c")).encode() for seed in range(_SOURCES))
        sources = [msgspec.msgpack.encode(Work(Source({"a.c": text}, "c"))) for text in texts]
        with closing(connect(self.data / "judge.db")) as db:
            db.pragma("synchronous", "off")
            db.pragma("cache_size", -500_000)
            fill(db, contests.get(db, "cup"), self.size.teams, self.size.submissions, span_ms=4 * 3_600_000)
            db.create_scalar_function("source", lambda id: sources[id % _SOURCES])
            with db:
                db.execute(_HISTORY, {"now": int(time.time() * 1000), "questions": self.size.questions})


def _cpu_seconds(processes):
    return sum(sum(process.cpu_times()[:2]) for process in processes)
