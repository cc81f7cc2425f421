"""Every route, called by every kind of caller, before, during and after a contest."""

import re
from pathlib import Path

import pytest

from judged.api.app import add_api
from judged.http.calls import new_app
from judged.web.app import add_pages
from tests.served import RIGHT, wait_for, write_problem
from tests.web.site import PASSWORD, Site, Visitor

CALLERS = ("anonymous", "owner", "rival", "outsider", "jury", "admin")
MINUTES = {"before": -5, "during": 10, "after": 150}
C = "/contests/{id}"

# A row holds the status for each of CALLERS, or one such row for each of MINUTES. The owner made the
# submission, the rival plays in the same contest, and the outsider does not. A page's 303 leads to the login.
PUBLIC = "200 200 200 200 200 200"
USERS = "401 200 200 200 200 200"
JURY = "401 403 403 403 200 200"
ADMIN = "401 403 403 403 403 200"
OWNER = "401 200 404 404 200 200"
PLAYERS = "401 200 200 403 200 200"
PROBLEM = ("401 404 404 404 200 200", "401 200 200 404 200 200", "401 200 200 404 200 200")
# What would change the stage is sent so that it fails, but only once it is past the check of the role.
JURY_400, JURY_404, JURY_409 = (JURY.replace("200", status) for status in ("400", "404", "409"))
ADMIN_400, ADMIN_404 = ADMIN.replace("200", "400"), ADMIN.replace("200", "404")
NO_FLEET = ADMIN.replace("200", "409")


def page(rows):
    return rows.replace("401", "303") if isinstance(rows, str) else tuple(map(page, rows))


def while_running(during, else_):
    return else_, during, else_


