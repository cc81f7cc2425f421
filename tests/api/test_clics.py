"""The CLICS Contest API, over TCP and with passwords, as tools use it."""

import base64
import io
import json
import zipfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from judged.contest.clics.audit import audit
from judged.contest.clics.objects import PROPERTIES
from judged.contest.clics.scoreboard import scoreboard
from tests.daemon.contests.arena import write_scored_problem
from tests.served import RIGHT, WRONG
from tests.web.site import PASSWORD, Site, Visitor


@pytest.fixture(scope="module")
def site():
    with Site() as site:
        for name in "ulla", "vito", "gwen", "tool":
            site.password(name)
        site.password("judy", "jury")
        yield site


class Tool:
    """A client of one contest. It keeps the objects that the feed has told it of."""

    def __init__(self, cup, name=None, password=PASSWORD):
        self.visitor, self.path = Visitor(cup.arena.port), f"/api/contests/{cup.id}"
        secret = base64.b64encode(f"{name}:{password}".encode()).decode()
        self.headers = {"Authorization": name and f"Basic {secret}"}
        self.held, self.token = {kind: {} for kind in PROPERTIES}, None

    def call(self, tail="", body=None, **headers):
        return self.visitor.call("POST" if body else "GET", self.path + tail, body, self.headers | headers)

    def get(self, tail=""):
        answer = self.call(tail)
        assert answer.status == 200, answer.body
        return answer.json

    def take(self, line):
        event = json.loads(line)
        held, data = self.held[event["type"]], event["data"]
        if isinstance(data, list):
            self.held[event["type"]] = {one["id"]: one for one in data}
        elif data is None:
            held.pop(event["id"], None)
        else:
            held[event["id"]] = data
        self.token = event.get("token", self.token)
        return event

    def resume(self, most=None):
        query = f"&since_token={self.token}" if self.token else ""
        return [
            self.take(line) for line in self.call(f"/event-feed?stream=false{query}").body.splitlines()[:most]
        ]

    @contextmanager
    def following(self, cup, team="gwen"):
        """Gives a function that returns the events so far. Two messages to `team` mark where they end."""

        def drain():
            events = []
            for _ in range(2):  # the first may come in the middle of a batch
                mark = str(cup.do("POST", "/messages", {"text": "mark", "team": team})["id"])
                for line in filter(bytes.strip, lines):
                    events.append(self.take(line))
                    if mark in self.held["clarifications"]:
                        break
            return [event for event in events if (event["data"] or {}).get("text") != "mark"]

        with self.visitor.request("GET", f"{self.path}/event-feed", headers=self.headers) as lines:
            assert lines.headers["Content-Type"] == "application/x-ndjson"
            yield drain

    def check(self):
        """The feed has told it what the endpoints say."""
        for kind in PROPERTIES:
            found = self.get("" if kind == "contest" else f"/{kind}")
            assert self.held[kind] == (
                {one["id"]: one for one in found} if isinstance(found, list) else {None: found}
            ), kind


def staged(site, id, problems=None, **settings):
    cup = site.contest(id, ["ulla", "vito", "gwen"], problems, **settings)
    cup.do("PUT", "/staff/tool", {"role": "observer"})
    return cup


