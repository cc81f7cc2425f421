import asyncio
import base64
import json
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import aiohttp
import apsw
import pytest

from judged.http.calls import as_refusal
from judged.log import SPARING_LINES
from judged.source import Source
from judged.store import submissions
from judged.store.database import connect
from judged.store.submissions import Arrival, Work
from tests.daemon.contests.arena import Arena
from tests.served import RIGHT, RIGHT_IN_C, WRONG, shared_daemon, slow

daemon = shared_daemon()


def test_a_source_goes_in_and_a_verdict_comes_out(daemon):
    answer = daemon.post(RIGHT_IN_C, language="C")
    assert (answer.status, answer.json["status"]) == (202, "Queued")
    done = daemon.verdict(answer.json["submission_id"])
    assert (done["verdict"], done["status"], done["language"], done["cases_passed"]) == ("AC", "Done", "c", 3)
    assert daemon.get(f"/v1/submissions/{done['submission_id']}") == done
    query = "SELECT run, version, toolchain FROM judgements WHERE submission = ?"
    assert daemon.sql(query, done["submission_id"]) == [(1, 1, done["toolchain"])] and done["toolchain"]


def test_files_keep_their_bytes_and_tell_their_language(daemon):
    files = {"main.py": b"# coding: latin-1\n# caf\xe9\nimport part\n", "part.py": RIGHT.encode()}
    files = {name: base64.b64encode(content).decode() for name, content in files.items()}
    done = daemon.judge(None, language=None, files=files)
    assert (done["verdict"], done["language"]) == ("AC", "python3")
    assert daemon.get(f"/v1/submissions/{done['submission_id']}/source")["files"] == files


def test_a_run_takes_the_samples_or_own_input(daemon):
    assert [case["name"] for case in daemon.judge(mode="run", user="runner")["cases"]] == ["sample/1"]
    assert daemon.judge(mode="run", input="20 22", user="runner")["cases"][0]["detail"]["output"] == "42\n"


def test_the_same_key_is_the_same_submission_even_at_the_same_moment(daemon):
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda _: daemon.post(user="twice", key="k"), range(8)))
    [id] = {answer.json["submission_id"] for answer in answers}
    assert len(daemon.get("/v1/submissions", "twice")["submissions"]) == 1
    assert daemon.post(WRONG, "twice", key="k").status == 409
    assert daemon.post(user="another", key="k").json["submission_id"] != id


def test_a_waiting_client_sees_its_place_then_each_case_then_the_verdict(daemon):
    daemon.worker_of(daemon.submit(slow(1), "blocker"))
    daemon.submit(user="ahead")
    id = daemon.submit(slow(0.3), "waiter")
    events = list(daemon.events(id, "waiter"))
    assert (events[0][1]["status"], events[0][1]["queue_position"]) == ("Queued", 2)
    assert (
        "status",
        {"submission_id": id, "status": "Running", "queue_position": None, "cases_total": 3},
    ) in events
    assert [name for name, _ in events[-4:]] == ["case_result"] * 3 + ["verdict"]
    assert list(daemon.events(id, "waiter"))[1:] == events[-4:], "joining late replays what was missed"


def test_the_stream_is_a_websocket_on_upgrade(daemon):
    async def listen(id):
        async with (
            aiohttp.ClientSession(connector=aiohttp.UnixConnector(str(daemon.socket))) as session,
            session.ws_connect(f"http://judge/v1/submissions/{id}/stream") as socket,
        ):
            return [json.loads(message.data) async for message in socket]

    events = asyncio.run(listen(daemon.submit(WRONG)))
    assert [event["event"] for event in events[-2:]] == ["case_result", "verdict"]
    assert events[-1]["data"]["verdict"] == "WA"


def test_a_client_that_never_reads_or_vanishes_holds_nothing_up(daemon):
    id = daemon.submit(slow(0.3))
    with daemon.request("GET", f"/v1/submissions/{id}/stream"):
        with daemon.request("GET", f"/v1/submissions/{id}/stream") as vanishing:
            vanishing.close()
        assert daemon.judge()["verdict"] == daemon.verdict(id)["verdict"] == "AC"


def test_history_is_ones_own_newest_first_and_in_pages(daemon):
    ids = [daemon.submit(WRONG, "pager") for _ in range(5)]
    seen, cursor = [], ""
    while cursor is not None:
        page = daemon.get(f"/v1/submissions?problem_id=sum&limit=2&cursor={cursor}", "pager")
        seen += [submission["submission_id"] for submission in page["submissions"]]
        cursor = page["next_cursor"]
    assert seen == ids[::-1]
    assert daemon.get("/v1/submissions?problem_id=other", "pager")["submissions"] == []
    assert len(daemon.get("/v1/submissions?user=pager")["submissions"]) == 5
    assert daemon.call("GET", "/v1/submissions?user=pager", user="nosy").status == 403


def test_a_history_filter_is_read_as_typed_or_refused(daemon):
    daemon.judge(WRONG, "filterer")
    id = daemon.judge(RIGHT_IN_C, "filterer", language="c")["submission_id"]
    for option in ("--verdict", "ac"), ("--language", "C"):
        found = json.loads(daemon.cli("history", "--as", "filterer", *option, "--json").stdout)
        assert [submission["submission_id"] for submission in found["submissions"]] == [id]
    assert daemon.get("/v1/submissions?all=1&verdict=ac&limit=1")["submissions"][0]["submission_id"] == id
    for query in "verdict=right", "language=klingon":
        assert daemon.call("GET", f"/v1/submissions?{query}").status == 400


