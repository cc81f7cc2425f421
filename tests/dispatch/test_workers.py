"""What the status says of each worker."""

from types import SimpleNamespace as Stub

import pytest

from judged.dispatch.dispatcher import Dispatcher


@pytest.mark.parametrize(
    ("taken_by", "shown"),
    [
        ([0], [(11, 1), (12, None)]),
        ([0, 11], [(11, 2), (12, 1)]),
        ([12], [(11, None), (12, 1)]),
        ([11, 12, 0], [(11, 1), (12, 2)]),
    ],
)
def test_a_job_that_no_process_has_taken_up_is_never_shown_with_pid_0(taken_by, shown):
    jobs = [
        Stub(pid=pid, lease=Stub(id=id, lane="practice"), seconds=0) for id, pid in enumerate(taken_by, 1)
    ]
    machine = Stub(name="local", hello=Stub(pids=(11, 12)), jobs=jobs)
    workers = Dispatcher.workers(Stub(machines=Stub(connected={"local": machine})))
    assert [(worker.pid, worker.submission_id) for worker in workers] == shown
