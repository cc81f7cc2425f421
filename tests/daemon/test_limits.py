from collections import Counter
from contextlib import ExitStack

import pytest

from judged.daemon.wiring import default_workers
from judged.dispatch.turns import lanes_in_order
from judged.services.status import cores_needed
from tests.served import Served, slow, wait_for


def test_the_rate_the_queue_and_open_streams_are_limited():
    with Served(submissions_per_minute=2, queue_limit=5, streams_per_user=1) as daemon:
        daemon.worker_of(daemon.submit(slow(50)))
        id = daemon.submit(user="ada", key="first")
        assert daemon.post("", "ada").status == 400, "a refusal uses none of the allowance"
        daemon.submit(user="ada")
        limited = daemon.post(user="ada")
        assert (limited.status, limited.json["error"]) == (429, "rate_limited")
        assert 1 <= int(limited.headers["Retry-After"]) <= 60
        assert daemon.submit(user="ada", key="first") == id, "a repeat is no new submission"

        assert [daemon.post().status for _ in range(3)] == [202] * 3, "admins have no rate limit"
        full = daemon.post(user="bob")
        assert (full.status, full.json["error"]) == (503, "queue_full") and full.headers["Retry-After"]
        lane = daemon.status()["lanes"]["practice"]
        assert (lane["depth"], lane["running"]) == (5, 1) and lane["oldest_seconds"] > 0
        metrics = daemon.call("GET", "/metrics").body.decode()
        assert (
            'judge_queue_depth{lane="practice"} 5\n' in metrics
            and "judge_submissions_accepted_total 6\n" in metrics
        )

        def stream_status():
            with daemon.request("GET", f"/v1/submissions/{id}/stream", user="ada") as response:
                response.close()
                return response.status

        with ExitStack() as streams:
            streams.callback(
                streams.enter_context(daemon.request("GET", f"/v1/submissions/{id}/stream", user="ada")).close
            )
            assert stream_status() == 429
        wait_for(lambda: stream_status() == 200)


def test_sample_runs_and_submissions_each_have_their_own_allowance():
    with Served(submissions_per_minute=2) as daemon:
        for mode in "run", "submit":
            assert [daemon.post(user="ada", mode=mode).status for _ in range(3)] == [202, 202, 429]


@pytest.mark.parametrize(
    ("running", "workers", "contest_on", "since_rejudge", "order"),
    [
        (["practice"] * 3, 4, False, 0, "contest practice rejudge"),
        (["practice"], 4, True, 0, "contest practice rejudge"),
        (["practice", "practice"], 4, True, 0, "contest"),
        (["practice", "rejudge"], 5, True, 0, "contest"),
        ([], 1, True, 0, "contest practice rejudge"),
        (["contest"] * 3, 4, True, 9, "rejudge contest practice"),
        (["rejudge"], 4, True, 50, "contest practice rejudge"),
    ],
)
def test_lanes_share_the_workers(running, workers, contest_on, since_rejudge, order):
    assert lanes_in_order(Counter(running), workers, contest_on, since_rejudge) == order.split()


def test_one_core_stays_free_when_there_are_more_than_two():
    assert [default_workers(cores) for cores in (1, 2, 3, 8)] == [1, 2, 2, 7]


def test_the_cores_needed_leave_room_for_bursts():
    assert [cores_needed(rate, 0.5) for rate in (0, 0.1, 2, 10)] == [0, 1, 2, 8]
