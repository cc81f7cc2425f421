"""How the daemon is doing, on one screen."""

from collections.abc import Iterator
from typing import Any

from judge.views.columns import span, table, text
from judge.views.style import styled
from judged.words import counted

_REASON_CHARACTERS = 160


def status_lines(status: dict[str, Any]) -> Iterator[str]:
    workers, wanted = status["workers"], status["workers_wanted"]
    busy = [worker for worker in workers if worker["submission_id"]]
    alive = counted(wanted, "worker") if len(workers) == wanted else f"{len(workers)} of {wanted} workers"
    yield f"Up {span(status['uptime_seconds'])} · {alive}, {len(busy)} busy · {status['sandbox']}\n"
    lanes = status["lanes"].items()
    rows = [(name, lane["depth"], lane["running"], span(lane["oldest_seconds"])) for name, lane in lanes]
    yield table(("Lane", "Queued", "Running", "Oldest"), rows) + "\n"
    jobs = [
        (w["pid"], w["submission_id"] or "idle", w["lane"], w["lane"] and span(w["busy_seconds"]))
        for w in workers
    ]
    yield table(("Worker", "Submission", "Lane", "For"), jobs) + "\n"
    yield (
        f"{status['accepted_per_minute']:g} accepted a minute · wait {span(status['mean_wait_seconds'])}"
        f" · judging {span(status['mean_judging_seconds'])}"
        f" · {counted(status['reclaimed_leases'], 'reclaimed lease')}"
        f" · {counted(status['dead_letter_count'], 'dead letter')}"
    )
    needs = f"This load needs {counted(status['cores_needed'], 'core')}"
    yield styled(f"{needs}, and has {wanted}.", "yellow") if status["cores_needed"] > wanted else f"{needs}."
    if not status["languages_prepared"]:
        yield "Languages are being prepared; until then, builds may be slower."
    if status["disk_full"]:
        yield styled(f"The disk is full ({status['disk_free_mib']} MiB free), so new work is refused.", "red")
    for rejudge in status["rejudges"]:
        yield f"Rejudge {rejudge['id']} is open: {_judged(rejudge)}"
    for reason, count in status["held"].items():
        yield styled(f"{counted(count, 'job')} held: {text(reason)}", "yellow")
    if status["held"]:
        yield "`judge contest accept-toolchains ID` lets them go on."
    yield from waiting_lines(status["packages"])
    if dead := status["dead_letters"]:
        yield "\n" + styled("Dead letters", "bold", "red") + " (`judge retry ID` queues one again)"
        letters = [
            (d["submission_id"], text(d["problem_id"]), text(d["reason"])[:_REASON_CHARACTERS]) for d in dead
        ]
        yield table(("Submission", "Problem", "Reason"), letters)


def waiting_lines(packages: list[dict[str, Any]]) -> Iterator[str]:
    for package in packages:
        yield f"{styled(text(package['slug'] or package['path']), 'yellow')}: {text(package['reason'])}"


def _judged(rejudge: dict[str, Any]) -> str:
    return f"{rejudge['total'] - rejudge['pending']} of {rejudge['total']} judged"


def rejudge_line(rejudge: dict[str, Any]) -> str:
    parts = [_judged(rejudge), f"{rejudge['changed']} changed"]
    parts += [
        f"{rejudge[field]} {words}"
        for field, words in (("errors", "IE"), ("kept", "set by hand"))
        if rejudge[field]
    ]
    return f"Rejudge {rejudge['id']} is {rejudge['state']}: {', '.join(parts)}"
