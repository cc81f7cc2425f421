"""A machine's credentials reach its own jobs and files, and nothing that it says harms the daemon."""

import asyncio
import random

import msgspec
import pytest

from judged.fleet import wire
from judged.fleet.channel import Channel
from judged.judging.results import Judgement
from judged.schema.fleet import Invitation
from judged.worker.messages import Hello, Installed, Judged
from tests.fleet.machines import Fleet, held, needs_nats, patched
from tests.served import wait_for

pytestmark = needs_nats
HELLO = Hello(size=0, pids=(), sandbox="Sandbox: full", installed=Installed({}))


@pytest.fixture(scope="module")
def daemon():
    # On a busy host the daemon itself may get less than a machine's usual share of the time.
    with Fleet(command=patched("import judged.fleet.transport as it; it._TIME_SHARE = 0.01")) as served:
        served.join("good")
        yield served


def as_machine(daemon, name, act):
    """Connects with a new invitation's credentials, and returns what `act(channel)` does."""

    async def run():
        opened, answered = asyncio.Event(), asyncio.Event()

        async def on_answer(message):
            answered.set()

        async def on_open(client):
            await client.subscribe(wire.to_machine(name), cb=on_answer)
            opened.set()

        channel = Channel(
            msgspec.json.decode(daemon.invite(name).file.read_bytes(), type=Invitation), on_open
        )
        keeper = asyncio.create_task(channel.keep())
        try:
            await asyncio.wait_for(opened.wait(), 60)
            while not answered.is_set():  # until the daemon listens to it
                await say(channel, name, wire.Alive())
                await asyncio.sleep(0.05)
            return await act(channel)
        finally:
            keeper.cancel()
            await asyncio.wait([keeper])

    return asyncio.run(run())


async def say(channel, name, *messages):
    for part in wire.parts("session", list(messages)):
        await channel.client.publish(wire.from_machine(name), part)
    await channel.client.flush()


def test_the_server_keeps_a_machine_to_its_own_subjects(daemon):
    async def act(channel):
        async def refused(attempt):
            channel.trouble = ""
            await attempt
            await channel.client.publish(
                wire.from_machine("nosy"), b"\0"
            )  # so that both are sent by the flush
            await asyncio.sleep(0.01)
            await channel.client.flush()
            return "permissions violation" in channel.trouble

        client = channel.client
        assert not await refused(client.subscribe("judge.to.nosy"))
        for subject in "judge.to.good", "judge.from.good", "judge.files.good", "judge.to.*", ">", "_INBOX.>":
            assert await refused(client.subscribe(subject)), subject
        for subject in (
            "judge.from.good",
            "judge.to.good",
            "judge.files.good",
            "$JS.API.INFO",
            "$SYS.REQ.SERVER.PING",
        ):
            assert await refused(client.publish(subject, b"x")), subject

    as_machine(daemon, "nosy", act)


def test_a_machine_cannot_end_anothers_job(daemon):
    id = daemon.submit(held(answer=-1))
    daemon.machine_of(id)
    forged = [Judged(id, token, Judgement(verdict="AC")) for token in range(3)]
    as_machine(daemon, "forger", lambda channel: say(channel, "forger", HELLO, *forged))
    wait_for(lambda: daemon.metric("results_fenced_total") == 3)
    assert daemon.let_go(id)["verdict"] == "WA"


def test_malformed_and_oversized_messages_harm_nothing(daemon):
    async def act(channel):
        chance, (whole,) = random.Random(1), wire.parts("session", [HELLO, wire.Alive()])
        flawed = [b"", b"\3", b"\2tail", b"\3" + b"\x91" * 100_000]
        for _ in range(200):
            at = chance.randrange(1, len(whole))
            flawed.append(whole[:at] + chance.randbytes(1) + whole[at + 1 :])
        for part in flawed:
            await channel.client.publish(wire.from_machine("noisy"), part)
        outside = msgspec.Raw(
            msgspec.msgpack.encode({"type": "Fetch", "number": 1, "pieces": [["../judge.db", 0, 9]]})
        )
        await say(channel, "noisy", HELLO, outside)
        await say(
            channel, "noisy", Judged(1, 1, Judgement(verdict="AC", message="x" * 2 * wire.MOST_BATCH_BYTES))
        )

    as_machine(daemon, "noisy", act)
    assert daemon.judge()["verdict"] == "AC"
    wait_for(lambda: "worker_malformed worker=noisy" in daemon.log.read_text())


def test_a_message_that_the_nats_client_cannot_parse_disturbs_no_other_machine(daemon):
    async def act(channel):
        for reply in b"\xff\xfe", b"a\vb":
            channel.client._transport.write(b"PUB judge.from.garbled %s 1\r\nx\r\n" % reply)
            await channel.client.flush()

    id = daemon.submit(held())
    daemon.machine_of(id)
    as_machine(daemon, "garbled", act)
    assert daemon.judged_once(id) and "worker_left worker=good" not in daemon.log.read_text()


def test_a_message_past_the_limit_is_not_put_together():
    assembly = wire.Assembly(1 << 20)
    with pytest.raises(ValueError, match="too large"):
        for part in wire.parts("session", [Judged(1, 1, Judgement(verdict="AC", message="x" * (2 << 20)))]):
            assert assembly.add(part) is None


@pytest.mark.parametrize(
    "fields",
    [
        {"exact_score": "1e999999999"},
        {"exact_score": "1/0"},
        {"exact_score": "9" * 400},
        {"score": float("nan")},
        {"runtime_ms": 1 << 63},
    ],
)
def test_a_result_with_a_number_that_cannot_be_computed_with_is_refused(fields):
    wire.check_judgement(Judgement(verdict="AC", exact_score="-100/9", score=-11.1))
    with pytest.raises(ValueError, match=r"a (score|number) is"):
        wire.check_judgement(Judgement(verdict="AC", **fields))


def test_a_flood_is_not_listened_to(daemon):
    async def act(channel):
        (part,) = wire.parts("session", [HELLO] * wire.MOST_IN_BATCH)
        while "it sent too much" not in daemon.log.read_text():
            for _ in range(20):
                await channel.client.publish(wire.from_machine("flood"), part)
            await channel.client.flush(60)
            await asyncio.sleep(0.05)

    as_machine(daemon, "flood", lambda channel: asyncio.wait_for(act(channel), 100))
    assert daemon.judge()["verdict"] == "AC"


def test_revoking_takes_effect_at_once_and_a_rejudge_finds_the_machines_work(daemon):
    earlier = daemon.judge()["submission_id"]
    daemon.cli("fleet", "drain", "good")
    bad = daemon.join("bad")
    judged, running = daemon.judge()["submission_id"], daemon.submit(held())
    daemon.machine_of(running)
    assert daemon.ok("POST", "/v1/fleet/bad/revoke")["state"] == "revoked"
    assert daemon.get(f"/v1/submissions/{running}")["status"] == "Queued"
    daemon.cli("fleet", "resume", "good")
    assert (daemon.let_go(running)["worker"], daemon.runs_and_attempts(running)) == ("good", (1, 0))
    assert bad.process.wait(60) == 2
    assert "Reused 0 of 3" in daemon.cli("rejudge", "start", "--worker", "bad").stdout
    assert daemon.sql("SELECT submission FROM rejudge_items") == [(judged,)] != [(earlier,)]
    bad.command = patched("import judged.fleet.uplink as it; it._REFUSED_SECONDS = 0")
    assert bad.start().process.wait(60) == 2 and "it needs a new invitation" in bad.log.read_text()
    wait_for(lambda: bad.view()["state"] == "revoked")
