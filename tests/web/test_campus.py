"""Signing in through an OpenID Connect provider or a proxy, and changing one's own password."""

import http.client
import json
import shutil
import subprocess
from contextlib import closing
from urllib.parse import urlencode, urlsplit

import pytest

from judged.daemon.settings import read_settings
from judged.errors import InputError
from tests.fleet.machines import free_port
from tests.served import wait_for
from tests.web.site import PASSWORD, Site, Visitor

PROXY = "127.0.0.8"
PEOPLE = {
    "by-name": {"email": "Ann@uni.test", "role": "admin", "groups": ["admin", "jury"]},
    "unverified": {"email": "ann@uni.test", "email_verified": False},
    "elsewhere": {"email": "ann@other.test"},
    "nameless": {},
    **{name: {"email": f"{name}@uni.test"} for name in ("root", "prof", "helper", "unlisted", "nobody")},
}


@pytest.fixture(scope="module")
def issuer(tmp_path_factory):
    if not shutil.which("oidc-provider-mock"):
        pytest.skip("oidc-provider-mock is not on PATH")
    port, log = free_port(), tmp_path_factory.mktemp("provider") / "log"
    people = [f"--user-claims={json.dumps(claims | {'sub': sub})}" for sub, claims in PEOPLE.items()]
    command = ["oidc-provider-mock", f"--port={port}", "--require-nonce=true", *people]
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output) as provider:
        try:
            wait_for(lambda: f"127.0.0.1:{port}" in log.read_text())
            yield f"http://127.0.0.1:{port}"
        finally:
            provider.kill()


@pytest.fixture(scope="module")
def site(issuer):
    oidc = {"issuer": issuer, "client_id": "judge", "client_secret": "s", "claim": "email"}
    settings = {f"oidc.{key}": value for key, value in (oidc | {"suffix": "@uni.test"}).items()}
    with Site(trusted_proxies=[PROXY], login_header="X-Remote-User", **settings) as site:
        week = site.contest("week", ["ann", "helper", "prof"])
        emails = {"bob": "Bob.B@uni.test", "twin1": "twins@uni.test", "twin2": "twins@uni.test"}
        logins = [{"username": name, "team_id": name, "email": email} for name, email in emails.items()]
        roster = {"teams": [{"id": name, "name": name} for name in emails], "logins": logins}
        week.do("POST", "/teams", {"roster": roster, "passwords": "none"})
        site.ok("PATCH", "/v1/users/prof", {"role": "jury"})
        site.password("unlisted")
        site.contest("other").do("PUT", "/staff/helper", {"role": "jury"})
        yield site


def test_a_class_list_gets_no_passwords_unless_they_are_asked_for(site, tmp_path):
    (tmp_path / "class.csv").write_text("username\nnew1\n")
    assert site.cli("course", "create", "cs1", "class.csv", cwd=tmp_path).returncode == 0
    assert [path.name for path in tmp_path.iterdir()] == ["class.csv"]
    assert "no new password" in site.cli("course", "enrol", "cs1", "new2").stdout
    assert "the password" in site.cli("course", "enrol", "cs1", "new2", "--passwords", "missing").stdout


def sent_back(visitor, sub, next=""):
    """Goes to the provider, signs in there, and returns the path that it sends the browser back to."""
    away = visitor.get("/login/oidc?" + urlencode({"next": next}))
    visitor.cookie, there = away.headers["Set-Cookie"].partition(";")[0], urlsplit(away.headers["Location"])
    assert "code_challenge_method=S256" in there.query
    with closing(http.client.HTTPConnection(there.netloc, timeout=60)) as provider:
        kind = {"Content-Type": "application/x-www-form-urlencoded"}
        provider.request("POST", f"{there.path}?{there.query}", urlencode({"sub": sub}), kind)
        back = urlsplit(provider.getresponse().headers["Location"])
    return f"{back.path}?{back.query}"


def who(visitor, answer):
    assert answer.status == 303, answer.body
    visitor.token = answer.headers["Set-Cookie"].partition(";")[0].partition("=")[2]
    return visitor.get("/v1/me").json


