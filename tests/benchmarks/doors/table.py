"""Every way in, in an order in which each can succeed. stage.py says what the names and numbers stand for."""

from getpass import getuser
from typing import NamedTuple

from tests.daemon.contests.arena import roster
from tests.served import RIGHT_IN_C
from tests.web.site import PASSWORD


class Door(NamedTuple):
    """In `call` and `body`, {n} is the round, {url} the daemon's address and {token} a new token of u1's."""

    call: str  # a command line, or a method and a path
    body: dict | str | None = None  # JSON, a form, a file on the desk, or a command's input
    user: str | None = None  # None: an admin or, for a page, someone who has not logged in
    before: tuple["Door", ...] = ()  # not timed
    once: bool = False  # a second call would fail, or find its work done
    job: bool = False  # it waits for real work, so the bar for a client command does not apply
    scales: bool = True  # False: timed for the class only
    status: int | None = None  # where an error is the right answer


def job(call, body=None, **options):
    return Door(call, body, job=True, once=True, **options)


CUP = "/v1/contests/cup"
LOGIN = {"name": "u1", "password": PASSWORD}
SOLUTION = {"language": "c", "source": RIGHT_IN_C}

ADD_PROBLEM = Door("PUT /v1/problems/old{n}", "p0.zip")
SPARE_TEAM = {"roster": {"teams": [{"id": "spare"}], "logins": []}}
FREEZE = Door(f"POST {CUP}/thaw?undo=1")
END = Door(f"PATCH {CUP}", {"end_time": "now"})
LOG_IN = Door("judge login {url} --user u1", PASSWORD, scales=False)
COURSE = Door("PUT /v1/courses/cs", {"students": {"roster": roster("u8"), "passwords": "none"}})
OWN_PASSWORD = Door(f"POST /v1/users/{getuser()}/password", {"password": PASSWORD})
SIT = Door("GET /contests/exam", user="u9")

# These have benchmarks of their own.
ELSEWHERE = (
    *(
        f"judge fleet {name}"
        for name in ("invite", "list", "drain", "resume", "accept", "revoke", "permissions")
    ),
    "judge worker",
    "judge run",
    "judge check",
    "judge statement",
    "judge export",
    "judge generate",
    "judge stress",
    "judge contest start",
    "judge image add",
    "judge image remove",
)
SERVE = job("judge serve")  # until it answers

COMMANDS = (
    Door("judge --help", scales=False),
    Door("judge --version", scales=False),
    Door("judge contest --help", scales=False),
    Door("judge service", scales=False),
    Door("judge new fresh{n}", scales=False),
    job("judge doctor --language c", scales=False),
    Door("judge status"),
    Door("judge problem list"),
    Door("judge languages"),
    Door("judge image list"),
    Door("judge problem show wide"),
    Door("judge user list"),
    Door("judge history --as u1"),
    Door("judge history --all --contest cup"),
    Door("judge show 1 --as u1"),
    Door("judge show 3"),
    Door("judge contest list"),
    Door("judge contest show cup"),
    Door("judge contest teams cup"),
    Door("judge contest remove-team cup spare", before=(Door(f"POST {CUP}/teams", SPARE_TEAM),)),
    Door("judge contest log cup"),
    Door("judge contest staff cup"),
    Door("judge scoreboard cup --as u1"),
    Door("judge scoreboard cup --json"),
    Door("judge messages --as u1"),
    Door("judge messages --contest cup"),
    Door("judge rejudge list"),
    Door("judge rejudge compare 1"),
    job("judge similar --contest cup", scales=False),  # tests.benchmarks.similarity has larger sizes
    job("judge contest export cup exported", scales=False),  # its endpoint is timed at both sizes
    job("judge rejudge apply 1"),
    job("judge rejudge rollback 1"),
    Door("judge retry 1{n}"),
    Door("judge submit A a.c --contest cup --as u1 --no-wait"),
    Door("judge submit A a.c --contest cup --as u1", job=True),
    job("judge submit wide a.c"),
    Door("judge ask Why? --problem A --as u1"),
    Door("judge answer 1 Yes. --contest cup"),
    Door("judge announce Hurry. --contest cup"),
    job("judge course create cs class.csv --passwords none"),
    Door("judge course list"),
    Door("judge course enrol cs joiner{n}"),
    Door("judge course drop cs student1{n}"),
    Door("judge course staff cs --add jury"),
    Door("judge course grades cs"),
    Door("judge course extend cup u7 --by 0"),
    Door("judge course mark cup u7 1"),
    job("judge course delete cs"),
    Door("judge print a.c --contest cup"),
    Door("judge contest readmit exam u9", before=(SIT,)),
    Door("judge override 10{n} --verdict AC"),
    LOG_IN,
    Door("judge password", f"{PASSWORD}\n{PASSWORD}\n", before=(OWN_PASSWORD,), scales=False),
    Door("judge logout", before=(LOG_IN,), scales=False),
    Door("judge user add new{n}"),
    Door("judge user password u2"),
    Door("judge user edit u2{n} --rename renamed{n}"),
    Door("judge user delete u3{n}"),
    Door("judge contest edit cup --extend 1m"),
    Door("judge contest edit cup --team t5 --name Five{n}"),
    Door("judge contest thaw cup --early", before=(FREEZE,)),
    Door("judge contest accept-toolchains cup"),
    Door("judge contest enrol cup late{n}"),
    job("judge contest import-teams cup class.csv --passwords none"),
    job("judge contest import-teams cup class.csv", scales=False),  # one password hash for each team
    job("judge contest publish cup week/p0"),
    Door("judge contest withdraw cup p1", once=True),
    job("judge contest add-problem cup week/p1"),
    job("judge contest create week --start now --duration 2h --languages c"),
    job("judge problem publish wide"),
    job("judge problem publish heavy"),
    Door("judge problem delete old{n}", before=(ADD_PROBLEM,)),
    job("judge backup backup.tar"),
    job("judge restore backup.tar --data restored"),
    job("judge rejudge start --contest cup --no-wait"),
    job("judge rejudge cancel 2"),
    Door("judge contest release cup", before=(END,), once=True),
    job("judge contest delete cup", scales=False),  # its endpoint is timed at both sizes
)

