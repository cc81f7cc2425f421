"""`judge submit` and the other commands that talk to a daemon."""

import json
import os
import subprocess
import sys

import pytest

from tests.served import JUDGE, RIGHT, RIGHT_ON_SAMPLES, SECRET, WRONG, shared_daemon

daemon = shared_daemon()


@pytest.fixture
def judge(daemon, tmp_path):
    sources = {
        "right.py": RIGHT,
        "wrong.py": WRONG,
        "half.py": RIGHT_ON_SAMPLES,
        "empty.py": "",
        "right.txt": RIGHT,
    }
    for name, text in sources.items():
        (tmp_path / name).write_text(text)
    return lambda line, **options: daemon.cli(*line.split(), cwd=tmp_path, **options)


def test_submit_follows_to_the_verdict_and_exits_by_it(judge):
    accepted, rejected = (
        judge("submit sum right.txt --language python3"),
        judge("submit sum half.py --as ada"),
    )
    assert accepted.returncode == 0 and "Accepted · 3 of 3 tests passed" in accepted.stdout
    assert rejected.returncode == 1 and "Wrong Answer on test 2" in rejected.stdout
    assert SECRET not in rejected.stdout


def test_json_is_one_document_and_the_same_from_submit_and_show(judge):
    receipt = json.loads(judge("submit sum wrong.py --no-wait --key once --as bob --json").stdout)
    assert set(receipt) == {"submission_id", "status"}
    shown = judge(f"show {receipt['submission_id']} --wait --json --as bob")
    assert shown.returncode == 1 and json.loads(shown.stdout)["verdict"] == "WA"
    assert judge("submit sum wrong.py --key once --as bob --json").stdout == shown.stdout
    assert judge(f"show {receipt['submission_id']} --source").stdout == WRONG
    assert judge("history --as bob").stdout.splitlines()[1].split()[3:7] == ["bob", "sum", "python3", "WA"]


def test_trial_runs(judge):
    assert judge("submit sum half.py --samples").returncode == 0
    assert judge("submit sum right.py --input -", input="40 2\n").stdout.endswith("\n42\n")


def test_a_programs_output_cannot_drive_the_terminal(daemon, judge):
    id = daemon.judge("import sys; print('\\x1b[2J'); sys.exit('\\x1b[2J')")["submission_id"]
    shown = judge(f"show {id}").stdout
    assert "\\x1b[2J" in shown and "\x1b" not in shown


def test_problems_are_listed_shown_and_saved(judge, tmp_path):
    assert judge("problem list").stdout.splitlines()[1].split()[:2] == ["sum", "Sum"]
    assert "Add two numbers.\n\nSample input 1\n1 2\n" in judge("problem show sum --as ada").stdout
    judge("problem show sum --file samples/1.in")
    assert (tmp_path / "1.in").read_text() == "1 2\n"


def test_accounts_are_added_edited_and_deleted(judge):
    assert judge("user add grace --role jury --link 54321").stdout.startswith(
        "grace: jury, linked to uid 54321\n"
    )
    assert judge("user edit grace --unlink --rename hopper").stdout == "hopper: jury\n"
    assert "hopper" in judge("user list").stdout
    assert judge("user delete hopper").stdout == "Deleted hopper and 0 submissions.\n"


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("submit sum missing.py", "missing.py"),
        ("submit sum empty.py", "empty"),
        ("submit sum right.py --language klingon", "klingon"),
        ("submit missing right.py", "no problem missing"),
        ("submit sum right.py --socket nothing", "no daemon at nothing"),
        ("submit sum right.py --input /dev/zero", "/dev/zero is larger than the limit of 1"),
        ("backup right.py", "right.py exists already"),
        ("history --problem a --problem b", "--problem is given more than once"),
        ("show 999", "no submission 999"),
        ("status --as ada", "admins only"),
        ("serve --problems missing", "no folder missing"),
        ("restore right.py --data new", "not a whole judge backup"),
    ],
)
def test_bad_input_gets_one_line_and_status_2(judge, line, words):
    result = judge(line)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (
        2,
        "",
        1,
    ) and words in result.stderr


def test_an_empty_name_and_a_file_name_that_is_not_text_are_named_as_the_cause(daemon, tmp_path):
    (tmp_path / os.fsdecode(b"caf\xe9.txt")).touch()
    for arguments, words in (("show", ""), "is empty"), (("problem", "publish", tmp_path), "not UTF-8"):
        result = daemon.cli(*arguments)
        assert result.returncode == 2 and words in result.stderr


def test_a_huge_source_is_refused_unread(judge, tmp_path):
    os.truncate(tmp_path / "right.py", 3 << 30)
    assert "right.py: larger than the limit" in judge("submit sum right.py").stderr


def test_a_backup_replaces_an_earlier_one(judge):
    assert [judge("backup nightly.tar").returncode for _ in range(2)] == [0, 0]


def test_status_can_be_watched(daemon):
    command = [*JUDGE, "status", "--watch"]
    with subprocess.Popen(command, env=daemon.environment, stdout=subprocess.PIPE, text=True) as watching:
        screens = (line for line in watching.stdout if line.startswith("Up "))
        assert "1 worker" in next(screens) and "1 worker" in next(screens)
        watching.terminate()


def test_status_loads_nothing_heavy():
    script = "import sys, judge.main, judge.admin.status; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert loaded.isdisjoint({"aiohttp", "apsw", "asyncio", "rich", "yaml", "judged.sandbox"})


def test_a_client_started_just_after_the_daemon_finds_it(daemon, tmp_path):
    place = ("--socket", daemon.folder / "second")
    serve = [*JUDGE, "serve", *place, "--data", tmp_path / "data", "--problems", daemon.problems]
    with subprocess.Popen([*serve, "--workers", "1"], env=daemon.environment) as second:
        listed = daemon.cli("problem", "list", *place)
        second.terminate()
    assert listed.returncode == 0, listed.stderr
