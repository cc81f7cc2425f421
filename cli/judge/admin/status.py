"""`judge status`: how the daemon is doing, on one screen."""

import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated

import typer

from judge.client import ConnectionLost, NoDaemon, connect, url
from judge.options import AsOption, JsonFlag, SocketOption, refuse_watched_json
from judge.terminal import on_terminal, print_json, span, styled, table, text
from judged.schema.problems import WaitingPackage
from judged.schema.rejudges import OpenRejudge, Rejudge
from judged.schema.status import Status, WorkerStatus
from judged.words import counted

_REASON_CHARACTERS = 160
_MOST_WORKERS = 32  # beyond which only the longest jobs are listed


def status(
    watch: Annotated[bool, typer.Option("--watch", help="Show it again every second.")] = False,
    socket: SocketOption = None,
    as_user: AsOption = None,
    json: JsonFlag = False,
) -> None:
    """Show the queue, the workers and the dead letters."""
    refuse_watched_json(watch, json)
    client = connect(socket, as_user)
    status = client.get(Status, url("status"))
    if json:
        return print_json(status)
    screen = "\n".join(status_lines(status))
    if not watch:
        return print(screen)
    with suppress(KeyboardInterrupt):
        while True:
            print("\x1b[H\x1b[J" + screen if on_terminal() else screen + "\n", flush=True)
            time.sleep(1)
            try:
                screen = "\n".join(status_lines(client.get(Status, url("status"))))
            except (NoDaemon, ConnectionLost):
                screen = "Waiting for the daemon to come back"
    return None


def status_lines(status: Status) -> Iterator[str]:
    workers, wanted = status.workers, status.workers_wanted
    busy = [worker for worker in workers if worker.submission_id]
    alive = counted(len(workers), "worker") + f" ({wanted} wanted)" * (len(workers) != wanted)
    sandbox = text(status.sandbox) or "no sandbox yet"
    yield f"Up {span(status.uptime_seconds)} · {alive}, {len(busy)} busy · {sandbox}\n"
    lanes = status.lanes.items()
    rows = [(name, lane.depth, lane.running, span(lane.oldest_seconds)) for name, lane in lanes]
    yield table(("Lane", "Queued", "Running", "Oldest"), rows) + "\n"
    shown = workers if len(workers) <= _MOST_WORKERS else sorted(busy, key=lambda w: -(w.busy_seconds or 0))
    jobs = [(_name(w), w.submission_id or "idle", w.lane, w.lane and span(w.busy_seconds)) for w in shown]
    if jobs:
        more = f"\nand {len(jobs) - _MOST_WORKERS} more that are busy" * (len(jobs) > _MOST_WORKERS)
        yield table(("Worker", "Submission", "Lane", "For"), jobs[:_MOST_WORKERS]) + more + "\n"
    if status.waiting:
        yield f"Jobs wait: {text(status.waiting)}."
    yield (
        f"{status.accepted_per_minute:g} accepted a minute · wait {span(status.mean_wait_seconds)}"
        f" · judging {span(status.mean_judging_seconds)}"
        f" · {counted(status.reclaimed_leases, 'reclaimed lease')}"
        f" · {counted(status.dead_letter_count, 'dead letter')}"
    )
    needs = f"This load needs {counted(status.cores_needed, 'core')}"
    yield (
        styled(f"{needs}, and has {len(workers)}.", "yellow")
        if status.cores_needed > len(workers)
        else f"{needs}."
    )
    if not status.languages_prepared:
        yield "Languages are being prepared; until then, builds may be slower."
    if status.disk_full:
        yield styled(f"The disk is full ({status.disk_free_mib} MiB free), so new work is refused.", "red")
    for alert in status.alerts:
        yield styled(f"Alert: {text(alert)}", "red")
    for rejudge in status.rejudges:
        yield f"Rejudge {rejudge.id} is open: {_judged(rejudge)}"
    for reason, count in status.held.items():
        yield styled(f"{counted(count, 'job')} held: {text(reason)}", "yellow")
    if any("toolchain" in reason for reason in status.held):
        yield "`judge contest accept-toolchains ID` lets them go on."
    yield from waiting_lines(status.packages)
    if dead := status.dead_letters:
        yield "\n" + styled("Dead letters", "bold", "red") + " (`judge retry ID` queues one again)"
        letters = [(d.submission_id, text(d.problem_id), text(d.reason)[:_REASON_CHARACTERS]) for d in dead]
        yield table(("Submission", "Problem", "Reason"), letters)


def _name(worker: WorkerStatus) -> str:
    return str(worker.pid) if worker.machine == "local" else f"{worker.machine}/{worker.pid}"


def waiting_lines(packages: list[WaitingPackage]) -> Iterator[str]:
    for package in packages:
        yield f"{styled(text(package.slug or package.path), 'yellow')}: {text(package.reason)}"


def _judged(rejudge: Rejudge | OpenRejudge) -> str:
    return f"{rejudge.total - rejudge.pending} of {rejudge.total} judged"


def rejudge_line(rejudge: Rejudge) -> str:
    parts = [_judged(rejudge), f"{rejudge.changed} changed"]
    counts = {"IE": rejudge.errors, "set by hand": rejudge.kept}
    parts += [f"{count} {words}" for words, count in counts.items() if count]
    return f"Rejudge {rejudge.id} is {rejudge.state}: {', '.join(parts)}"
