"""Contests through the commands, against a real daemon on the real clock."""

import csv
import json
import os
import subprocess

import pytest
from rich.cells import cell_len

from judge.contestant.scoreboard import draw
from judged.contest.model import Team
from judged.contest.standings import leaderboard
from tests.contest.samples import AFTER, contest, played
from tests.served import JUDGE, RIGHT, RIGHT_IN_C, WRONG, shared_daemon, write_problem

daemon = shared_daemon()


@pytest.fixture
def judge(daemon):
    def judge(*arguments, status=0):
        done = daemon.cli(*arguments)
        assert done.returncode == status, done.stdout + done.stderr
        return json.loads(done.stdout) if "--json" in arguments else done.stdout + done.stderr

    return judge


def package(folder, solution=RIGHT_IN_C):
    (write_problem(folder) / "submissions/accepted").mkdir(parents=True, exist_ok=True)
    (folder / "submissions/accepted/jury.c").write_text(solution)
    return folder


def ranking(scoreboard):
    return [(row["rank"], row["team_id"], row["score"]["num_solved"]) for row in scoreboard["rows"]]


def test_a_whole_contest(judge, tmp_path):
    folder, out = tmp_path / "autumn", tmp_path / "out"
    package(folder / "add")
    faulty = write_problem(folder / "plus") / "data/secret/hidden02.ans"
    mended = faulty.read_text()
    faulty.write_text("0\n")
    (folder / "contest.yaml").write_text(
        "id: cup\nname: The Cup\nduration: 5:00:00\nlanguages: [c, python]\n"
    )
    (tmp_path / "class.csv").write_text("Username;Name\r\nann;Ann\r\nbob;=Bob\r\nzoe;Zoë\r\n", "cp1252")
    (right := tmp_path / "right.py").write_text(RIGHT)
    (wrong := tmp_path / "wrong.py").write_text(WRONG)

    def submit(user, problem, source, status):
        return judge("submit", problem, source, "--contest", "cup", "--as", user, status=status)

    created = judge("contest", "create", folder)
    assert "A accepted/jury.c: AC" in created
    assert "B: it has no accepted solution" in created
    assert "Added 3 teams" in judge(
        "contest", "import-teams", "cup", tmp_path / "class.csv", "--slips", tmp_path / "slips.html"
    )
    again = judge("contest", "import-teams", "cup", tmp_path / "class.csv")
    assert "Kept the passwords of 3 accounts" in again
    assert "Zoë" in (tmp_path / "slips.html").read_text()
    assert "has not started" in submit("ann", "add", right, 2)

    judge("contest", "edit", "cup", "--start", "-10m")
    submit("ann", "add", wrong, 1), submit("ann", "add", right, 0)
    assert "Wrong Answer" in submit("bob", "B", right, 1)
    question = judge("ask", "Is B's data right?", "--problem", "B", "--as", "bob", "--json")
    assert "Is B's data right?" in judge("messages", "--open")
    judge("answer", question["id"], "We are looking.")

    judge("contest", "edit", "cup", "--start", "-40m", "--duration", "1h")
    before = judge("contest", "show", "cup", "--json")
    judge("contest", "edit", "cup", "--freeze", f"{(before['end_ms'] - before['now_ms']) / 1000}s")
    assert "We are looking." in submit("bob", "add", right, 0)
    assert ranking(judge("scoreboard", "cup", "--json")) == [
        (1, "ann", 1),
        (2, "bob", 0),
        (2, "zoe", 0),
    ]
    assert ranking(judge("scoreboard", "cup", "--jury", "--json"))[:2] == [(1, "bob", 1), (2, "ann", 1)]

    faulty.write_text(mended)
    judge("contest", "publish", "cup", folder / "plus")
    preview = judge("rejudge", "start", "--contest", "cup", "--problem", "plus", "--json")
    assert [(c["user"], c["new_verdict"]) for c in preview["changes"]] == [("bob", "AC")]
    judge("rejudge", "apply", preview["rejudge"]["id"])
    table = judge("scoreboard", "--as", "zoe")
    assert "frozen" in table
    assert "were rejudged" in table

    judge("contest", "edit", "cup", "--end", "now")
    frozen = judge("scoreboard", "cup", "--json")
    assert ranking(frozen) == [(1, "bob", 1), (2, "ann", 1), (3, "zoe", 0)]
    judge("contest", "thaw", "cup")
    final = judge("scoreboard", "cup", "--json")
    assert ranking(final) == [(1, "bob", 2), (2, "ann", 1), (3, "zoe", 0)]

    assert judge("contest", "export", "cup", out, "--json") == {
        "folder": str(out),
        "sources": 4,
        "final": True,
    }
    assert not any(path.stat().st_mode & 0o077 for path in (out, *out.rglob("*")))
    exported = json.loads((out / "scoreboard.json").read_text())
    assert exported["rows"] == final["rows"]
    assert judge("scoreboard", "--feed", out / "event-feed.ndjson", "--json") == exported
    assert (
        judge("scoreboard", "--feed", out / "event-feed.ndjson", "--frozen", "--json")["rows"]
        == frozen["rows"]
    )
    grades = csv.DictReader((out / "grades.csv").read_text("utf-8-sig").splitlines())
    assert [(row["name"], row["solved"]) for row in grades] == [("Ann", "1"), ("'=Bob", "2"), ("Zoë", "0")]
    assert sorted(path.read_text() for path in out.glob("sources/A/ann/*/*.py")) == sorted([RIGHT, WRONG])
    judge("contest", "export", "cup", out)
    os.utime(out / "grades.xlsx", (0, (out / "grades.csv").stat().st_mtime + 600))
    assert "grades.xlsx has changed" in judge("contest", "export", "cup", out, status=2)
    assert "4 submissions" in judge("similar", "--contest", "cup")

    judge("contest", "release", "cup")
    judge("submit", "add", right, "--as", "zoe")
    assert "Deleted cup" in judge("contest", "delete", "cup")


