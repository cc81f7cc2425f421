"""Machines join, judge, drain and leave."""

import hashlib
import json
import os
import shutil
import signal

import psutil
import pytest

from judged.errors import InputError
from judged.fleet.uplink import read_invitation
from tests import in_process
from tests.fleet.machines import Fleet, held, needs_nats, patched
from tests.served import JUDGE, RIGHT, RIGHT_IN_C, SECRET, Served, wait_for, write_problem

pytestmark = needs_nats


@pytest.fixture(scope="module")
def daemon():
    with Fleet() as served:
        waiting = served.submit()
        assert "Jobs wait: no machine is serving" in served.cli("status").stdout
        served.join("one", "--workers", 1, "--cache-mib", 1, command=JUDGE).command = patched()
        assert served.machines["one"].view()["speed"] > 0
        assert served.verdict(waiting)["verdict"] == "AC"
        yield served


def test_a_remote_worker_judges_and_only_the_jury_is_told_which(daemon):
    id = daemon.submit(RIGHT_IN_C, "ada", language="c")
    assert (daemon.verdict(id)["verdict"], daemon.verdict(id)["worker"]) == ("AC", "one")
    assert daemon.verdict(id, "ada")["worker"] is None
    assert daemon.judge(mode="run", input="2 5\n")["cases"][0]["detail"]["output"] == "7\n"


def test_progress_is_live_and_a_worker_opens_no_port(daemon):
    id = daemon.submit(held(when="a > 1 and b == 2"))
    seen = wait_for(lambda: len((now := daemon.get(f"/v1/submissions/{id}"))["cases"]) == 2 and now)
    assert seen["status"] == "Running"
    connections = psutil.Process(daemon.machines["one"].process.pid).net_connections()
    assert [one.status for one in connections] == ["ESTABLISHED"]
    assert daemon.judged_once(id)


def test_a_time_limit_is_inferred_on_a_worker(daemon, tmp_path):
    folder = write_problem(tmp_path / "untimed", settings="limits: {memory: 256}\n")
    (folder / "submissions/accepted").mkdir(parents=True)
    (folder / "submissions/accepted/a.py").write_text(RIGHT)
    assert daemon.cli("problem", "publish", folder).returncode == 0
    assert daemon.get("/v1/problems/untimed")["time_limit_ms"] == 1000
    for copy in daemon.machines["one"].cache().iterdir():
        copy.write_text("0 0 0\n")
    (folder / "submissions/accepted/a.py").write_text(RIGHT + "\n# timed again\n")
    published = daemon.cli("problem", "publish", folder)
    assert published.returncode == 0, published.stderr
    assert not any(copy.read_bytes() == b"0 0 0\n" for copy in map(copy.with_name, inputs_of(folder)))


def inputs_of(folder):
    return [hashlib.sha256(path.read_bytes()).hexdigest() for path in folder.glob("data/*/*.in")]


def test_files_are_fetched_once_checked_and_bounded(daemon, tmp_path):
    one = daemon.machines["one"]
    daemon.judge()
    answer = one.cache() / hashlib.sha256(f"{int(SECRET) + 1}\n".encode()).hexdigest()
    inode = answer.stat().st_ino
    assert daemon.judge()["verdict"] == "AC" and answer.stat().st_ino == inode
    answer.write_text("0\n")
    assert daemon.judge()["verdict"] == "AC", "its copy is fetched again"
    answer.unlink()
    (daemon.data / "snapshots" / answer.name).write_text("1\n")
    assert daemon.judge()["verdict"] == "AC", "the daemon's own is mended"

    large = write_problem(tmp_path / "large", secrets=3)
    for test in large.glob("data/secret/*.in"):
        test.write_text(test.read_text() + os.urandom(400_000).hex() + "\n")
    assert daemon.cli("problem", "publish", large).returncode == 0
    assert daemon.judge(problem_id="large")["verdict"] == "AC"
    assert sum(file.stat().st_size for file in one.cache().iterdir()) <= 1 << 20
    wait_for(lambda: daemon.metric('cache_hits_total{machine="one"}'))


def test_a_result_that_is_larger_than_a_message_arrives_whole(daemon):
    daemon.add_problem("noisy", secrets=1)
    done = daemon.judge("import os\nprint(os.urandom(1 << 20).hex())", problem_id="noisy")
    assert (done["verdict"], daemon.runs_and_attempts(done["submission_id"])) == ("WA", (1, 0))