SUBMISSION = {"problem_id": "A", "contest_id": "cup", "language": "python3", "source": RIGHT}
SUBMIT_FORM = {"problem": "A", "contest": "cup", "language": "python3", "source": RIGHT}
TABLE = {
    "POST /v1/tokens": ("201 201 201 201 201 201", {"name": "spare", "password": PASSWORD}),
    "DELETE /v1/tokens/current": USERS,
    "GET /v1/me": USERS,
    "POST /v1/me/password": (USERS.replace("200", "400"), {"old": PASSWORD, "new": "short"}),
    f"DELETE /v1{C}/devices/{{name}}": JURY_409,
    f"POST {C}/devices/{{name}}": JURY_409,
    "GET /password": page(USERS),
    "POST /password": (USERS.replace("200", "400"), {"old": PASSWORD, "new": "short"}),
    **{f"GET /login/{way}": "404 404 404 404 404 404" for way in ("oidc", "oidc/back", "proxy")},
    "GET /v1/users": ADMIN,
    "POST /v1/users": (ADMIN_400, {}),
    "POST /v1/passwords/saved": (ADMIN, {"users": []}),
    "PATCH /v1/users/{name}": (ADMIN_404, {}),
    "DELETE /v1/users/{name}": ADMIN_404,
    "POST /v1/users/{name}/password": (JURY_400, {"password": ""}),
    "GET /v1/status": ADMIN,
    "GET /v1/backup": ADMIN,
    "GET /v1/fleet": NO_FLEET,
    "GET /v1/fleet/permissions": NO_FLEET,
    "POST /v1/fleet": (NO_FLEET, {"name": "lab"}),
    **{f"POST /v1/fleet/{{name}}/{action}": NO_FLEET for action in ("drain", "resume", "accept", "revoke")},
    "GET /metrics": ADMIN,
    "GET /v1/languages": USERS,
    "GET /v1/images": ADMIN,
    "PUT /v1/images/{name}": ADMIN_400,
    "DELETE /v1/images/{name}": ADMIN_404,
    "GET /languages": page(USERS),
    "POST /v1/languages/{language}/try": ADMIN_400,
    "POST /v1/submissions": (while_running("401 202 202 403 202 202", "401 403 403 403 202 202"), SUBMISSION),
    "GET /v1/submissions": USERS,
    "GET /v1/submissions?all=1": JURY,
    "GET /v1/submissions?user=owner": JURY,
    "GET /v1/submissions?contest_id=cup&team=owner": JURY,
    "GET /v1/submissions/{id}": OWNER,
    "GET /v1/submissions/{id}/source": OWNER,
    "GET /v1/submissions/{id}/stream": OWNER,
    "POST /v1/submissions/{id}/retry": JURY_409,
    "POST /v1/submissions/{id}/override": (JURY_400, {}),
    "POST /v1/dead-letters/retry": ADMIN,
    "GET /v1/problems": USERS,
    "GET /v1/problems/{slug}": PROBLEM,
    "GET /v1/problems/{slug}/files/{name}": PROBLEM,
    "GET /v1/problems/{slug}/versions": JURY,
    "POST /v1/problems/{slug}/publish": ADMIN_404,
    "PUT /v1/problems/{slug}": ADMIN_400,
    "DELETE /v1/problems/{slug}": ADMIN.replace("200", "409"),
    "POST /v1/rejudges": (JURY_400, {"contests": ["cup"], "verdicts": ["none"]}),
    "GET /v1/rejudges": JURY,
    "GET /v1/rejudges/{id}": JURY,
    "GET /v1/rejudges/{id}/changes": JURY,
    "POST /v1/rejudges/{id}/apply": JURY_409,
    "POST /v1/rejudges/{id}/cancel": JURY_409,
    "POST /v1/rejudges/{id}/rollback": JURY_409,
    "GET /v1/contests": USERS,
    "POST /v1/contests": (ADMIN_400, {"id": "", "settings": {}, "problems": []}),
    f"GET /v1{C}": USERS,
    f"GET /v1{C}/leaderboard": PLAYERS.replace("401", "404"),
    f"GET /v1{C}/leaderboard?jury=1": JURY.replace("401", "404"),
    f"GET /v1{C}/scoreboard": PLAYERS.replace("401", "404"),
    f"GET /v1{C}/scoreboard?jury=1": JURY.replace("401", "404"),
    "GET /v1/contests/{public}/leaderboard": PUBLIC,
    "GET /v1/contests/{public}/scoreboard?jury=1": JURY.replace("401", "403"),
    f"GET /v1{C}/stream": PLAYERS,
    f"GET /v1{C}/stream?jury=1": JURY,
    f"GET /v1{C}/messages": PLAYERS,
    f"POST /v1{C}/messages/unread": USERS,
    f"POST /v1{C}/questions": (while_running("401 201 201 403 403 403", "401" + " 403" * 5), {"text": "?"}),
    f"POST /v1{C}/messages": (JURY.replace("200", "201"), {"text": "!"}),
    f"GET /v1{C}/teams": JURY,
    f"GET /v1{C}/staff": JURY,
    f"PUT /v1{C}/staff/{{name}}": (ADMIN_404, {"role": "jury"}),
    f"DELETE /v1{C}/staff/{{name}}": ADMIN_404,
    f"GET /v1{C}/sources": JURY,
    f"GET /v1{C}/log": JURY,
    f"GET /v1{C}/export": JURY,
    f"PUT /v1{C}/problems/{{slug}}": JURY_400,
    f"POST /v1{C}/problems": (ADMIN_400, {"id": "secret"}),
    "DELETE /v1/contests/{missing}/problems/{slug}": ADMIN_404,
    f"PATCH /v1{C}": (JURY_400, {}),
    f"POST /v1{C}/open": (ADMIN.replace("200", "409"), {}),
    f"POST /v1{C}/teams": (ADMIN, {"roster": {"teams": [], "logins": []}, "dry_run": True}),
    f"PATCH /v1{C}/teams/{{team}}": (JURY_400, {}),
    "DELETE /v1/contests/{missing}/teams/{team}": ADMIN_404,
    f"POST /v1{C}/accept-toolchains": JURY,
    "POST /v1/contests/{missing}/thaw": JURY_404,
    "POST /v1/contests/{missing}/release": JURY_404,
    "DELETE /v1/contests/{missing}": ADMIN_404,
    "GET /v1/courses": USERS,
    "GET /v1/courses/{id}": JURY,
    "GET /v1/courses/{id}/grades": JURY,
    "PUT /v1/courses/{id}": (ADMIN, {"students": {"roster": {"teams": [], "logins": []}, "dry_run": True}}),
    "POST /v1/courses/{id}/drop": (ADMIN_400, {"students": ["nobody"]}),
    "PUT /v1/courses/{id}/staff/{name}": ADMIN_404,
    "DELETE /v1/courses/{id}/staff/{name}": ADMIN_404,
    "DELETE /v1/courses/{missing}": ADMIN_404,
    f"GET /v1{C}/grade": "401 200 200 404 404 404",
    f"POST /v1{C}/start": USERS.replace("200", "409"),
    f"POST /v1{C}/extensions": (JURY_400, {"students": []}),
    f"PUT /v1{C}/marks/{{team}}": (JURY_400, {"mark": "x"}),
    "GET /courses/{id}": page(JURY),
    "GET /courses/{id}/grades.xlsx": page(JURY),
    "POST /extensions": (JURY_400, {"assignment": "cup"}),
    "POST /marks": (JURY_400, {"assignment": "cup"}),
    f"POST {C}/start": USERS.replace("200", "409"),
    "GET /api": PUBLIC,
    "GET /api/": PUBLIC,
    "GET /api/contests": PUBLIC,
    **{
        f"GET /api{C}{tail}": PLAYERS
        for tail in ("", "/state", "/access", "/account", "/scoreboard", "/{kind}")
    },
    f"GET /api{C}/event-feed?stream=false": PLAYERS,
    f"GET /api{C}/{{kind}}/{{name}}": PLAYERS,
    f"GET /api{C}/submissions/{{name}}/files": ("401 404 404 403 200 200", *["401 200 403 403 200 200"] * 2),
    f"POST /api{C}/submissions": ("401 400 400 403 403 403", {"problem_id": "A", "language_id": "c"}),
    f"POST /api{C}/clarifications": ("401 400 400 403 400 400", {"text": ""}),
    "GET /team/submission/{id}": PUBLIC.replace("200", "303"),
    "* /api/{rest}": "405 405 405 405 405 405",
    "GET /login": PUBLIC,
    "POST /login": ("303 303 303 303 303 303", {"name": "spare", "password": PASSWORD}),
    "POST /logout": USERS.replace("200", "303"),
    "GET /static/{name}": PUBLIC,
    "GET /{unknown}": "404 404 404 404 404 404",
    "GET /": page(USERS),
    "GET /problems/{slug}": page(PROBLEM),
    "GET /problems/{slug}/files/{name}": page(PROBLEM),
    "GET /problems/{slug}/statement/{name}": page(PROBLEM),
    f"GET {C}": page(USERS),
    f"GET {C}/live": USERS.replace("401", "404"),
    "GET /contests/{public}/live": PUBLIC,
    "GET /live": page(USERS),
    f"GET {C}/problems/{{name}}": page(PROBLEM),
    f"GET {C}/clarifications": page(PLAYERS),
    f"GET {C}/languages": page(USERS),
    f"GET {C}/similar": page(JURY),
    f"POST {C}/similar": JURY.replace("200", "303"),
    f"GET {C}/similar/report": page(JURY),
    f"POST {C}/questions": (while_running("401 200 200 403 403 403", "401" + " 403" * 5), {"text": "?"}),
    f"POST {C}/messages": (JURY, {"text": "!"}),
    f"GET {C}/scoreboard": page(PLAYERS),
    f"GET {C}/scoreboard?jury=1": page(JURY),
    f"GET {C}/scoreboard/live": page(PLAYERS),
    f"GET {C}/scoreboard/live?jury=1": page(JURY),
    "GET /contests/{public}/scoreboard": PUBLIC,
    "GET /contests/{public}/scoreboard/live": PUBLIC,
    "GET /contests/{public}/scoreboard?jury=1": JURY.replace("401", "403"),
    "GET /contests/{public}/scoreboard/live?jury=1": JURY.replace("401", "403"),
    "POST /submissions": (while_running("401 303 303 403 303 303", "401 403 403 403 303 303"), SUBMIT_FORM),
    "GET /submissions": page(USERS),
    "GET /submissions?all=1": page(JURY),
    "GET /submissions/{id}": page(OWNER),
    "GET /submissions/{id}/live": page(OWNER),
    "GET /submissions/{id}/files/{name}": page(OWNER),
    "GET /submissions/{id}/tests/{number}/{part}": page("401 403 404 404 200 200"),
    "POST /submissions/{id}/override": JURY_400,
    "POST /submissions/{id}/retry": JURY_409,
    "POST /rejudges": (JURY_400, {"contests": "cup", "verdicts": "none"}),
    "GET /rejudges/{id}": page(JURY),
    "POST /rejudges/{id}/{action}": JURY_409,
    "POST /users/{name}/password": JURY,
    f"GET {C}/jury": page(JURY),
    f"GET {C}/teams": page(JURY),
    f"GET {C}/reveal": page(JURY),
    f"GET {C}/balloons": page(JURY),
    f"POST {C}/balloons": JURY_404,
    f"GET {C}/print": page(USERS),
    f"POST {C}/print": (USERS.replace("200", "404"), {"text": "x"}),
    f"POST /v1{C}/print": (USERS.replace("200", "404"), {"text": "x"}),
    f"POST {C}/problems/{{name}}/package": JURY_400,
    f"POST {C}/extend": (JURY_400, {"extend": "soon"}),
    f"POST {C}/thaw": (JURY, {"undo": "1"}),
    f"POST {C}/teams/{{team}}": JURY_400,
    "GET /jury/queue": page(JURY),
    "GET /jury/submissions": page(JURY),
}
# What stands for each placeholder, by what comes before it.
FILLED = {
    "/images/{name}": "/images/none-such",
    "/fleet/{name}": "/fleet/lab",
    "contests/{id}": "contests/cup",
    "courses/{id}": "courses/cs1",
    "courses/{missing}": "courses/missing",
    "{kind}/{name}": "judgement-types/AC",
    "{kind}": "teams",
    "submissions/{name}": "submissions/1",
    "{rest}": "nothing",
    "submission/{id}": "submission/1",
    "contests/{public}": "contests/open",
    "contests/{missing}": "contests/missing",
    "submissions/{id}/files/{name}": "submissions/1/files/main.py",
    "submissions/{id}": "submissions/1",
    "rejudges/{id}": "rejudges/1",
    "files/{name}": "files/samples/1.in",
    "statement/{name}": "statement/figure.svg",
    "problems/{name}": "problems/A",
    "users/{name}/password": "users/bench/password",
    "devices/{name}": "devices/owner",
    "staff/{name}": "staff/nobody",
    "users/{name}": "users/nobody",
    "static/{name}": "static/base.css",
    "{slug}": "secret",
    "{number}/{part}": "1/input",
    "{action}": "apply",
    "{team}": "owner",
    "{language}": "none",
    "{unknown}": "nowhere",
}
LEAVING = ("DELETE /v1/tokens/current", "POST /logout")


