"""The machine's counters are closed to runs, or blurred after a secret one."""

import os
from statistics import median

import pytest
from msgspec.structs import replace

from judged.sandbox.launcher.inodes import Blur

TAKEN = 20_000  # inode numbers


def test_the_machines_counters_stand_still(probe, namespaces, native):
    first = probe("counters").stdout
    assert first == probe("counters").stdout != probe.bare("counters").stdout
    assert first.split()[:3] == [b"1", b"1", b"0"]  # seconds up, processes, and bytes of memory in use


def test_the_networks_counters_are_closed(probe, full, native):
    for name in ("sockstat", "softnet_stat", "protocols", "stat/rt_cache"):
        assert probe("read", f"/proc/self/net/{name}").exit_code == 1
        assert probe.bare("read", f"/proc/self/net/{name}").returncode == 0


def test_the_count_of_processes_ever_started_is_closed(probe, native):
    assert (probe.bare("pidfd").returncode, probe("pidfd").exit_code) == (0, 1)


@pytest.mark.parametrize("way", ["pipes", "lookups", "shared-maps"])
def test_inode_numbers_do_not_tell_exactly_how_many_a_secret_run_took(full, probe, native, way):
    def counter():
        return int(full.run(probe.command(way, 1025)).stdout)  # of a new batch, so that the core is no matter

    def moved(secret):
        before = counter()
        assert full.run(replace(probe.command(way, TAKEN), secret=secret)).exit_code == 0
        return counter() - before

    assert any(TAKEN <= moved(secret=False) < 1.25 * TAKEN for _ in range(20))
    moves = [moved(secret=True) for _ in range(12)]
    assert max(moves) - min(moves) > TAKEN / 5


def take():
    reader, writer = os.pipe()
    with open(reader), open(writer):
        return os.fstat(reader).st_ino


def test_a_run_that_takes_few_inode_numbers_seems_to_take_the_same_count():
    def moved(pipes):
        before, blur = take(), Blur(cpu_ms=1000)
        for _ in range(pipes):
            take()
        blur.finish()
        return take() - before

    assert len({median(moved(pipes) for _ in range(101)) for pipes in (0, 1, 5)}) == 1


def test_a_run_starts_with_room_in_its_batch_of_inode_numbers():
    """Else it would draw a new batch, and be blurred for all that other cores have taken meanwhile."""

    def first_number():
        while take() % 1024 < 1000:
            pass
        Blur(cpu_ms=1000)
        before = take()
        return before % 1024 if take() == before + 1 else 0

    assert 1 < median(first_number() for _ in range(21)) < 100
