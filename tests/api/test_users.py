import grp
import json
import os
import pwd
import subprocess
import sys

import pytest

from tests.served import Served, shared_daemon

daemon = shared_daemon()
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can connect as another Unix user")

_AS_UID = """
import encodings.idna, os, sys
from pathlib import Path
from judge.client import connect
os.setuid(int(sys.argv[2]))
try:
    with connect(Path(sys.argv[1]), *sys.argv[3:]).open("GET", "/v1/me") as response:
        print(response.read().decode())
except Exception as error:
    print(f'"{error}"')
"""


def who_is(daemon, uid, *acting_as):
    return json.loads(
        subprocess.check_output([sys.executable, "-c", _AS_UID, daemon.socket, str(uid), *acting_as])
    )


@needs_root
def test_a_unix_user_is_a_new_contestant_even_if_an_admin_has_the_same_name(daemon):
    nobody = pwd.getpwnam("nobody").pw_uid
    daemon.ok("POST", "/v1/users", {"name": "nobody", "role": "admin"})
    me = who_is(daemon, nobody)
    assert (me["name"], me["role"], me["uid"]) == ("nobody-2", "contestant", nobody)
    assert who_is(daemon, nobody, "root") == "only an admin may act as another user"


@needs_root
def test_an_admin_links_a_unix_user_to_an_account(daemon):
    account = daemon.ok("POST", "/v1/users", {"name": "setter", "role": "jury", "uid": 54321})
    assert who_is(daemon, 54321) == account


@needs_root
def test_members_of_the_configured_group_are_admins():
    nobody = pwd.getpwnam("nobody")
    with Served(admin_group=grp.getgrgid(nobody.pw_gid).gr_name) as daemon:
        assert who_is(daemon, nobody.pw_uid)["role"] == "admin"
        assert who_is(daemon, 54321)["role"] == "contestant"


def test_acting_as_a_user_gives_exactly_that_users_rights(daemon):
    daemon.ok("POST", "/v1/users", {"name": "judy", "role": "jury"})
    id = daemon.submit(user="ada")
    assert daemon.get(f"/v1/submissions/{id}", "judy")["user"] == "ada"
    for user in "ada", "judy", "unheard-of":
        for path in "/v1/status", "/metrics", "/v1/backup", "/v1/users":
            assert daemon.call("GET", path, user=user).status == 403
        assert daemon.call("GET", "/v1/rejudges", user=user).status == (200 if user == "judy" else 403)
    assert "unheard-of" not in [user["name"] for user in daemon.get("/v1/users")["users"]]


def test_deleting_a_user_deletes_their_submissions(daemon):
    id = daemon.judge(user="leaver")["submission_id"]
    assert daemon.ok("DELETE", "/v1/users/leaver") == {"deleted": "leaver", "submissions": 1}
    assert daemon.call("GET", f"/v1/submissions/{id}").status == 404
    assert (
        daemon.sql(
            "SELECT 1 FROM sources FULL JOIN judgements USING (submission) WHERE submission = ?",
            id,
        )
        == []
    )
    assert ("delete user", "leaver, with 1 submissions") in daemon.sql("SELECT action, detail FROM admin_log")


def test_bad_changes_to_accounts_are_refused(daemon):
    me = daemon.get("/v1/me")
    for wanted, status in (
        ({"name": me["name"].upper()}, 409),
        ({"name": "twin", "uid": me["uid"]}, 409),
        ({"name": "two words"}, 400),
        ({"name": "king", "role": "king"}, 400),
        ({}, 400),
    ):
        assert daemon.call("POST", "/v1/users", wanted).status == status
    assert daemon.call("DELETE", f"/v1/users/{me['name']}").status == 409
    assert daemon.call("PATCH", "/v1/users/missing", {"role": "jury"}).status == 404