def address(row):
    path = row.split()[1]
    for placeholder, value in FILLED.items():
        path = path.replace(placeholder, value)
    return path


def test_no_route_is_missing_from_the_table():
    served = {
        f"{route.method} {route.resource.canonical}"
        for route in add_pages(add_api(new_app(None))).router.routes()
    }
    listed = {row.partition("?")[0].replace("{public}", "{id}").replace("{missing}", "{id}") for row in TABLE}
    assert listed == served


def test_the_manual_lists_every_endpoint_with_the_least_role_that_the_table_admits():
    manual = (Path(__file__).parents[2] / "docs/reference/api.md").read_text()
    listed = {
        (call, role.replace("anyone", "contestant"))
        for calls, role in re.findall(r"^\| (`[A-Z]+ /.*?) \| (\w+) \|", manual, re.M)
        for call in re.findall("`(.*?)`", calls)
    }
    admitted = set()
    for row, entry in TABLE.items():
        if re.fullmatch(r"\w+ /(v1/[^?]*|metrics)", row) and "{public}" not in row:
            statuses = entry[0] if isinstance(entry[-1], dict) else entry
            _, owner, _, _, jury, _ = (statuses if isinstance(statuses, str) else statuses[1]).split()
            role = "contestant" if owner != "403" else "jury" if jury != "403" else "admin"
            admitted.add((row.replace("{missing}", "{id}"), role))
    assert listed == admitted


