"""The workers of one machine lend each other cores."""

import json
import time
from contextlib import ExitStack
from itertools import pairwise

import pytest

from judged.judging.schedule import Recalled
from judged.sandbox import Cancel
from judged.worker.sharing import Seat
from tests.served import SECRET, Served, wait_for, write_problem


class WouldWait(Exception):
    pass


def refuse_to_wait():
    raise WouldWait


@pytest.fixture
def seats(tmp_path):
    with ExitStack() as files:
        seats = [Seat(files.enter_context(open(tmp_path / "seats", "w+b")).fileno(), n, 3) for n in range(3)]
        for seat in seats:
            seat.occupy(refuse_to_wait)
        yield seats


def test_a_workers_secret_runs_do_not_start_ahead_of_its_samples(seats):
    seats[1].vacate(0)
    with seats[0].turn(True, refuse_to_wait), pytest.raises(WouldWait), seats[0].turn(False, refuse_to_wait):
        pass


def test_an_idle_seat_is_lent_for_one_run_at_a_time(seats):
    own, lender, _ = seats
    assert own.width() == 1
    lender.vacate(0)
    assert own.width() == 2
    with own.turn(False, refuse_to_wait):
        with own.turn(False, refuse_to_wait):
            with pytest.raises(WouldWait), own.turn(False, refuse_to_wait):
                pass
            with pytest.raises(WouldWait):
                lender.occupy(refuse_to_wait)
        assert own.width() == 1, "its owner has asked for it back"
        lender.occupy(refuse_to_wait)


@pytest.mark.parametrize("own_seat_is_free", [True, False])
def test_a_run_on_a_seat_that_is_wanted_back_moves_if_it_can(seats, own_seat_is_free):
    own, lender, _ = seats
    lender.vacate(0)
    with ExitStack() as first, ExitStack() if own_seat_is_free else pytest.raises(Recalled):
        first.enter_context(own.turn(False, refuse_to_wait))
        with own.turn(False, refuse_to_wait, cancel := Cancel()):
            if own_seat_is_free:
                first.close()
            with pytest.raises(WouldWait):
                lender.occupy(refuse_to_wait)
            own.recall_loans()
            cancel.check()
            lender.occupy(refuse_to_wait)
    lender.occupy(refuse_to_wait)


def test_a_seat_is_not_lent_while_a_job_may_be_on_its_way(seats):
    seats[1].vacate(60)
    assert seats[0].width() == 1


# It fails every test, so that the jury is shown when each run began and ended.
TIMED = (
    "import sys, time\nbegan, kind = time.time(), input().split()[0]\ntime.sleep(0.15)\n"
    "print(f'[{kind}, {began}, {time.time()}]')\n"
)


def runs(daemon, *ids):
    return [json.loads(case["detail"]["output"]) for id in ids for case in daemon.verdict(id)["cases"]]


def overlap(one, other):
    return one[1] < other[2] and other[1] < one[2]


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    folder = write_problem(tmp_path_factory.mktemp("problems") / "sum", secrets=6, settings="type: scoring\n")
    write_problem(folder.parent / "trio", secrets=2, settings="type: scoring\n")
    with Served(folder.parent, workers=2) as served:
        wait_for(lambda: len(served.get("/v1/problems")["problems"]) == 2)
        served.judge()
        yield served


def test_an_idle_worker_shares_a_submissions_tests(daemon):
    time.sleep(1)  # after which a new worker lends its seat
    secret = runs(daemon, daemon.submit(TIMED, "ada"))[1:]
    assert len(secret) == 6 and any(overlap(*pair) for pair in pairwise(secret))


def test_a_borrowed_core_is_given_back_in_the_middle_of_a_test(daemon):
    """Its tests sleep for most of their wall limit, on both cores, and yet each of them counts."""
    time.sleep(1)
    slow = daemon.submit(TIMED.replace("0.15", f"8 * (kind == '{SECRET}')"), "di", problem_id="trio")
    wait_for(lambda: daemon.get(f"/v1/submissions/{slow}")["cases"])
    time.sleep(0.5)  # its secret runs have begun
    assert daemon.judge("def (", "ed")["verdict"] == "CE"
    built, (_, *secret) = time.time(), runs(daemon, slow)
    assert len(secret) == 2 and built < min(run[2] for run in secret)