def test_a_contest_that_fails_its_trial_stays_a_secret_draft(judge, daemon):
    folder = daemon.folder / "trial"
    package(folder / "broken", "int main() {}")
    flags = "--start", "now", "--duration", "1h", "--languages", "c", "--open-registration"
    said = judge("contest", "create", folder, *flags, status=1)
    assert "accepted/jury.c: WA on sample/1" in said
    assert "other users of this machine can read it" in said
    assert daemon.call("GET", "/v1/problems/broken", user="ann").status == 404
    package(folder / "broken")
    folder.chmod(0o700)
    assert "can read it" not in judge("contest", "create", folder, *flags)
    assert daemon.get("/v1/problems/broken", "ann")
    assert "already a contest" in judge("contest", "create", folder, *flags, status=2)
    answer = folder / "broken/data/secret/hidden01.ans"
    right = answer.read_text()
    answer.write_text("0\n")
    assert "jury.c: WA on secret/hidden01" in judge(
        "contest", "publish", "trial", folder / "broken", status=1
    )
    answer.write_text(right)
    assert "jury.c: AC" in judge("contest", "publish", "trial", folder / "broken")

    command = [*JUDGE, "scoreboard", "trial", "--watch"]
    with subprocess.Popen(command, env=daemon.environment, stdout=subprocess.PIPE, text=True) as watching:
        try:
            assert any("No teams yet" in line for line in watching.stdout)
            daemon.judge(RIGHT_IN_C, "dee", problem_id="A", contest_id="trial", language="c")
            assert any("dee" in line and "*1/" in line for line in watching.stdout)
            judge("announce", "\x1b[2JLunch", "--contest", "trial")
            assert any("\\x1b[2JLunch" in line for line in watching.stdout)
        finally:
            watching.terminate()