DRAFT = {"id": "next", "settings": {"duration": "2h"}, "problems": [{"id": "p0", "label": "A"}]}
ENDPOINTS = (
    Door("GET /v1/me"),
    Door("GET /v1/status"),
    Door("GET /metrics"),
    Door("GET /v1/users"),
    Door("GET /v1/languages"),
    Door("GET /v1/images"),
    Door("GET /v1/problems", user="u1"),
    Door("GET /v1/problems/wide", user="u1"),
    Door("GET /v1/problems/wide/files/samples/1.in", user="u1"),
    Door("GET /v1/problems/wide/versions"),
    Door("GET /v1/submissions", user="u1"),
    Door("GET /v1/submissions?all=1&problem_id=wide"),
    Door("GET /v1/submissions?all=1&verdict=MLE"),
    Door("GET /v1/submissions/3", user="u1"),
    Door("GET /v1/submissions/3/source", user="u1"),
    Door("GET /v1/submissions/3/stream", user="u1"),
    Door("GET /v1/contests", user="u1"),
    Door(f"GET {CUP}", user="u1"),
    Door(f"GET {CUP}/leaderboard", user="u1"),
    Door(f"GET {CUP}/scoreboard", user="u1"),
    Door(f"GET {CUP}/stream", user="u1"),
    Door(f"GET {CUP}/messages", user="u1"),
    Door(f"GET {CUP}/messages"),
    Door(f"GET {CUP}/teams"),
    Door(f"GET {CUP}/log"),
    Door(f"GET {CUP}/staff"),
    Door(f"PUT {CUP}/staff/jury", {"role": "jury"}),
    Door(f"DELETE {CUP}/staff/jury"),
    Door("POST /v1/passwords/saved", {"users": ["u1"]}),
    Door(f"GET {CUP}/sources"),
    Door(f"GET {CUP}/export"),
    *(Door(f"GET /api{tail}") for tail in ("", "/", "/contests", "/contests/cup")),
    *(
        Door(f"GET /api/contests/cup/{tail}")
        for tail in ("state", "access", "account", "scoreboard", "teams", "teams/t1", "submissions/99/files")
    ),
    Door("GET /api/contests/cup/event-feed?stream=false", once=True, job=True),
    Door("POST /api/contests/cup/clarifications", {"text": "Hurry."}),
    Door("POST /api/contests/cup/submissions", {"problem_id": "A", "language_id": "c"}, "u1", status=400),
    Door("GET /api/nothing", status=404),
    Door("GET /team/submission/3", status=303),
    Door("GET /v1/rejudges"),
    Door("GET /v1/rejudges/1"),
    Door("GET /v1/rejudges/1/changes"),
    Door("POST /v1/rejudges/1/apply", once=True),
    Door("POST /v1/rejudges/1/rollback", once=True),
    Door("POST /v1/submissions/1{n}/retry"),
    Door("POST /v1/dead-letters/retry", once=True),
    Door("POST /v1/submissions", SOLUTION | {"contest_id": "cup", "problem_id": "A"}, "u1"),
    Door("POST /v1/submissions/10{n}/override", {"verdict": "AC"}),
    Door(f"POST {CUP}/questions", {"text": "Why?"}, "u1"),
    Door(f"POST {CUP}/messages", {"text": "Hurry."}),
    Door(f"POST {CUP}/messages/unread", user="u1{n}"),
    Door("POST /v1/tokens", LOGIN),
    Door("DELETE /v1/tokens/current", user="{token}"),
    Door("POST /v1/me/password", {"old": PASSWORD, "new": PASSWORD}, "u1"),
    Door("DELETE /v1/contests/exam/devices/u9", before=(SIT,)),
    Door(f"POST {CUP}/print", {"text": RIGHT_IN_C}),
    # tests.benchmarks.course has the figures of a whole course.
    *(Door(f"GET /v1/courses{tail}", before=(COURSE,)) for tail in ("", "/cs", "/cs/grades")),
    COURSE,
    Door("PUT /v1/courses/cs/staff/jury"),
    Door("DELETE /v1/courses/cs/staff/jury"),
    Door("POST /v1/courses/cs/drop", {"students": ["u8"]}, before=(COURSE,)),
    Door("DELETE /v1/courses/cs", before=(COURSE,)),
    Door(f"GET {CUP}/grade", user="u1"),
    Door(f"POST {CUP}/start", user="u1", status=409),
    Door(f"POST {CUP}/extensions", {"students": ["u7"], "extra_time": "0"}),
    Door(f"PUT {CUP}/marks/t7", {"mark": "1"}),
    # tests.benchmarks.images has the figures of a real image.
    Door("PUT /v1/images/none", "a.c", status=400),
    Door("DELETE /v1/images/none", status=404),
    Door("POST /v1/users", {"name": "new{n}"}),
    Door("POST /v1/users/u2/password", {}),
    Door("PATCH /v1/users/u2{n}", {"name": "renamed{n}"}),
    Door("DELETE /v1/users/u3{n}"),
    Door(f"PATCH {CUP}", {"extend": "1m"}),
    Door(f"PATCH {CUP}/teams/t5", {"name": "Five{n}"}),
    Door(f"DELETE {CUP}/teams/spare", before=(Door(f"POST {CUP}/teams", SPARE_TEAM),)),
    Door(f"POST {CUP}/thaw?early=1", before=(FREEZE,)),
    Door(f"POST {CUP}/accept-toolchains"),
    Door(f"POST {CUP}/teams", "class.json", once=True),
    Door(f"DELETE {CUP}/problems/p1", once=True),
    Door(f"POST {CUP}/problems", {"id": "p1", "ready": True}, once=True),
    Door("POST /v1/contests", DRAFT, once=True),
    Door("PUT /v1/contests/next/problems/p0", "p0.zip", once=True),
    Door("POST /v1/contests/next/open", {}, once=True),
    Door("POST /v1/languages/c/try"),
    Door("POST /v1/problems/sum/publish"),
    Door("PUT /v1/problems/wide", "wide.zip"),
    Door("PUT /v1/problems/heavy", "heavy.zip", once=True),
    Door("DELETE /v1/problems/old{n}", before=(ADD_PROBLEM,)),
    Door("GET /v1/backup"),
    # With no fleet these are refused. tests.benchmarks.fleet has the figures of a real one.
    *(Door(f"GET /v1/fleet{tail}", status=409) for tail in ("", "/permissions")),
    Door("POST /v1/fleet", {"name": "lab"}, status=409),
    *(Door(f"POST /v1/fleet/lab/{act}", status=409) for act in ("drain", "resume", "accept", "revoke")),
    Door("POST /v1/rejudges", {"contests": ["cup"]}, once=True),
    Door("POST /v1/rejudges/2/cancel", once=True),
    Door(f"POST {CUP}/release", before=(END,), once=True),
    Door(f"DELETE {CUP}", once=True),
)