@pytest.fixture(scope="module")
def stage():
    with Site() as site:
        problem = write_problem(site.folder / "packages/secret")
        (problem / "statement/problem.en.md").write_text("![](figure.svg)")
        (problem / "statement/figure.svg").write_text("<svg/>")
        cup = site.contest("cup", ["owner", "rival", "bench"], [problem])
        site.contest("open", public_scoreboard=True)
        assert cup.play("owner")["submission_id"] == 1
        site.ok("POST", "/v1/rejudges", {"contests": ["cup"]})
        site.ok("POST", "/v1/rejudges/1/cancel")
        site.password("spare")
        site.ok("PUT", "/v1/courses/cs1", {"students": {"roster": {"teams": [], "logins": []}}})
        visitors = {
            name: site.visitor(name, name if name in CALLERS[4:] else "contestant") for name in CALLERS[1:]
        }
        yield site, {"anonymous": site.visitor()} | visitors


def status(site, caller, visitor, row, body):
    method, path = row.split()[0].replace("*", "PUT"), address(row)
    if row in LEAVING and caller != "anonymous":  # with a login of its own, since that ends
        visitor = Visitor(site.port)
        visitor.log_in(caller, PASSWORD)
        visitor.token = visitor.cookie.partition("=")[2]
    if method == "POST" and not path.startswith(("/v1/", "/api/")):
        return visitor.post(path, **(body or {})).status
    with visitor.request(method, path, body) as response:
        if response.headers.get_content_type() != "text/event-stream":
            response.read()
        return response.status


