"""Every command, endpoint and page, for a class and for ten times a big contest.

python -m tests.benchmarks.doors [--class-only] [--rounds N] [--only TEXT...]

A command's time is also given as a ratio to `python -c "import typer"`, which runs before each call. At the
large size, "read" and "write" are the longest that a cheap request of each kind had to wait meanwhile.
With --only, name also the calls that one depends on, such as `backup` for `restore`.
"""

import argparse
import asyncio
import sys
from contextlib import ExitStack, closing

import typer
from aiohttp.test_utils import make_mocked_request

from judge.main import _app
from judged.api.app import add_api
from judged.http.calls import new_app
from judged.web.app import add_pages
from tests.benchmarks.doors.stage import CLASS, LARGE, Stage
from tests.benchmarks.doors.table import COMMANDS, ELSEWHERE, ENDPOINTS, PAGES, SERVE
from tests.benchmarks.doors.timing import PROBES, Probe, measure

CLIENT_RATIO = 2
STALL_MS = 100
# Each tour starts from the same data, since it uses up the rejudge and the contest.
TOURS = COMMANDS, PAGES + ENDPOINTS


def command_names(command, name="judge"):
    if not hasattr(command, "commands"):
        return [name]
    return [
        found for word, part in command.commands.items() for found in command_names(part, f"{name} {word}")
    ]


async def untimed():
    """The commands and routes that the product has and the table lacks."""
    lines = [*ELSEWHERE, *(door.call for door in (SERVE, *COMMANDS))]
    commands = command_names(typer.main.get_command(_app([])))
    router = add_pages(add_api(new_app(None))).router
    requests = (make_mocked_request(*door.call.replace("{n}", "0").split()) for door in PAGES + ENDPOINTS)
    reached = {(await router.resolve(request)).route for request in requests}
    return [name for name in commands if not any(f"{line} ".startswith(f"{name} ") for line in lines)] + [
        f"{route.method} {route.resource.canonical}" for route in router.routes() if route not in reached
    ]


def timed(size, tours, rounds):
    """Yields each door with its timing, which is None if it is not timed at this size."""
    with Stage(size) as stage:
        stage.build()
        for doors in tours:
            stage.reset()
            started = measure(stage, SERVE, 1)
            if doors is tours[0]:
                yield SERVE, started
            stage.settle(30)
            with ExitStack() as stack:
                asked = PROBES if size is LARGE else ()
                probes = [stack.enter_context(closing(Probe(stage, *request))) for request in asked]
                for door in doors:
                    wanted = door.scales or size is CLASS
                    yield door, measure(stage, door, rounds, probes) if wanted else None


def name(door):
    return (door.call + (f" ({door.user})" if door.user else "")).format(n="N", url="URL", token="token")


def faults(door, timing):
    slow = not door.job and (timing.ratio or 0) > CLIENT_RATIO
    return ["SLOW"] * slow + ["STALLS"] * (max(timing.stalls, default=0) > STALL_MS)


def row(door, small, large=None):
    def cells(timing):
        ratio = f"{timing.ratio:.2f}x" if timing.ratio else ""
        return f"{timing.ms:9.1f} {ratio:>7}" + "".join(f"{stall:7.0f}" for stall in timing.stalls)

    timings = [timing for timing in (small, large) if timing]
    marks = dict.fromkeys(fault for timing in timings for fault in faults(door, timing))
    return " ".join([f"{name(door)[:58]:58}", *map(cells, timings), *marks]).rstrip()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--class-only", action="store_true", help="leave out the large size")
    parser.add_argument("--only", nargs="+", default=[""], metavar="TEXT", help="calls that contain any")
    parser.add_argument("--rounds", type=int, choices=range(1, 10), default=3, help="of each quick call")
    asked = parser.parse_args()
    if missing := asyncio.run(untimed()):
        sys.exit(f"Not timed, so add them to table.py: {', '.join(missing)}")

    tours = [[door for door in tour if any(text in door.call for text in asked.only)] for tour in TOURS]
    tours = [tour for tour in tours if tour]
    print(f"Class: {CLASS}\nLarge: {LARGE}")
    print(f"SLOW: a client command above {CLIENT_RATIO}x. STALLS: another request waited over {STALL_MS} ms.")
    print(f"{'':58} {'class ms':>9} {'ratio':>7} {'large ms':>9} {'ratio':>7}{'read':>7}{'write':>7}")
    if asked.class_only:
        for door, small in timed(CLASS, tours, asked.rounds):
            print(row(door, small), flush=True)
    else:
        first = list(timed(CLASS, tours, asked.rounds))
        for (door, small), (_, large) in zip(first, timed(LARGE, tours, asked.rounds), strict=True):
            print(row(door, small, large), flush=True)


if __name__ == "__main__":
    main()
