"""Nobody holds the judge: long jobs give way, and a small one starts within 5 s and one test's wall limit."""

import time
from types import SimpleNamespace

import pytest

from judged.dispatch.machines import JobHistory, Running
from judged.dispatch.turns import giving_way, overdue
from judged.store.line import Waiting
from judged.store.queue import Lease
from tests.served import RIGHT, Served, wait_for, write_problem

SLEEPER = "import time\ntime.sleep(0.4)\n" + RIGHT
SPINNING_BUILD = (  # each constant takes the compiler's whole allowance of steps
    "constexpr long spin(long n) {\n"
    "for (long a = 0; a < 900; a++) for (long b = 0; b < 900; b++) n ^= a; return n; }\n"
    + "".join(f"constexpr long c{n} = spin({n});\n" for n in range(400))
    + "int main() {}\n"
)


def job(owner, seconds, built=True, lane="contest", cut=False, asked=None):
    """A job that has spent all of its time on one build or test, whose wall limit is 3 s."""
    history, since = JobHistory(None, was_cut=cut), time.monotonic() - seconds
    state = {"built": built, "asked": asked, "stalled": seconds, "wall_limit": 3}
    return Running(Lease(1, 1, lane, 1), SimpleNamespace(), owner, None, "c", history, since, **state)


def chosen(waiting, *running):
    """The owners who give way. Each running job's owner has used as much time as that job has."""
    queued = [(used, Waiting(1, 9, lane, owner, None, "c")) for owner, used, lane in waiting]
    return [one.owner for one in giving_way(queued, [(one.seconds, one) for one in running], lambda *_: True)]


NEW, OTHER = ("new", 0, "contest"), ("other", 0, "contest")


def test_for_each_that_waits_two_jobs_are_asked_to_give_way_and_the_greediest_first():
    running = job("a", 5), job("b", 9), job("c", 7)
    assert (chosen([], *running), chosen([NEW], *running)) == ([], ["b", "c"])
    assert chosen([NEW, OTHER], *running) == ["b", "c", "a"]


def test_no_job_gives_way_at_once_or_to_its_own_owner_or_to_a_greedier_one():
    assert chosen([NEW], job("a", 1)) == chosen([("a", 0, "contest")], job("a", 9)) == []
    assert chosen([("b", 20, "contest")], job("a", 9)) == []


def test_an_earlier_lane_displaces_a_later_one_whatever_it_has_used():
    assert chosen([("b", 99, "contest")], job("a", 3, lane="rejudge")) == ["a"]
    assert chosen([("b", 0, "practice")], job("a", 99)) == []


def test_a_build_is_cut_only_as_a_last_resort_and_every_build_gets_to_finish():
    build, younger = job("a", 9, built=False), job("b", 4, built=False)
    assert chosen([NEW], build, job("c", 3)) == ["c"]
    assert chosen([NEW, OTHER], build, job("c", 1)) == []
    assert chosen([NEW], build, younger) == ["b"]
    again = job("a", 9, built=False, cut=True), job("b", 4, built=False, cut=True)
    assert chosen([NEW, OTHER], *again) == ["b"]


def test_a_test_is_cut_only_past_its_wall_limit_and_after_it_was_asked_to_end():
    assert [overdue(job("a", 9, asked=at)) for at in (None, 8.9, 2)] == [False, False, True]
    assert not overdue(job("a", 3, asked=2))
    hanging = job("a", 9, asked=2, cut=True)
    assert chosen([NEW], hanging, job("b", 3)) == chosen([NEW], hanging, job("b", 5, asked=2)) == ["b"]


@pytest.fixture
def daemon(tmp_path):
    hanging = write_problem(tmp_path / "hanging", settings="limits: {time_limit: 0.5}\n")
    (hanging / "output_validator").mkdir()
    (hanging / "output_validator/check.py").write_text("import time\ntime.sleep(100)")
    write_problem(tmp_path / "long", secrets=400)
    write_problem(tmp_path / "short", secrets=5)
    with Served(write_problem(tmp_path / "sum").parent, workers=2) as served:
        wait_for(lambda: len(served.get("/v1/problems")["problems"]) == 4)
        yield served


def busy(daemon):
    return [worker["submission_id"] for worker in daemon.status()["workers"] if worker["submission_id"]]


def seconds_to_start(daemon):
    """By the daemon's own count, which a slow client does not add to."""

    def waited():
        lines = daemon.call("GET", "/metrics").body.decode().splitlines()
        return next(float(line.split()[1]) for line in lines if line.startswith("judge_wait_seconds_sum"))

    before = waited()
    assert daemon.judge(RIGHT, "honest")["verdict"] == "AC"
    return waited() - before


def test_sleepers_of_two_teams_hold_nobody_up(daemon):
    for user in ("a", "b") * 3:
        daemon.submit(SLEEPER, user, problem_id="long")
    wait_for(lambda: len(busy(daemon)) == 2)
    assert seconds_to_start(daemon) < 5 + 3  # one test takes far less than its wall limit


def test_builds_that_spin_hold_nobody_up(daemon):
    ids = [daemon.submit(f"{SPINNING_BUILD}// {n}", "a", language="cpp") for n in range(3)]
    wait_for(lambda: len(busy(daemon)) == 2)
    assert seconds_to_start(daemon) < 5 + 3
    assert "its build is long" in daemon.log.read_text()
    assert daemon.sql("SELECT max(attempts) FROM submissions WHERE id <= ?", ids[-1]) == [(0,)]


def test_outputs_on_which_the_checker_hangs_hold_nobody_up(daemon):
    ids = [daemon.submit(RIGHT, user, problem_id="hanging") for user in "ab"]
    wait_for(lambda: len(busy(daemon)) == 2)
    assert seconds_to_start(daemon) < 5 + 3
    assert "its test is long" in daemon.log.read_text()
    assert daemon.sql("SELECT max(attempts) FROM submissions WHERE id <= ?", ids[-1]) == [(0,)]


def test_a_job_that_gave_way_goes_on_with_its_results_kept(daemon):
    clock = "import sys, time\nprint(time.time(), file=sys.stderr)\n"
    daemon.submit(SLEEPER, "b", problem_id="long")
    id = daemon.submit(clock + SLEEPER.replace("0.4", "0.8"), "a", problem_id="short")
    events, cases = daemon.events(id), []
    cases.append(next(data for name, data in events if name == "case_result"))
    first = daemon.get(f"/v1/submissions/{id}")["cases"][0]
    for user in "cd":
        daemon.submit(SLEEPER, user, problem_id="short")
    cases += [data for name, data in events if name == "case_result"]
    done = daemon.verdict(id)
    assert f"gave_way submission={id} " in daemon.log.read_text()
    assert [case["number"] for case in cases] == list(range(1, 7)), "a follower sees each case once"
    assert (done["verdict"], done["cases"][0]) == ("AC", first), "the sample did not run again"