def test_a_latecomer_and_a_change_of_problems(judge, daemon, tmp_path):
    package(tmp_path / "lab/first")
    judge("contest", "create", tmp_path / "lab", "--start", "now", "--duration", "1h", "--no-trial")
    assert "in team Red Team, with the password" in judge(
        "contest", "enrol", "lab", "eve", "--team", "Red Team"
    )
    judge("contest", "edit", "lab", "--team", "eve", "--name", "Rubies")
    judge("contest", "enrol", "lab", "fay", "--team", "rubies")
    assert "already" in judge("contest", "enrol", "lab", "Fay", status=2)
    assert [len(team["members"]) for team in judge("contest", "teams", "lab", "--json")["teams"]] == [2]
    judge("contest", "enrol", "lab", "gus", "--name", "Rubies")
    assert "2 teams go by Rubies" in judge("contest", "enrol", "lab", "hal", "--team", "Rubies", status=2)
    judge("contest", "enrol", "lab", "hal", "--team", "gus")
    daemon.judge(RIGHT, "fay", problem_id="A", contest_id="lab")

    second = package(tmp_path / "second", "int main() {}")
    assert "is set aside" in judge("contest", "add-problem", "lab", second, "--replace", "A", status=1)
    assert "Set aside, for the jury alone: second" in judge("contest", "show", "lab")
    assert "second" not in judge("contest", "show", "lab", "--as", "eve")
    said = judge("contest", "add-problem", "lab", package(second), "--replace", "A")
    assert "not counted: 1 submission" in said
    assert "Added second as A" in said
    assert "Added first as B" in judge("contest", "add-problem", "lab", tmp_path / "lab/first", "--no-trial")
    assert "Withdrew second" in judge("contest", "withdraw", "lab", "A")
    assert judge("scoreboard", "lab", "--json")["rows"][0]["score"]["num_solved"] == 1
    judge("contest", "delete", "lab")


def test_an_export_overwrites_nothing_that_is_not_an_export(judge, tmp_path):
    (tmp_path / "grades.csv").write_text("the lecturer's own")
    assert "in the way" in judge("contest", "export", "any", tmp_path, status=2)
    assert (tmp_path / "grades.csv").read_text() == "the lecturer's own"


@pytest.mark.parametrize("scoring", ["icpc", "best-submission"])
@pytest.mark.parametrize("labels", ["ABC", "ABCDEFGHIJKLM", "ABCDEFGHIJKLMNOPQRSTUVWXYZ"])
def test_the_table_fits_80_columns_and_names_stay_text(labels, scoring):
    teams = [Team("t", "北京大学" * 20), Team("u", "\x1b[31m[bold]red\nline")]
    runs = [("t", label.lower(), minute, "WA", "100/3") for label in labels for minute in range(12)]
    runs += [("t", label.lower(), 299, "AC") for label in labels[::2]]
    board = leaderboard(played(contest(labels, scoring=scoring), *runs, teams=teams).public, AFTER)
    lines = draw(board, 80).split("\n")
    _, heading, *rows, _ = lines
    assert max(map(cell_len, lines)) <= 80
    assert heading.split()[-len(labels) :] == list(labels)
    assert [cell_len(row) for row in rows] == [cell_len(heading)] * 2
    assert "\x1b" not in rows[1]


def test_a_setting_is_a_key_a_flag_and_a_line(judge, tmp_path):
    package(tmp_path / "dj/first")
    (tmp_path / "dj/contest.yaml").write_text(
        "formal_name: Demo contest\nstart_time: 2031-03-14T09:00Z\nend_time: '+5:00:00'\n"
        "activate_time: '-1:00:00'\nallowed_ips: [10.0.0.1]\ncompile_penalty: yes\n"
    )
    said = judge("contest", "create", tmp_path / "dj", "--start", "+1h", "--no-trial")
    assert "contest.yaml: not used: activate_time, allowed_ips" in said
    assert "Demo contest (dj)" in said
    assert "compile errors count" in said
    edited = judge("contest", "edit", "dj", "--no-compile-penalty", "--penalty", "0", "--json")
    assert (edited["compile_penalty"], edited["penalty_ms"], edited["duration_ms"]) == (False, 0, 18_000_000)
