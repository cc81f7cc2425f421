"""A contest of 300 teams over loopback TCP: everyone logs in, reads a problem and watches the scoreboard."""

import asyncio
import multiprocessing
import re
import resource
import statistics
import time
from itertools import cycle, islice

import aiohttp
import psutil

from tests.daemon.contests.arena import zipped
from tests.served import RIGHT_IN_C, Served, wait_for, write_problem

TEAMS, PROBLEMS, VIEWERS, ROUNDS = 300, 12, 1000, 20
READERS, READING_SECONDS = 32, 5
PARAGRAPH = (
    "Given $1 \\le n \\le 10^5$ numbers $a_i$, print $\\sum_{i=1}^n a_i$, followed by a line break. " * 4
)
BOARD = "/contests/cup/scoreboard"


def stage(daemon):
    """Returns the logins, with their generated passwords."""
    listed = [{"id": f"p{number}", "label": chr(ord("A") + number)} for number in range(PROBLEMS)]
    settings = {"start_time": "now", "duration": "5h"}
    daemon.ok("POST", "/v1/contests", {"id": "cup", "settings": settings, "problems": listed})
    for problem in listed:
        folder = write_problem(daemon.folder / "packages" / problem["id"])
        (folder / "statement/problem.en.md").write_text(f"{PARAGRAPH}\n\n" * 6)
        daemon.ok("PUT", f"/v1/contests/cup/problems/{problem['id']}", zipped(folder))
    daemon.ok("POST", "/v1/contests/cup/open", {})
    wait_for(lambda: daemon.status()["languages_prepared"], 600)
    ids = [f"team{number:03}" for number in range(TEAMS)]
    logins = [{"username": f"of-{id}", "team_id": id} for id in ids]
    teams = {"teams": [{"id": id, "name": id} for id in ids], "logins": logins}
    return daemon.ok("POST", "/v1/contests/cup/teams", {"roster": teams})["logins"]


def play(daemon, pipe):
    """One team after another solves problem A, from the bottom of the board, so that every rank moves.

    It answers with the team, and when that sent its source, had the receipt and had the verdict.
    """
    for number in reversed(range(TEAMS)):
        pipe.recv()
        team, sent = f"team{number:03}", time.perf_counter()
        id = daemon.submit(RIGHT_IN_C, f"of-{team}", language="c", problem_id="A", contest_id="cup")
        accepted = time.perf_counter()
        assert daemon.verdict(id, f"of-{team}")["verdict"] == "AC"
        pipe.send((team, sent, accepted, time.perf_counter()))


async def solve(player, more=lambda done: len(done) < ROUNDS):
    """The pauses vary, so that some submissions meet a scoreboard on its way out."""
    done = []
    while more(done):
        player.send(None)
        done.append(await asyncio.to_thread(player.recv))
        await asyncio.sleep(0.1 + len(done) % 5 * 0.1)
    return done


def latency(rounds):
    receipts = [(accepted - sent) * 1000 for _, sent, accepted, _ in rounds]
    verdicts = [(judged - sent) * 1000 for _, sent, _, judged in rounds]
    return (
        f"receipt {statistics.median(receipts):.1f} ms (worst {max(receipts):.0f}), "
        f"verdict {statistics.median(verdicts):.0f} ms (worst {max(verdicts):.0f})"
    )


async def log_in(http, login):
    form = {"name": login["username"], "password": login["password"]}
    async with http.post("/login", data=form, allow_redirects=False) as response:
        assert response.status == 303
        return response.headers["Set-Cookie"].partition(";")[0]


async def read_pages(port, cookie, until):
    """A bare client, since it shares the machine. Returns how many pages it read, and their size."""
    request = f"GET /contests/cup/problems/A HTTP/1.1\r\nHost: judge\r\nCookie: {cookie}\r\n\r\n".encode()
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    pages = 0
    while not pages or time.perf_counter() < until:
        writer.write(request)
        head = await reader.readuntil(b"\r\n\r\n")
        assert head.startswith(b"HTTP/1.1 200")
        body = await reader.readexactly(int(re.search(rb"Content-Length: (\d+)", head)[1]))
        pages += 1
    writer.close()
    return pages, len(body)


