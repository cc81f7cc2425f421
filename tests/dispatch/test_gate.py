"""No run or build that a contestant sees is under way beside a secret run, whoever sent them."""

import time

import psutil
import pytest

from tests.dispatch.test_sharing import TIMED, overlap, runs
from tests.languages.tools import installed
from tests.served import RIGHT, SECRET, Served, fresh, wait_for, write_problem

# On a secret test it holds as many eventfds as the test's first digit says, times 128.
SENDER = f"""import os, time
text = input()
if text.startswith("{SECRET}"):
    held = [os.eventfd(0) for _ in range(128 * int(text[0]))]
    time.sleep(1.5)
"""
# The highest id that a new eventfd has, for a while. The kernel gives each the lowest that is free.
LISTENER = """import os, time
def id():
    with open(os.eventfd(0)) as new, open(f"/proc/self/fdinfo/{new.fileno()}") as info:
        return int(info.read().split("eventfd-id:")[1].split()[0])
print(max(time.sleep(0.02) or id() for _ in range(25)))
"""
SPLICE = """{-# LANGUAGE TemplateHaskell #-}
import Language.Haskell.TH
import Control.Concurrent
main = $(runIO (threadDelay 100000) >> %s)
"""
ENDLESS_SPLICE = SPLICE % "runIO (print (length [1 :: Integer ..])) >> [| pure () |]"


def serve(folder, **settings):
    write_problem(folder / "sum", secrets=4, settings="type: scoring\n")
    write_problem(folder / "pair", secrets=1, settings="type: scoring\n")
    hanging = write_problem(folder / "hanging")
    (hanging / "output_validator").mkdir()
    (hanging / "output_validator/check.py").write_text("import time\ntime.sleep(100)")
    return Served(folder, workers=2, **settings)


def ready(daemon):
    wait_for(lambda: len(daemon.get("/v1/problems")["problems"]) == 3)
    daemon.judge()
    return daemon


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    with serve(tmp_path_factory.mktemp("problems")) as served:
        yield ready(served)


def in_secret_test(daemon, source, user):
    id = daemon.submit(source, user, problem_id="pair")
    wait_for(lambda: daemon.get(f"/v1/submissions/{id}")["cases"])
    time.sleep(0.2)
    return id


def heard(daemon):
    sent = in_secret_test(daemon, SENDER, "ada")
    [case] = daemon.judge(LISTENER, "bob", mode="run")["cases"]
    daemon.verdict(sent)
    return int(case["detail"]["output"])


def test_an_accomplice_hears_nothing_of_a_secret_test(daemon, native):
    assert heard(daemon) < 128 * int(SECRET[0])


def test_an_accomplice_hears_it_once_the_gate_is_taken_away(tmp_path, native):
    gateless = serve(tmp_path / "problems")
    gateless.take_gate_away()
    with gateless:
        ready(gateless)
        assert any(heard(gateless) >= 128 * int(SECRET[0]) for _ in range(5))


def test_no_shown_run_is_beside_a_secret_run(daemon):
    modes = "submit", "run", "submit", "run", "submit", "run"
    every = runs(daemon, *[daemon.submit(TIMED, f"user{n % 5}", mode=mode) for n, mode in enumerate(modes)])
    secret, shown = ([run for run in every if (run[0] == int(SECRET)) == kind] for kind in (True, False))
    assert (len(secret), len(shown)) == (12, 6)
    assert not [(one, other) for one in secret for other in shown if overlap(one, other)]


def test_a_first_long_run_makes_room_and_then_counts_in_full(daemon):
    slow = in_secret_test(daemon, TIMED.replace("0.15", f"6 * (kind == '{SECRET}')"), "cy")
    [quick] = runs(daemon, daemon.submit(TIMED, "di", mode="run"))
    _, (_, began, ended) = runs(daemon, slow)
    assert quick[2] < began and ended - began >= 6


def in_long_secret_test(daemon, user, seconds):
    """The owner is known for long runs and free of debt, so the run is left alone."""
    daemon.judge(TIMED.replace("0.15", "1.05"), user, mode="run")
    time.sleep(1.5)
    return in_secret_test(daemon, TIMED.replace("0.15", f"{seconds} * (kind == '{SECRET}')"), user)


def test_only_a_build_that_runs_code_waits_for_a_secret_run(daemon):
    installed("haskell")
    slow = in_long_secret_test(daemon, "ed", 8)
    assert daemon.judge(fresh("def (\n", "#"), "flo")["verdict"] == "CE"
    plain = time.time()
    assert daemon.judge(fresh(SPLICE % 'fail ""', "--"), "flo", language="haskell")["verdict"] == "CE"
    spliced = time.time()
    assert plain < runs(daemon, slow)[-1][2] < spliced


def test_without_landlock_every_build_waits(tmp_path, native):
    daemon = serve(tmp_path)
    daemon.patch("import judged.sandbox.launcher.landlock as landlock; landlock.available = bool")
    with daemon:
        slow = in_long_secret_test(ready(daemon), "ed", 3)
        assert daemon.judge(fresh("def (\n", "#"), "flo")["verdict"] == "CE"
        built = time.time()
        assert runs(daemon, slow)[-1][2] < built


def test_a_long_build_that_runs_code_ends_amid_other_submissions(daemon):
    installed("haskell")
    busy = "[() | x <- [1 :: Integer ..], unsafePerformIO (x `seq` getCPUTime) > 3 * 10 ^ 12]"
    source = SPLICE.replace("\nmain", "\nimport System.CPUTime\nimport System.IO.Unsafe\nmain")
    id = daemon.submit(fresh(source % f"seq (head {busy}) [| pure () |]", "--"), "hal", language="haskell")
    wait_for(lambda: daemon.judge(RIGHT, "other") and daemon.get(f"/v1/submissions/{id}")["verdict"])
    assert daemon.verdict(id)["verdict"] == "WA"


def test_the_secret_run_of_a_paused_worker_ends_before_a_shown_one_starts(tmp_path):
    with serve(tmp_path, lease_seconds=2) as daemon:
        id = in_long_secret_test(ready(daemon), "ed", 50)
        worker = psutil.Process(daemon.worker_of(id))
        launchers = worker.children()
        worker.suspend()
        try:
            assert daemon.judge(RIGHT, "flo", mode="run")["verdict"] == "AC"
            assert {launcher.status() for launcher in launchers} == {psutil.STATUS_ZOMBIE}
        finally:
            worker.resume()


@pytest.mark.parametrize(
    ("source", "fields"),
    [(ENDLESS_SPLICE, {"language": "haskell"}), (RIGHT, {"problem_id": "hanging"})],
    ids=["a build that spins", "a checker that hangs"],
)
def test_secret_runs_do_not_wait_for_the_end_of(tmp_path, source, fields):
    installed(fields.get("language", "python3"))
    with serve(tmp_path) as daemon:
        id = ready(daemon).submit(source, "gus", **fields)
        time.sleep(2)
        assert daemon.judge(RIGHT, "honest")["verdict"] == "AC"
        assert daemon.get(f"/v1/submissions/{id}")["verdict"] is None