def as_zip(**files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(f"{name}.py", content)
    return [{"data": base64.b64encode(packed.getvalue()).decode()}]


def test_each_viewer_gets_only_what_the_freeze_and_their_role_allow(site):
    cup = staged(site, "roles", public_scoreboard=True)
    ulla, tool, anyone = Tool(cup, "ulla"), Tool(cup, "tool"), Tool(cup)
    site.at(-5)
    assert (ulla.get("/problems"), len(tool.get("/problems"))) == ([], 2)
    assert "roles-a" not in json.dumps([ulla.resume(), ulla.get("/scoreboard")])
    cup.do("PATCH", "/teams/gwen", {"hidden": True})
    plays = ("vito", "A", 5), ("gwen", "A", 6), ("vito", "B", 85), ("ulla", "B", 86)
    early, hidden, frozen, own = (
        str(cup.play(team, RIGHT, problem, at)["submission_id"]) for team, problem, at in plays
    )

    def ids(client, tail):
        return [one["id"] for one in client.get(tail)]

    assert ids(tool, "/judgements") == [early, hidden, frozen, own]
    assert (ids(ulla, "/submissions"), ids(ulla, "/judgements")) == ([early, frozen, own], [early, own])
    assert ids(anyone, "/judgements") == [early]
    assert ids(tool, "/submissions?team_id=vito&problem_id=roles-b") == [frozen]
    assert [ulla.call(f"/judgements/{id}").status for id in (early, hidden, frozen, "x")] == [
        200,
        404,
        404,
        404,
    ]
    assert [ulla.call(f"/submissions/{id}/files").status for id in (own, early, hidden)] == [200, 403, 404]
    assert zipfile.ZipFile(io.BytesIO(tool.call(f"/submissions/{early}/files").body)).testzip() is None
    assert [client.get("/scoreboard")["rows"][0]["score"]["num_solved"] for client in (tool, ulla)] == [2, 1]
    assert [client.get("/awards/first-to-solve-roles-b")["team_ids"] for client in (tool, ulla)] == [
        ["vito"],
        [],
    ]
    for client in ulla, anyone:
        seen = json.dumps([client.resume(), client.get("/scoreboard")])
        assert "vito" not in seen
        assert "gwen" not in seen
        client.check()
    assert tool.get()["main_scoreboard_group_id"] in tool.get("/teams/vito")["group_ids"]
    assert tool.get()["main_scoreboard_group_id"] not in tool.get("/teams/gwen")["group_ids"]


def test_passwords_and_errors(site):
    cup = staged(site, "locked", open_registration=True)
    asked = Tool(cup).call("/teams")
    assert (asked.status, asked.json["code"], asked.headers["WWW-Authenticate"][:5]) == (401, 401, "Basic")
    tool = Tool(cup, "tool")
    assert [one.call().status for one in (tool, Tool(cup, "tool", "wrong"), tool)] == [200, 401, 200]
    assert (tool.get("/access")["capabilities"], tool.get("/account")["type"]) == ([], "staff")
    assert tool.call("/clarifications", {"text": "?"}).status == 403
    assert cup.post("tool").status == 403
    assert cup.call("GET", "/leaderboard?jury=1", user="tool").status == 403
    for tail in "/event-feed?since_token=x", "/event-feed?since_token=99999999", "/scoreboard?group_id=x":
        assert tool.call(tail).json["code"] == 400
    assert tool.call("/nothing/1").json["code"] == 404
    site.password("leaver")
    cup.do("PUT", "/staff/leaver", {"role": "observer"})
    with Tool(cup, "leaver").following(cup) as drain:
        drain()
        site.password("leaver", chosen="another")
        cup.play("ulla")
        assert drain() == []
    assert Tool(cup, "leaver").call().status == 401


def test_a_team_submits_as_clics_or_as_domjudge_does(site):
    cup = staged(site, "send")
    ulla = Tool(cup, "ulla")
    given = {"problem_id": "send-a", "language_id": "python3", "files": as_zip(a=RIGHT)}
    sent = ulla.call("/submissions", given)
    assert (sent.status, sent.headers["Location"]) == (201, f"{ulla.path}/submissions/{sent.json['id']}")
    parts = ('"problem"', "send-b"), ('"language"', "python3"), ('"code[]"; filename="b.py"', RIGHT)
    form = "".join(
        f"--x\r\nContent-Disposition: form-data; name={name}\r\n\r\n{value}\r\n" for name, value in parts
    )
    posted = ulla.call("/submissions", f"{form}--x--", **{"Content-Type": "multipart/form-data; boundary=x"})
    for answer in sent, posted:
        assert site.verdict(int(answer.json["id"]))["verdict"] == "AC"
    for change, status in [
        ({"team_id": "vito"}, 403),
        ({"time": "2030-03-17T17:46:41Z"}, 400),
        ({"problem_id": "none"}, 404),
        ({"files": [{"data": "AAAA"}]}, 400),
        ({"files": as_zip(a=" " * (17 << 20))}, 413),
    ]:
        assert ulla.call("/submissions", given | change).json["code"] == status
    assert ulla.call("/submissions", given, Origin="http://elsewhere.example").status == 403
    assert Tool(cup, "judy").call("/submissions", given).status == 403
    assert len(ulla.get("/submissions")) == 2
    languages = ulla.get("/languages")  # that client takes the first with the extension, in any case
    firsts = [
        next(one["id"] for one in languages if x in map(str.lower, one["extensions"])) for x in ("c", "py")
    ]
    assert firsts == ["c", "python3"]


def test_a_private_answer_stays_private(site):
    cup = staged(site, "asks")
    ulla, vito, judy = (Tool(cup, name) for name in ("ulla", "vito", "judy"))
    question = ulla.call("/clarifications", {"text": "Is n even?", "problem_id": "asks-a"}).json
    private = judy.call(
        "/clarifications", {"text": "No", "reply_to_id": question["id"], "to_team_ids": ["ulla"]}
    ).json
    assert (private["to_team_ids"], vito.get("/clarifications")) == (["ulla"], [])
    judy.call("/clarifications", {"text": "Never", "reply_to_id": question["id"]})
    assert [(one["reply_to_id"], one["text"]) for one in vito.get("/clarifications")] == [
        (None, "> Is n even?\n\nNever")
    ]
    assert [one["reply_to_id"] for one in ulla.get("/clarifications")] == [
        None,
        question["id"],
        question["id"],
    ]
    assert ulla.call("/clarifications", {"text": "Psst", "to_team_ids": ["vito"]}).status == 403


@pytest.mark.parametrize("scoring", ["icpc", "best-subtasks"])
def test_feeds_stay_equal_to_the_endpoints_whether_open_or_resumed(site, scoring):
    problem = write_scored_problem(site.folder / f"packages/{scoring}")
    cup = staged(site, scoring, [problem], scoring=scoring, open_registration=True)
    live, resumed = [Tool(cup, "ulla"), Tool(cup, "tool")], [Tool(cup, "ulla"), Tool(cup, "tool")]

    def override(id, **ruling):
        site.ok("POST", f"/v1/submissions/{id}/override", ruling)

    with live[0].following(cup, "ulla") as ullas, live[1].following(cup) as tools:

        def news():
            told = [(event["type"], event["data"]) for event in ullas()]
            tools()
            for client in resumed:
                client.resume()
            for client, other in zip(live, resumed, strict=True):
                client.check()
                assert other.held == client.held
            return [kind if data else f"no {kind}" for kind, data in told if kind != "awards"]

        news()
        first = cup.play("vito", "print(6)", minute=1)["submission_id"]
        cup.play("vito", "print(501)", minute=2)
        assert news() == ["submissions", "judgements"] * 2
        override(first, ignore=True)
        assert news()[-2:] == ["no judgements", "no submissions"]
        cup.play(f"new-{scoring}", minute=3)
        assert news() == ["teams", "submissions", "judgements"]
        frozen = cup.play("vito", WRONG, minute=85)["submission_id"]
        assert "judgements" not in news()
        override(frozen, verdict="AC")
        assert news() == []
        site.at(101)
        cup.do("POST", "/thaw")
        assert "judgements" in news()
        cup.do("PATCH", "/teams/vito", {"disqualified": True})
        assert "no teams" in news()

    lines = Tool(cup, "tool").call("/event-feed?stream=false").body.splitlines()
    assert json.loads(lines[-1])["data"]["end_of_updates"]
    ranked = audit(lines)
    assert json.loads(b"".join(scoreboard(ranked.board, ranked.now_ms, ranked.state))) == live[1].get(
        "/scoreboard"
    )


def test_a_replay_can_be_resumed_after_any_line(site):
    cup = staged(site, "parts")
    for team in "ulla", "vito", "gwen":
        cup.play(team)
    whole = Tool(cup, "tool")
    lines = whole.resume()
    for count in range(1, len(lines) + 1):
        client = Tool(cup, "tool")
        client.resume(count)
        rest = client.resume()
        assert client.held == whole.held
    assert [event["type"] for event in rest] == ["state"]


def test_an_imported_observer_reads_the_feed_and_cannot_play(site):
    cup = site.contest("tools")
    logins = [{"username": "wall", "role": "observer", "password": PASSWORD}]
    for _ in range(2):
        cup.do("POST", "/teams", {"roster": {"teams": [], "logins": logins}})
    assert Tool(cup, "wall").resume()[0]["data"]["id"] == "tools"
    playing = {"teams": [{"id": "t"}], "logins": [{"username": "wall", "team_id": "t"}]}
    assert b"cannot be on a team" in cup.call("POST", "/teams", {"roster": playing}).body


def test_an_output_only_problem_has_its_language_before_anyone_submits(site):
    cup = staged(site, "answers", [Path(__file__).parents[2] / "problems/queens"], languages="python3")
    assert [one["id"] for one in Tool(cup, "ulla").get("/languages")] == ["python3", "output"]


def test_tokens_do_not_tell_when_a_frozen_submission_was_judged(site):
    cup = staged(site, "oracle")
    id, ulla = cup.play("vito", WRONG, minute=85)["submission_id"], Tool(cup, "ulla")
    ulla.resume()
    token = ulla.token
    site.ok("POST", f"/v1/submissions/{id}/override", {"verdict": "AC"})
    assert ([event["type"] for event in ulla.resume()], ulla.token) == (["state"], token)
    assert ulla.call(f"/event-feed?stream=false&since_token={int(token, 16) ^ 1:032x}").status == 400
    cup.do("POST", "/thaw?early=1")
    ulla.resume()
    for half in slice(16), slice(16, 32):  # nor does the gap between two tell how much lay between
        assert abs(int(ulla.token[half], 16) - int(token[half], 16)) > 1 << 20
    ulla.check()