@pytest.mark.parametrize("phase", MINUTES)
def test_each_caller_gets_what_the_table_says(stage, phase):
    site, visitors = stage
    site.at(MINUTES[phase])
    expected, found = {}, {}
    for row, entry in TABLE.items():
        statuses, body = entry if isinstance(entry[-1], dict) else (entry, None)
        expected[row] = statuses if isinstance(statuses, str) else statuses[list(MINUTES).index(phase)]
        if row.endswith("similar/report"):  # the row before has asked for a new one
            wait_for(lambda: visitors["jury"].get("/contests/cup/similar/report").status == 200)
        found[row] = " ".join(str(status(site, name, visitors[name], row, body)) for name in CALLERS)
    assert found == expected


def test_a_cookie_is_nothing_to_the_api_and_a_token_nothing_to_the_pages(stage):
    admin = stage[1]["admin"]
    assert admin.get("/v1/users", {"Authorization": None}).status == 401
    assert admin.get("/jury/queue", {"Cookie": None}).status == 303


def test_every_form_needs_its_token_and_its_own_origin(stage):
    site, visitors = stage
    site.at(10)
    for row in (row for row in TABLE if row.startswith("POST") and "/v1/" not in row and "/api/" not in row):
        visitor, fields = visitors["jury" if "messages" in row else "owner"], TABLE[row][-1]
        fields = fields if isinstance(fields, dict) else {}
        for origin in "http://127.0.0.1:1", "null":
            assert visitor.post(address(row), {"Origin": origin}, **fields).status == 403, row
        for token in () if row == "POST /login" else ("", visitors["rival"].csrf):
            assert visitor.post(address(row), csrf=token, **fields).status == 403, row
    assert visitors["owner"].get("/contests/cup/live", {"Origin": "http://127.0.0.1:1"}).status == 403