def test_a_drained_machine_finishes_its_job_and_gets_no_more(daemon):
    running = daemon.submit(held())
    daemon.machine_of(running)
    assert daemon.cli("fleet", "drain", "one").stdout == "one gets no more jobs.\n"
    waiting = daemon.submit()
    assert daemon.judged_once(running)
    assert "an admin drained it" in daemon.cli("fleet", "list").stdout
    assert daemon.get(f"/v1/submissions/{waiting}")["status"] == "Queued"
    assert "--workers 0" in daemon.cli("fleet", "drain", "local").stderr
    daemon.cli("fleet", "resume", "one")
    assert daemon.verdict(waiting)["verdict"] == "AC"


def test_sigterm_lets_a_machine_finish_its_job(daemon):
    id = daemon.submit(held())
    one = daemon.machine_of(id)
    one.process.send_signal(signal.SIGTERM)
    wait_for(lambda: one.view()["reason"] == "it is stopping")
    assert daemon.judged_once(id) and one.process.wait(60) == 0
    assert daemon.sql("SELECT token FROM submissions WHERE id = ?", id) == [(1,)]
    wait_for(lambda: one.view()["state"] == "away")
    assert one.view()["reason"] == "it was stopped"
    one.start().joined()


def test_the_later_of_two_workers_with_one_file_takes_over(daemon):
    one = daemon.machines["one"]
    earlier = one.process
    one.start()
    assert earlier.wait(60) == 2 and "another worker has joined with the same file" in one.log.read_text()
    assert daemon.judge()["verdict"] == "AC"


def test_a_machine_of_another_version_is_told_so_and_gets_no_job(daemon):
    old = daemon.invite(
        "old", command=patched("import judged.fleet.wire as wire; wire.PROTOCOL = '0/0.1'")
    ).start()
    assert old.process.wait(60) == 2 and "install the same version" in old.log.read_text()
    assert "it speaks protocol 0/0.1" in old.view()["reason"]


def test_an_invitation_is_a_private_file_and_is_given_once(daemon, tmp_path):
    file = tmp_path / "lab.json"
    assert (
        daemon.cli("fleet", "invite", "Lab-1", "-o", file, "--address", "judge.example.org").returncode == 0
    )
    made = json.loads(file.read_text())
    assert (file.stat().st_mode & 0o777, made["name"]) == (0o600, "lab-1")
    assert made["url"].startswith("tls://judge.example.org:") and "PRIVATE" not in file.read_text()
    for name, words in (
        ("lab-1", "has an invitation"),
        ("a.b", "cannot be"),
        ("*", "cannot be"),
        ("local", "cannot"),
    ):
        refused = daemon.cli("fleet", "invite", name, "-o", file if name == "lab-1" else tmp_path / "x")
        assert refused.returncode == 2 and words in refused.stderr
    assert json.loads(file.read_text()) == made and not (tmp_path / "x").exists()


@pytest.mark.parametrize("content", [b"", b"{}", b"\xff\x00", b'{"url": "", "user": "", "password": ""}'])
def test_a_file_that_is_no_invitation_is_named(tmp_path, content):
    (tmp_path / "x").write_bytes(content)
    with pytest.raises(InputError, match="x is not a file from `judge fleet invite`"):
        read_invitation(tmp_path / "x")


def test_a_fleet_that_cannot_start_says_why(daemon, tmp_path):
    for options, words in (
        (("--workers", 0), "need a fleet"),
        (("--fleet", "4222"), "takes HOST:PORT"),
        (("--fleet", "tls://me:secret@127.0.0.1"), "with no user"),
        (("--fleet", daemon.settings["fleet"]), "address already in use"),
    ):
        refused = daemon.cli("serve", "--data", tmp_path / "data", "--socket", tmp_path / "s", *options)
        assert refused.returncode == 2 and words in refused.stderr, refused.stderr


def test_a_daemon_with_no_fleet_says_how_to_have_one():
    with Served(command=in_process.COMMAND) as alone:
        assert "judge serve --fleet" in alone.cli("fleet", "list").stderr


@pytest.mark.skipif(not shutil.which("runsc"), reason="runsc is not installed")
def test_a_fleet_under_gvisor_gives_no_job_to_a_native_worker():
    with Fleet(sandbox="gvisor") as daemon:
        walled = daemon.invite("walled").start()
        daemon.join("native", "--workers", 1, "--sandbox", "native")
        walled.joined()
        for id in [daemon.submit(RIGHT_IN_C, user, language="c") for user in ("ada", "bob")]:
            done = daemon.verdict(id)
            assert (done["verdict"], done["worker"]) == ("AC", "walled")
            assert "gvisor" in done["sandbox"].lower()