def test_a_flood_of_refusals_neither_fills_the_log_nor_hides_anothers(daemon):
    for user in ["flooder"] * 4 * SPARING_LINES + ["unlucky"]:
        assert daemon.post(user=user, problem_id="missing").status == 404
    log = daemon.log.read_text()
    assert SPARING_LINES <= log.count("refused user=flooder") <= 2 * SPARING_LINES  # a minute may have ended
    assert "not logged this minute" in log and "refused user=unlucky" in log


def test_a_wrong_method_is_told_the_right_ones(daemon):
    answer = daemon.call("PUT", "/v1/submissions")
    assert (answer.status, answer.json["message"]) == (405, "this path takes GET or POST, not PUT")


@pytest.mark.parametrize("tail", ["", "/stream", "/source"])
def test_anothers_submission_looks_like_none_at_all(daemon, tail):
    id = daemon.submit(WRONG, "owner")
    answer = daemon.call("GET", f"/v1/submissions/{id}{tail}", user="nosy")
    assert (answer.status, answer.json) == (
        404,
        {"error": "not_found", "message": f"there is no submission {id}"},
    )


@pytest.mark.parametrize(
    ("fields", "status", "words"),
    [
        ({"source": " \n"}, 400, "empty"),
        ({"source": None}, 400, "`source` or `files`"),
        ({"source": None, "files": {}}, 400, "empty"),
        ({"source": None, "files": {"a.py": "not base64!"}}, 400, "base64"),
        ({"source": "\ud800"}, 400, "bad request body"),
        ({"language": "klingon"}, 400, "klingon"),
        ({"language": None}, 400, "language"),
        ({"problem_id": "missing"}, 404, "no problem missing"),
        ({"problem_id": "../sum"}, 404, "no problem"),
        ({"problem_id": 7}, 400, "problem_id"),
        ({"contest_id": "missing"}, 404, "no contest"),
        ({"mode": "fast"}, 400, "mode"),
        ({"input": "1 2"}, 400, "input"),
        ({"sorce": ""}, 400, "sorce"),
        ({"jury": True}, 403, "jury"),
        ({"source": "#" * (128 * 1024 + 1)}, 413, "128 KiB"),
        ({"mode": "run", "input": "1" * (1024 * 1024 + 1)}, 413, "1024 KiB"),
    ],
)
def test_a_bad_submission_is_refused_with_the_reason(daemon, fields, status, words):
    answer = daemon.post(**{"user": "careless"} | fields)
    assert answer.status == status and words in answer.json["message"]
    assert daemon.get("/v1/submissions", "careless")["submissions"] == []


@pytest.mark.parametrize(
    ("method", "path", "body", "headers", "status"),
    [
        ("POST", "/v1/submissions", b"{", {}, 400),
        ("POST", "/v1/submissions", b'{"problem_id": "\xff"}', {}, 400),
        ("POST", "/v1/submissions", b"", {"Content-Length": str(1 << 30)}, 413),
        ("POST", "/v1/submissions", b"this is not compressed", {"Content-Encoding": "gzip"}, 400),
        ("GET", "/v1/submissions/abc", None, {}, 400),
        ("GET", "/v1/submissions/" + "9" * 30, None, {}, 400),
        ("GET", "/v1/submissions?cursor=-1", None, {}, 400),
        ("GET", "/v1/submissions?limit=0", None, {}, 400),
        ("GET", "/v1/me", None, {"X-Judge-User": b"\xff"}, 400),
        ("POST", "/v1/rejudges", {"ids": [1 << 70]}, {}, 400),
        ("GET", "/v1/nothing", None, {}, 404),
        ("DELETE", "/v1/submissions", None, {}, 405),
    ],
)
def test_a_bad_request_gets_a_json_error(daemon, method, path, body, headers, status):
    answer = daemon.call(method, path, body, headers=headers)
    assert (answer.status, set(answer.json)) == (status, {"error", "message"})


def test_a_websocket_key_that_is_not_text_is_refused(daemon):
    upgrade = {"Upgrade": "websocket", "Connection": "upgrade", "Sec-WebSocket-Version": "13"}
    path = f"/v1/submissions/{daemon.submit()}/stream"
    assert daemon.call("GET", path, headers=upgrade | {"Sec-WebSocket-Key": b"\xff"}).status == 400


def test_a_submission_whose_version_was_pruned_meanwhile_is_told_to_come_again(tmp_path):
    entry = Arrival(account=1, problem="sum", version=1, language="c", owner="ada", created_ms=0)
    with closing(connect(tmp_path / "judge.db")) as db, pytest.raises(apsw.Error) as caught:
        submissions.add(db, entry, Work(Source({})))
    assert (as_refusal(caught.value).status, as_refusal(caught.value).headers) == (503, {"Retry-After": "1"})


def test_the_data_folder_is_private_and_the_log_is_a_line_per_event(daemon):
    assert stat.S_IMODE(daemon.data.stat().st_mode) == 0o700
    daemon.post(problem_id="x\nforged line")
    assert all(line[:4].isdigit() for line in daemon.log.read_text().splitlines())


def test_the_jury_lists_a_teams_submissions():
    with Arena() as arena:
        cup = arena.contest("cup", teams=("ann+bob", "cy"))
        ids = [cup.post(user).json["submission_id"] for user in ("ann", "bob", "cy")]
        found = json.loads(arena.cli("history", "--contest", "cup", "--team", "ann", "--json").stdout)
        assert [submission["submission_id"] for submission in found["submissions"]] == [ids[1], ids[0]]
        assert arena.call("GET", "/v1/submissions?contest_id=cup&team=ann", user="cy").status == 403
        assert arena.call("GET", "/v1/submissions?team=ann").status == 400