def test_a_student_signs_in_and_comes_to_the_page_they_wanted(site):
    ann = Visitor(site.port)
    back = sent_back(ann, "by-name", "/submissions?contest_id=week")
    answer = ann.get(back)
    me = who(ann, answer)
    assert (me["name"], me["role"]) == ("ann", "contestant")
    assert answer.headers["Location"] == "/submissions?contest_id=week"
    assert ann.get(back).status == 502  # a code serves once
    assert ann.get(sent_back(ann, "by-name", "//other.test")).headers["Location"] == "/contests/week"


@pytest.mark.parametrize("sub", ["unverified", "elsewhere", "nameless", "root", "prof", "unlisted", "nobody"])
def test_only_students_on_a_list_get_in(site, sub):
    visitor = Visitor(site.port)
    answer = visitor.get(sent_back(visitor, sub))
    assert answer.status == 403 and "Set-Cookie" not in answer.headers


def test_an_assistant_is_only_a_student_by_this_door(site):
    helper = Visitor(site.port)
    assert "staff" not in who(helper, helper.get(sent_back(helper, "helper")))
    assert helper.get("/v1/contests/other/teams").status == 403
    helper.token = helper.token.partition(".")[2]
    assert helper.get("/v1/me").status == 401


def test_a_sign_in_cannot_be_finished_in_another_browser(site):
    first, second = Visitor(site.port), Visitor(site.port)
    back = sent_back(first, "by-name")
    assert second.get(back).status == 403
    own_state = sent_back(second, "nobody").partition("state=")[2].partition("&")[0]
    assert second.get(back).status == 403
    code = back.partition("code=")[2].partition("&")[0]
    assert second.get(f"/login/oidc/back?code={code}&state={own_state}").status == 502


def test_the_button_leads_through_the_provider_in_a_browser(site, browser):
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(f"{site.url}/contests/week")
        page.get_by_role("link", name="Sign in with your campus account").click()
        page.get_by_role("button", name="by-name").click()
        page.wait_for_url(f"{site.url}/contests/week")
        assert page.locator(".account bdi").inner_text() == "ann"


def test_the_header_counts_from_a_trusted_proxy_and_on_one_path(site):
    def sent(address, name, path="/login/proxy"):
        visitor = Visitor(site.port, address)
        return visitor, visitor.get(path, {"X-Remote-User": name})

    assert who(*sent(PROXY, "ANN"))["name"] == "ann"
    assert who(*sent(PROXY, "bob.b@uni.test"))["name"] == "bob"
    assert sent("127.0.0.1", "ann")[1].status == 403
    assert sent(PROXY, "ann", "/v1/me")[1].status == 401
    assert sent(PROXY, "ann", "/")[1].headers["Location"].startswith("/login")
    for name in "", "root", "prof", "unlisted", "twins@uni.test":
        assert sent(PROXY, name)[1].status == 403


def test_people_change_their_own_password_and_stay_logged_in_only_there(site):
    dee = site.visitor("dee")
    for old, new, again, status in [
        ("guess", "long enough", "long enough", 403),
        (PASSWORD, "short", "short", 400),
        (PASSWORD, "long enough", "long enuogh", 400),
        (PASSWORD, "long enough", "long enough", 200),
    ]:
        assert dee.post("/password", old=old, new=new, again=again).status == status
    assert (dee.get("/").status, dee.get("/v1/me").status) == (200, 401)
    assert [dee.log_in("dee", one).status for one in (PASSWORD, "long enough")] == [401, 303]

    site.password("root")
    assert site.cli("password", input=f"{PASSWORD}\nanother one\n").returncode == 0
    assert dee.log_in("root", "another one").status == 303


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('login_header = "X-User"', "trusted_proxies"),
        ('[oidc]\nissuer = "https://id.test"\nclient_id = "a"\nclient_secret = "b"', "claim"),
        ('[oidc]\nissuer = "http://id.test"\nclient_id = "a"\nclient_secret = "b"\nclaim = "sub"', "https"),
    ],
)
def test_unsafe_settings_are_refused(tmp_path, text, said):
    (tmp_path / "judge.toml").write_text(text)
    with pytest.raises(InputError, match=said):
        read_settings(tmp_path / "judge.toml")
