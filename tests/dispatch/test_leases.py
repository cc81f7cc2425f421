"""A lease ends, whatever goes wrong on the way."""

import asyncio
from types import SimpleNamespace
from unittest.mock import AsyncMock, Mock

from judged.dispatch.leases import Leases
from judged.dispatch.live import Live
from judged.dispatch.machines import JobHistory, Machines, Running
from judged.dispatch.meter import Meter
from judged.store import queue
from judged.tasks import Tasks
from judged.worker.messages import Damaged, Hello
from tests.in_process import INSTALLED


def test_a_job_is_queued_again_and_for_another_machine_if_mending_its_files_fails():
    async def run():
        writes, machines = [], Machines()

        def write(change):
            writes.append(change.func)
            return asyncio.ensure_future(asyncio.sleep(0, "queued"))

        machines.greet("lab", None, Hello(size=1, pids=(1,), sandbox="", installed=INSTALLED))
        damage = SimpleNamespace(mend=AsyncMock(side_effect=OSError("Too many open files")))
        db = SimpleNamespace(write=write)
        leases = Leases(db, Mock(), lambda: 0, Mock(), machines, Live(), Meter(), damage, Tasks())
        lease = queue.Lease(1, 1, "practice", 1)
        leases.add(job := Running(lease, machines.connected["lab"], "ada", None, "c", JobHistory(None)))
        leases.follow(job, Damaged(1, 1, ("0" * 64,)))
        for _ in range(20):
            await asyncio.sleep(0)
        assert (writes, leases.ending, job.history.failed_on) == ([queue.give_back], set(), "lab")

    asyncio.run(run())


def test_results_that_a_claim_reads_while_their_machine_is_being_revoked_are_forgotten():
    async def write(change, heavy):
        leases.histories[1] = JobHistory(7, known=b"results", machines=["lab"])

    leases = Leases(SimpleNamespace(write=write), *[Mock()] * 4, Live(), *[Mock()] * 3)
    asyncio.run(leases.distrust("lab"))
    assert leases.histories[1] == JobHistory(7)
