"""Whose turn it is at the gate: the real tickets and locks, on a made-up clock."""

from contextlib import ExitStack, contextmanager
from tempfile import NamedTemporaryFile
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from judged.worker.tickets import Side, Ticket

SHOWN, SECRET = Side.SHOWN, Side.SECRET
TICK = 0.25


@contextmanager
def machine(workers):
    with NamedTemporaryFile() as shared, ExitStack() as opened:
        line = SimpleNamespace(now=10_000.0)

        def clock():
            line.now += 1e-5
            return line.now

        line.files = [opened.enter_context(open(shared.name, "r+b")) for _ in range(workers)]
        line.tickets = [Ticket(file.fileno(), clock) for file in line.files]
        for number, ticket in enumerate(line.tickets):
            ticket.serve(f"team {number}")
        yield line


@pytest.fixture
def line():
    with machine(4) as line:
        yield line


def finish(line, ticket, seconds):
    line.now += seconds
    ticket.charge(seconds)
    ticket.leave()


@pytest.mark.parametrize("side", Side)
def test_runs_of_one_side_go_together_and_the_other_side_waits(line, side):
    first, second, other, _ = line.tickets
    assert first.enter(side) and second.enter(side) and not other.enter(side.other)
    for ticket in first, second:
        assert not (ticket.recalls() or other.enter(side.other))
        finish(line, ticket, 0.5)
        ticket.withdraw()
    assert other.enter(side.other)


def test_a_run_that_came_after_a_waiter_may_start_but_is_recalled_only_once(line):
    elder, waiter, late, next_waiter = line.tickets
    assert elder.enter(SECRET) and not waiter.enter(SHOWN) and late.enter(SECRET) and not late.recalls()
    finish(line, elder, 0.5)
    assert not elder.enter(SECRET), "its ticket has run out"
    assert late.recalls() and late.owed() and not waiter.enter(SHOWN)
    late.leave()
    assert waiter.enter(SHOWN) and not late.enter(SECRET)
    waiter.leave()
    waiter.withdraw()
    assert late.enter(SECRET) and not next_waiter.enter(SHOWN) and not late.recalls()


def test_one_change_of_sides_serves_all_who_waited(line):
    elder, first, between, last = line.tickets
    assert elder.enter(SECRET) and not first.enter(SHOWN) and between.enter(SECRET) and not last.enter(SHOWN)
    finish(line, elder, 0.5)
    elder.withdraw()
    assert between.recalls()
    between.leave()
    assert first.enter(SHOWN) and last.enter(SHOWN)
    first.leave()
    first.withdraw()
    assert not last.recalls()


@pytest.mark.parametrize(("pause", "recalled"), [(0, True), (11, True), (13, False)])
def test_after_a_long_run_its_owner_lets_others_go_first_on_any_worker(line, pause, recalled):
    sleeper, same_owner, honest, _ = line.tickets
    assert sleeper.enter(SHOWN) and not same_owner.has_run_long()
    finish(line, sleeper, 5)
    sleeper.withdraw()
    same_owner.serve("team 0")
    assert same_owner.enter(SHOWN) and same_owner.has_run_long()
    line.now += pause
    assert not honest.enter(SECRET)
    assert same_owner.recalls() == recalled and not same_owner.owed()


def test_a_worker_that_dies_holds_nobody_up(line):
    dead, waiter, *_ = line.tickets
    assert dead.enter(SECRET) and not waiter.enter(SHOWN)
    line.files[0].close()
    assert waiter.enter(SHOWN)


def test_a_ticket_that_is_not_used_lapses(line):
    checking, waiter, *_ = line.tickets
    assert checking.enter(SECRET)
    checking.leave()
    for pause, passes in (0, False), (1, True):
        line.now += pause
        checking.lapse()
        assert waiter.enter(SHOWN) == passes


RUNS = st.lists(st.tuples(st.sampled_from(Side), st.sampled_from([TICK, TICK, 0.75, 2, 6])), max_size=8)


@given(st.lists(RUNS, min_size=2, max_size=5))
def test_the_sides_never_meet_and_the_machine_never_stalls(work):
    work, running, last_end = [list(runs) for runs in work], {}, None
    with machine(len(work)) as line:
        while any(work):
            for ticket, runs in zip(line.tickets, work, strict=True):
                if ticket in running and line.now >= running[ticket][1] + runs[0][1]:
                    ticket.charge(runs.pop(0)[1])
                    last_end = line.now
                elif ticket in running and not ticket.recalls():
                    continue
                running.pop(ticket, None)
                ticket.leave()
                if not runs:
                    ticket.withdraw()
                elif ticket.enter(runs[0][0]):
                    running[ticket] = runs[0][0], line.now
                assert len({side for side, _ in running.values()}) <= 1
            last_end = last_end or line.now
            line.now += TICK
            assert line.now < last_end + 6 + 4 * TICK
