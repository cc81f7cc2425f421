"""Follows the manual as a reader would, with the real commands, sandbox and daemon.

In a `console` block, each line after `$ ` is run, and must print what is shown below it. The end of that
may be left out, and `...` stands for anything. A block after the words "as `PATH`:" is saved as that file.
A `sh` block is not run, because it needs root or another machine.
"""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.served import JUDGE, Served

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"(?:as\s+`([^`]+)`:\n\n)?^```(\w+)\n(.*?)^```$", re.M | re.S)
COMMAND = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.M)
VARYING = [
    r"\d+\.\d+ (s|MiB)|[\d,]+ (ms|different inputs?|busy|cores?)\b|^Up [^·]+",  # measured, unlike a limit
    r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d( [\w+-]+$)?",
    r"\d+ +\*\d/\d+",  # a penalty, and the minute of a solve
    r"(?<=password )\S{14}",
    r"(pypy3|python3)(?= +[A-Z]{2})|cgroup v\d",
]


def steady(text):
    """The text without what differs from run to run, or from machine to machine."""
    return re.sub(" +", " ", re.sub("|".join(VARYING), "", text, flags=re.M)).replace(" \n", "\n")


def agrees(shown, printed):
    parts = re.split(r"(^\.\.\.\n|\.\.\.)", steady(shown), flags=re.M)
    wild = {"...\n": r"(?:.*\n)*?", "...": ".*"}
    return bool(re.match("".join(wild.get(part) or re.escape(part) for part in parts), steady(printed)))


class Reader:
    """Somebody with a terminal, in a folder that has the example problems."""

    def __init__(self, folder, daemon=None):
        shutil.copytree(ROOT / "problems", folder / "problems")
        self.folder, self.environment = folder, dict(daemon.environment if daemon else os.environ)

    def follow(self, page, start="", end=None, user=None):
        text = (ROOT / page).read_text()
        blocks = BLOCK.findall(text[text.index(start) : end and text.index(end)])
        assert any(kind == "console" for _, kind, _ in blocks)
        for path, kind, content in blocks:
            if path:
                (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
                (self.folder / path).write_text(content)
            for command, shown in COMMAND.findall(content) if kind == "console" else ():
                status, printed = self.run(command, user)
                report = f"{page}: `{command}` exits with {status}, and prints:\n{printed}"
                assert status in ((0, 1) if shown else (0,)) and agrees(shown, printed), report

    def run(self, command, user=None):
        if command.startswith("cd "):
            self.folder = (self.folder / command[3:]).resolve(strict=True)
            return 0, ""
        judge = f'judge() {{ {shlex.join(JUDGE)} "$@" {f"--as {user}" if user else ""}; }}'
        done = subprocess.run(
            ["sh", "-c", f"{judge}; exec 2>&1; {command}"],
            cwd=self.folder,
            env=self.environment | {"PYTHONUNBUFFERED": "1", "GITHUB_ACTIONS": "", "COLUMNS": "120"},
            stdout=subprocess.PIPE,
            text=True,
        )
        return done.returncode, done.stdout


@pytest.fixture
def daemon(tmp_path_factory):
    with Served(tmp_path_factory.mktemp("practice"), arguments=("--listen", "127.0.0.1:0")) as served:
        yield served


def test_output_that_has_changed_is_noticed():
    shown = "Sum · 1 s · 128 MiB\n...\n  AC one 1 ms ... end\n"
    printed = "Sum · 1 s · 128 MiB\nmore\n  AC   one   25 ms and the end\nrest\n"
    assert agrees(shown, printed)
    for old, new in ("1 s", "2 s"), ("128", "64"), ("AC", "WA"), ("the end", "the\nend"), ("Sum", "x\nSum"):
        assert not agrees(shown, printed.replace(old, new))


def test_the_readme(tmp_path):
    Reader(tmp_path).follow("README.md")


def test_a_setter_makes_a_problem_and_goes_on_to_a_checker_and_subtasks(tmp_path):
    setter = Reader(tmp_path)
    setter.follow("docs/guides/setter.md")
    assert (tmp_path / "largest.pdf").exists() and (tmp_path / "largest.zip").exists()
    setter.run("cd largest")
    setter.follow("docs/reference/problems.md")


def test_ci_checks_a_repository_without_its_generated_tests(tmp_path):
    Reader(tmp_path).follow("docs/guides/ci.md")
    assert "unexpected-result" in (tmp_path / "set/report.xml").read_text()


@pytest.mark.skipif(not shutil.which("g++"), reason="g++ is not installed")
def test_a_contest_from_the_servers_start_to_its_backup(tmp_path, daemon):
    reader = Reader(tmp_path, daemon)
    reader.follow("docs/guides/admin.md", end="## 4.")
    reader.follow("docs/guides/director.md", end="## 5.")
    reader.follow("docs/guides/contestant.md", user="team1")
    reader.follow("docs/guides/jury.md", user="grace")
    reader.follow("docs/guides/director.md", start="## 5.")
    reader.follow("docs/guides/admin.md", start="## 4.")
    assert "Otters" in (tmp_path / "results/scoreboard.html").read_text()


def test_a_lecturer_goes_from_a_class_list_to_its_grades(tmp_path, daemon):
    lecturer = Reader(tmp_path, daemon)
    lecturer.follow("docs/guides/lecturer.md")
    lecturer.follow("docs/reference/functions.md")
