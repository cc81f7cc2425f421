"""The daemon asks for as many workers as the load needs, and gives a contest only to machines that match."""

import os
import time

import pytest

from judged.fleet.scaling import Demand, LastingScaling, PlannedContest, Scaling, needed
from tests.daemon.contests.arena import Arena
from tests.fleet import simulation
from tests.fleet.machines import WithFleet, needs_nats, patched
from tests.served import RIGHT, RIGHT_IN_C, wait_for, write_problem


def demand(rate=0, queued=0, oldest=0, elapsed=None, sent=0):
    contest = {"duration_seconds": 7200, "teams": 1200, "submissions": sent, "cost_seconds": 10}
    contests = [] if elapsed is None else [PlannedContest(elapsed_seconds=elapsed, **contest)]
    return Demand(
        arrivals_per_second=rate, cost_seconds=10, queued=queued, oldest_seconds=oldest, contests=contests
    )


def test_the_need_is_the_rate_times_the_cost_and_more_once_a_job_is_old():
    assert [needed(demand()), needed(demand(queued=1)), needed(demand(rate=10))] == [0, 1, 130]
    assert needed(demand(10, 1200, oldest=29)) == 130 < 200 < needed(demand(10, 1200, oldest=31))


def test_a_contest_has_workers_for_its_peak_from_a_quarter_of_an_hour_before():
    assert [needed(demand(elapsed=seconds, sent=7200)) for seconds in (-901, -899, 7199, 7201)] == [
        0,
        70,
        70,
        0,
    ]
    assert needed(demand(elapsed=3600, sent=360)) < 15, "few of its teams have come"


def test_it_rises_at_once_and_falls_slowly():
    scaling = Scaling()
    wanted = [scaling.update(60 * minute, demand(rate=10 * (minute == 1))) for minute in range(60)]
    assert wanted[:9] == [0, *[130] * 6, 117, 106] and wanted[-1] == 0


def test_a_restart_keeps_the_number_unless_the_daemon_was_down_for_long(tmp_path):
    file = tmp_path / "wanted"
    assert LastingScaling(file).update(time.monotonic(), demand(rate=10)) == 130
    assert LastingScaling(file).update(time.monotonic(), demand()) == 130
    os.utime(file, (0, time.time() - 600))
    assert LastingScaling(file).update(time.monotonic(), demand()) == 0


@pytest.mark.parametrize("shape", simulation.SHAPES)
def test_in_a_simulated_round_the_rule_is_ahead_of_the_peaks(shape):
    jobs = simulation.arrivals(simulation.SHAPES[shape], 12_000)
    assert simulation.simulate(jobs, simulation.by_the_rule(2000)).p95_wait < 5
    assert simulation.simulate(jobs, simulation.by_queue_age()).p95_wait > 30


class FleetArena(WithFleet, Arena):
    def __init__(self, **settings):
        super().__init__(**settings)
        *python, code = self.command
        self.command = *python, f"import judged.services.fleet as it; it._LOOK_SECONDS = 0.2\n{code}"


@needs_nats
def test_a_contest_is_judged_only_at_its_speed_and_with_its_toolchain(tmp_path):
    with FleetArena(real=True) as daemon:
        first = daemon.join("first", command=patched(speed=100))
        contest = daemon.contest("cup", ["ann"], languages=["python3", "c"])
        assert contest.play("ann")["verdict"] == "AC"
        quick, other = (
            daemon.invite("quick", command=patched(speed=120)),
            daemon.invite("other", command=patched(speed=95)),
        )
        (profiles := tmp_path / "judge/languages").mkdir(parents=True)
        (profiles / "c.toml").write_text('[variables]\nflags = "-O1"\n')
        other.environment["XDG_CONFIG_HOME"] = str(tmp_path)
        for machine in quick.start(), other.start():
            wait_for(lambda name=machine.name: daemon.log.read_text().count(f"prepared worker={name} ") == 4)
        assert "failure=" not in daemon.log.read_text() and len(list(quick.cache().iterdir())) == 6
        assert "120% of cup's reference" in quick.view()["reason"]
        assert other.view()["reason"] == "it lacks cup's toolchain for c"
        daemon.cli("fleet", "drain", first.name)

        assert daemon.verdict(contest.play("ann")["submission_id"])["worker"] == "other"
        id = contest.post("ann", RIGHT_IN_C, language="c").json["submission_id"]
        wait_for(lambda: "no worker's speed is within a tenth" in daemon.cli("status").stdout)
        daemon.cli("fleet", "accept", "quick")
        assert (daemon.verdict(id)["verdict"], daemon.verdict(id)["worker"]) == ("AC", "quick")
        contest.table()
        assert (
            daemon.metric('standings_lag_seconds{contest="cup"}')
            == 0
            < daemon.metric('standings_version{contest="cup"}')
        )


@needs_nats
def test_the_scale_command_is_told_the_number_and_which_machines_have_drained(tmp_path):
    said = tmp_path / "said"
    said.touch()
    with FleetArena(real=True, scale_command=f'echo >> {said} "[$JUDGE_DRAINED]"') as daemon:
        daemon.join("spare")
        wait_for(lambda: "[spare] 0\n" in said.read_text())
        assert daemon.machines["spare"].view()["reason"] == "fewer workers are wanted"
        untimed = write_problem(tmp_path / "untimed", settings="limits: {memory: 256}\n")
        (untimed / "submissions/accepted").mkdir(parents=True)
        (untimed / "submissions/accepted/a.py").write_text(RIGHT)
        assert daemon.cli("problem", "publish", untimed).returncode == 0, "timing it asks for a worker"
        contest = daemon.contest("cup", [f"team{number}" for number in range(300)], languages=["python3"])
        wanted = wait_for(lambda: (now := daemon.status()["workers_wanted"]) > 10 and now)
        assert daemon.metric("workers_wanted") == wanted
        wait_for(lambda: f"[] {wanted}\n" in said.read_text())
        assert contest.play("team1")["verdict"] == "AC"