async def watch(http, cookie, ready, seen):
    """Opens what a scoreboard page opens, and notes when each team's solve first shows."""

    async def drain(socket):
        async for _ in socket:
            pass

    headers = {"Cookie": cookie}
    async with (
        http.ws_connect("/contests/cup/live", headers=headers) as notices,
        http.ws_connect(f"{BOARD}/live", headers=headers) as board,
        asyncio.TaskGroup() as group,
    ):
        group.create_task(drain(notices))
        await board.receive()
        ready.append(cookie)
        async for message in board:
            rows = message.data.partition('"rows":')[2]
            for team, row in re.findall(r'"(team\d+)":"(.*?)(?<!\\)"', rows):
                if "solved" in row:
                    seen.setdefault(team, time.perf_counter())


async def measure(daemon, logins, player):
    url = re.search(r"listening url=(\S+)", daemon.log.read_text())[1]
    process = psutil.Process(daemon.process.pid)
    await solve(player, lambda done: not done)
    print(f"Submissions, idle: {latency(await solve(player))}")

    connector, jar = aiohttp.TCPConnector(limit=0), aiohttp.DummyCookieJar()
    async with aiohttp.ClientSession(url, connector=connector, cookie_jar=jar) as http:
        start, crowd = time.perf_counter(), asyncio.gather(*(log_in(http, login) for login in logins))
        meanwhile = asyncio.create_task(solve(player, lambda _: not crowd.done()))
        cookies = await crowd
        print(f"{TEAMS} logins at once: the last after {time.perf_counter() - start:.1f} s")
        print(f"Submissions meanwhile: {latency(await meanwhile)}")

        port = int(url.rpartition(":")[2])
        await read_pages(port, cookies[0], 0)
        start, cpu = time.perf_counter(), sum(process.cpu_times()[:2])
        read = await asyncio.gather(
            *(read_pages(port, c, start + READING_SECONDS) for c in cookies[:READERS])
        )
        pages, seconds = sum(pages for pages, _ in read), time.perf_counter() - start
        print(
            f"Problem page of {read[0][1] >> 10} KiB: {pages / seconds:,.0f} a second (target: 3,600), "
            f"{(sum(process.cpu_times()[:2]) - cpu) / pages * 1e6:.0f} µs of the daemon's CPU each"
        )

        ready, sights = [], [{} for _ in range(VIEWERS)]
        pairs = zip(islice(cycle(cookies), VIEWERS), sights, strict=True)
        watchers = asyncio.gather(*(watch(http, cookie, ready, seen) for cookie, seen in pairs))
        while len(ready) < VIEWERS:
            assert not watchers.done(), watchers.result()
            await asyncio.sleep(0.2)
        await asyncio.sleep(1)
        cpu = sum(process.cpu_times()[:2])
        rounds = await solve(player)
        await asyncio.to_thread(wait_for, lambda: all(rounds[-1][0] in seen for seen in sights))
        delays = [max(seen[team] for seen in sights) - judged for team, _, _, judged in rounds]
        print(
            f"A verdict on all of {VIEWERS:,} scoreboards: after {statistics.median(delays) * 1000:.0f} ms "
            f"(worst {max(delays) * 1000:.0f}; target: 1,000), "
            f"{(sum(process.cpu_times()[:2]) - cpu) / ROUNDS * 1000:.0f} ms of the daemon's CPU each"
        )
        print(f"Submissions meanwhile: {latency(rounds)}")
        watchers.cancel()
        await asyncio.gather(watchers, return_exceptions=True)


def main():
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    with Served(arguments=("--listen", "127.0.0.1:0")) as daemon:
        logins, (ours, theirs) = stage(daemon), multiprocessing.Pipe()
        # A process of its own, so that its times hold no wait for this one's thousand viewers.
        multiprocessing.get_context("fork").Process(target=play, args=(daemon, theirs), daemon=True).start()
        theirs.close()
        asyncio.run(measure(daemon, logins, ours))


if __name__ == "__main__":
    main()