PAGES = (
    Door("GET /login"),
    Door("GET /static/base.css"),
    Door("GET /nowhere", status=404),
    Door("POST /login", LOGIN),
    Door("GET /", user="u1"),
    Door("GET /problems/wide", user="u1"),
    Door("GET /problems/wide/statement/dot.svg", user="u1"),
    Door("GET /problems/wide/files/samples/1.in", user="u1"),
    Door("GET /submissions", user="u1"),
    Door("GET /submissions/1", user="u1"),
    Door("GET /submissions/3", user="u1"),
    Door("GET /submissions/3", user="jury"),
    Door("GET /submissions/3/live", user="u1"),
    Door("GET /submissions/100/files/a.c", user="jury"),
    Door("GET /contests/cup", user="u1"),
    Door("GET /contests/cup/live", user="u1"),
    Door("GET /contests/cup/live", user="jury"),
    Door("GET /contests/cup/problems/A", user="u1"),
    Door("GET /contests/cup/scoreboard", user="u1"),
    Door("GET /contests/cup/scoreboard/live", user="u1"),
    Door("GET /contests/cup/clarifications", user="u1"),
    Door("GET /contests/cup/clarifications", user="jury"),
    Door("GET /jury/queue", user="jury"),
    Door("GET /jury/submissions", user="jury"),
    Door("POST /submissions", SOLUTION | {"contest": "cup", "problem": "A"}, "u1"),
    job("GET /contests/cup/similar", user="jury", scales=False),
    job("POST /contests/cup/similar", {}, user="jury", scales=False),
    Door("GET /contests/cup/similar/report", user="jury", scales=False),
    Door("POST /contests/cup/questions", {"text": "Why?"}, "u1"),
    Door("POST /contests/cup/messages", {"text": "Hurry."}, "jury"),
    *(Door(f"GET /login/{way}", status=404) for way in ("oidc", "oidc/back", "proxy")),  # with no campus
    *(Door(f"GET {path}", user="u1") for path in ("/password", "/live", "/languages")),
    *(Door(f"GET /contests/cup/{tail}", user="u1") for tail in ("languages", "print")),
    *(Door(f"GET /contests/cup/{tail}", user="jury") for tail in ("jury", "teams", "reveal", "balloons")),
    Door("GET /submissions/3/tests/1/input", user="jury"),
    Door("GET /rejudges/1", user="jury"),
    Door("POST /password", {"old": PASSWORD, "new": PASSWORD, "again": PASSWORD}, "u1"),
    Door("POST /contests/cup/print", {"text": RIGHT_IN_C}, "jury"),
    Door("POST /submissions/11{n}/override", {"verdict": "AC"}, "jury"),
    Door("POST /submissions/19/retry", {}, "jury", once=True),
    Door("POST /contests/cup/extend", {"extend": "1m"}, "jury"),
    Door("POST /contests/cup/thaw", {"undo": "1"}, "jury"),
    Door("POST /contests/cup/teams/t6", {"extra_time": "0"}, "jury"),
    Door("POST /contests/exam/devices/u9", {}, "jury", before=(SIT,)),
    Door("POST /users/u4/password", {}, "jury"),
    *(Door(f"GET /courses/cs{tail}", user="jury", before=(COURSE,)) for tail in ("", "/grades.xlsx")),
    Door("POST /extensions", {"assignment": "cup", "students": "u7", "extra_time": "0"}, "jury"),
    Door("POST /marks", {"assignment": "cup", "student": "u7", "mark": "1"}, "jury"),
    Door("POST /contests/cup/start", {}, "u1", status=409),
    # These share their work with endpoints that are timed below, so only a refusal is timed here.
    Door("POST /rejudges", {"contests": "cup", "verdicts": "none"}, "jury", status=400),
    Door("POST /rejudges/1/rollback", {}, "jury", status=409),
    Door("POST /contests/cup/problems/p0/package", {}, "jury", status=400),
    Door("POST /contests/cup/balloons", {"team": "none", "problem": "p0"}, "jury", status=404),
    Door("POST /logout", {}, "u1", once=True),
)
