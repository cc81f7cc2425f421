"""A real daemon whose wall clock the test sets, and short ways to stage contests in it."""

import io
import sys
import zipfile
from pathlib import Path

from tests.served import RIGHT, Served, write_problem

START = 1_900_000_000_000
START_TIME = "2030-03-17T17:46:40Z"
_WITH_CLOCK = """
import os, pathlib, sys, judged.daemon.wiring, judged.worker.pool, judge.main
if "PYTEST_CURRENT_TEST" in os.environ:
    judged.worker.pool.languages = dict  # as in UNPREPARED
judged.daemon.wiring.wall_clock_ms = lambda: int(pathlib.Path({!r}).read_text())
sys.path.append({!r})
import tests.in_process
{}.main()
"""


class Arena(Served):
    """Its workers are threads that need no sandbox and know only Python, unless it is `real`."""

    def __init__(self, real=False, **settings):
        super().__init__(**settings)
        root, main = str(Path(__file__).parents[3]), "judge.main" if real else "tests.in_process"
        self.command = (sys.executable, "-c", _WITH_CLOCK.format(str(self.folder / "clock"), root, main))
        self.at(0)

    def at(self, minute):
        """Sets the clock to that minute of every contest."""
        (self.folder / "next").write_text(str(START + round(minute * 60_000)))
        (self.folder / "next").replace(self.folder / "clock")

    def contest(self, id, teams=(), problems=None, **settings):
        """100 minutes long, the last 20 frozen. `problems` are folders; `teams` are logins, as "ann+bob"."""
        self.at(-10)
        problems = problems or [write_problem(self.folder / "packages" / f"{id}-{x}") for x in "ab"]
        listed = [{"id": path.name, "label": label} for path, label in zip(problems, "ABC", strict=False)]
        given = {"start_time": START_TIME, "duration": "100m", "freeze": "20m"} | settings
        given["scoreboard_freeze_duration"] = given.pop("freeze")
        self.ok("POST", "/v1/contests", {"id": id, "settings": given, "problems": listed})
        for path in problems:
            self.ok("PUT", f"/v1/contests/{id}/problems/{path.name}", zipped(path))
        self.ok("POST", f"/v1/contests/{id}/open", {})
        if teams:
            self.ok("POST", f"/v1/contests/{id}/teams", {"roster": roster(*teams), "passwords": "none"})
        self.at(0)
        return Staged(self, id)


class Staged:
    def __init__(self, arena, id):
        self.arena, self.id, self.path = arena, id, f"/v1/contests/{id}"

    def post(self, user, source=RIGHT, problem="A", **fields):
        return self.arena.post(source, user, problem_id=problem, contest_id=self.id, **fields)

    def play(self, user, source=RIGHT, problem="A", minute=None, **fields):
        if minute is not None:
            self.arena.at(minute)
        return self.arena.judge(source, user, problem_id=problem, contest_id=self.id, **fields)

    def get(self, tail="", user=None):
        return self.arena.get(self.path + tail, user)

    def do(self, method, tail="", body=None, user=None):
        return self.arena.ok(method, self.path + tail, body, user)

    def call(self, method, tail="", body=None, user=None):
        return self.arena.call(method, self.path + tail, body, user)

    def table(self, user=None, jury=False):
        rows = self.get(f"/leaderboard?jury={int(jury)}", user)["rows"]
        return [(row["rank"], row["team_id"], row["solved"], row["penalty"]) for row in rows]


def roster(*teams):
    members = {team.split("+")[0]: team.split("+") for team in teams}
    logins = [{"username": name, "team_id": id} for id, names in members.items() for name in names]
    return {"teams": [{"id": id} for id in members], "logins": logins}


def zipped(folder):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for path in sorted(folder.rglob("*")):
            archive.write(path, path.relative_to(folder.parent))
    return packed.getvalue()


def write_scored_problem(folder):
    """A + B, with 30 points for a small test and 70 for a large one."""
    write_problem(folder, secrets=0, settings="type: scoring\n")
    for name, points, a in ("small", 30, 5), ("large", 70, 500):
        group = folder / "data/secret" / name
        group.mkdir(parents=True)
        (group / "test_group.yaml").write_text(f"max_score: {points}\n")
        (group / "1.in").write_text(f"{a} 1\n")
        (group / "1.ans").write_text(f"{a + 1}\n")
    return folder
