"""Which lane a free worker serves."""

from collections.abc import Sequence

from judged.schema.submissions import Lane

REJUDGE_EVERY = 10


def lanes_in_order(running: Sequence[Lane], workers: int, contest_on: bool, since_rejudge: int) -> list[Lane]:
    """Contest, practice, rejudge; but every tenth job is a rejudge's, so that it cannot starve.

    While a contest is on, the other two lanes leave it at least half of the workers.
    """
    lanes: list[Lane] = ["contest"]
    if not contest_on or sum(lane != "contest" for lane in running) < max(1, workers // 2):
        lanes += ["practice", "rejudge"]
    if "rejudge" in lanes and "rejudge" not in running and since_rejudge >= REJUDGE_EVERY - 1:
        lanes.insert(0, lanes.pop())
    return lanes
