"""A damaged test file changes no verdict."""

import hashlib

import pytest

from judged.judging.results import Case, Judgement
from judged.worker.main import abridged
from judged.worker.messages import MOST_RESULT_BYTES
from tests.served import SECRET, shared_daemon, slow, write_problem

daemon = shared_daemon()
ANSWER = f"{int(SECRET) + 1}\n".encode()


def stored(daemon):
    return daemon.data / "snapshots" / hashlib.sha256(ANSWER).hexdigest()


@pytest.mark.parametrize(
    "harm", [lambda path: path.write_bytes(b"1" + ANSWER[1:]), lambda path: path.unlink()]
)
def test_a_file_is_mended_from_its_package(daemon, harm):
    assert daemon.judge()["verdict"] == "AC"
    harm(stored(daemon))
    assert daemon.judge()["verdict"] == "AC"
    assert stored(daemon).read_bytes() == ANSWER and daemon.status()["alerts"] == []


def test_a_file_that_is_damaged_while_a_job_runs_gives_no_wrong_answer(daemon):
    id = daemon.submit(slow(1))
    daemon.worker_of(id)
    stored(daemon).write_bytes(b"0\n")
    assert daemon.verdict(id)["verdict"] == "AC"


def test_with_no_package_to_mend_it_from_it_is_an_alert_until_it_is_published_again(daemon, tmp_path):
    folder = write_problem(tmp_path / "upload", secrets=3)
    assert daemon.cli("problem", "publish", folder).returncode == 0
    hash = hashlib.sha256(f"{int(SECRET) + 3}\n".encode()).hexdigest()
    (daemon.data / "snapshots" / hash).write_text("0\n")
    done = daemon.judge(problem_id="upload")
    assert done["verdict"] == "IE" and hash in done["message"]
    assert "Alert: a test file of upload is damaged" in daemon.cli("status").stdout
    assert f"file_damaged file={hash}" in daemon.log.read_text()
    assert daemon.cli("problem", "publish", folder).returncode == 0
    assert daemon.status()["alerts"] == []
    daemon.ok("POST", f"/v1/submissions/{done['submission_id']}/retry")
    assert daemon.verdict(done["submission_id"])["verdict"] == "AC"


def test_a_huge_judgement_loses_text_but_no_verdict():
    case = Case(name="t", verdict="WA", runtime_ms=1, memory_kb=1, message="x" * 10_000)
    brief = abridged(Judgement(verdict="WA", cases=(case,) * 2000))
    assert [one.verdict for one in brief.cases] == ["WA"] * 2000 and brief.cases[0] == case
    assert sum(len(one.message) for one in brief.cases) < MOST_RESULT_BYTES
