"""`judge login`, passwords and slips."""

import json
import shutil
import ssl
import stat
import subprocess
import threading
import urllib.request
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from bs4 import BeautifulSoup

from tests.served import JUDGE, RIGHT
from tests.web.site import PASSWORD, Site


@pytest.fixture(scope="module")
def site():
    with Site() as site:
        yield site


def elsewhere(site, home, *arguments, stdin=""):
    """The command on a machine that has no socket."""
    environment = site.environment | {"XDG_CONFIG_HOME": str(home), "JUDGE_SOCKET": ""}
    command = [*JUDGE, *map(str, arguments)]
    return subprocess.run(command, env=environment, input=stdin, capture_output=True, text=True)


def works(site, name, password):
    return site.visitor().log_in(name, password).status == 303


def slips(path):
    sheet = BeautifulSoup(path.read_text(), "html.parser")
    return {slip.h2.text: [value.text for value in slip("dd")] for slip in sheet("section")}


def test_the_cli_works_from_another_machine(site, tmp_path):
    site.password("far")
    (tmp_path / "sum.py").write_text(RIGHT)
    refused = elsewhere(site, tmp_path, "login", site.url, "--user", "far", stdin="wrong\n")
    assert (refused.returncode, refused.stderr) == (2, "judge: wrong user name or password\n")
    done = elsewhere(
        site, tmp_path, "login", f"{site.url}/login?next=/", "--user", "far", stdin=f"{PASSWORD}\r\n"
    )
    assert done.stdout == f"Logged in to {site.url} as far.\n"
    saved = tmp_path / "judge/login.json"
    assert stat.S_IMODE(saved.stat().st_mode) == 0o600 and PASSWORD not in saved.read_text()

    judged = json.loads(elsewhere(site, tmp_path, "submit", "sum", tmp_path / "sum.py", "--json").stdout)
    assert (judged["user"], judged["verdict"]) == ("far", "AC")
    assert "admins only" in elsewhere(site, tmp_path, "status").stderr
    assert elsewhere(site, tmp_path, "status", "--socket", site.socket).returncode == 0

    kept = saved.read_text()
    assert elsewhere(site, tmp_path, "logout").returncode == 0 and not saved.exists()
    saved.write_text(kept)
    assert "judge login URL" in elsewhere(site, tmp_path, "history").stderr


@pytest.mark.parametrize(
    "url", ["judge.invalid", "ftp://127.0.0.1", "http://127.0.0.1:port", "http://[", "http://"]
)
def test_what_is_no_address_is_refused(site, tmp_path, url):
    done = elsewhere(site, tmp_path, "login", url, "--user", "far")
    assert (done.returncode, "is not an address" in done.stderr) == (2, True)


@pytest.mark.parametrize(("status", "body"), [(301, b"<h1>Moved</h1>"), (200, b"{}")])
def test_another_kind_of_server_is_told_from_a_judge(site, tmp_path, status, body):
    class Stranger(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.wfile.write(b"HTTP/1.0 %d -\r\n\r\n%s" % (status, body))

    with HTTPServer(("127.0.0.1", 0), Stranger) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        done = elsewhere(site, tmp_path, "login", f"http://127.0.0.1:{server.server_port}", "--user", "far")
    assert (done.returncode, "is not a judge" in done.stderr) == (2, True)


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is not on PATH")
def test_tls(tmp_path):
    certificate, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    making = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=judge -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*making.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True)
    with Site(arguments=("--tls-cert", certificate, "--tls-key", key)) as site:
        site.password("safe")
        login = ("login", site.url, "--user", "safe")
        assert "is not trusted" in elsewhere(site, tmp_path, *login, stdin=PASSWORD).stderr
        assert elsewhere(site, tmp_path, *login, "--ca", certificate, stdin=PASSWORD).returncode == 0
        assert "sum" in elsewhere(site, tmp_path, "problem", "list").stdout

        cookies = urllib.request.HTTPCookieProcessor()
        secure = urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=certificate))
        opener = urllib.request.build_opener(cookies, secure, urllib.request.ProxyHandler({}))
        with opener.open(f"{site.url}/login", b"name=safe&password=correct+horse") as front:
            assert b"Log out" in front.read()
        assert [(cookie.name, cookie.secure) for cookie in cookies.cookiejar] == [("__Host-judge", True)]
    assert "cannot reach" in elsewhere(site, tmp_path, "history").stderr


def test_adding_a_user_and_resetting_a_password(site):
    first = json.loads(site.cli("user", "add", "fresh", "--json").stdout)["password"]
    assert works(site, "fresh", first)
    assert "no user nobody" in site.cli("user", "password", "fresh", "nobody").stderr and works(
        site, "fresh", first
    )
    second = site.cli("user", "password", "Fresh").stdout.split()[-1]
    assert works(site, "fresh", second) and not works(site, "fresh", first)
    assert site.cli("user", "password", "fresh", "--choose", input="\n").returncode == 2
    assert "my own" not in site.cli("user", "password", "fresh", "--choose", input="my own\n").stdout
    assert works(site, "fresh", "my own")


def test_importing_teams_makes_slips_once(site, tmp_path):
    def imported(*options):
        return site.cli("contest", "import-teams", "class", "list.csv", *options, cwd=tmp_path)

    site.contest("class")
    site.password("boss", "admin")
    listing = "username,team,password\nteam1,<b>Otters</b>,\nteam2,Comets,given\nboss,Bosses,taken\n"
    (tmp_path / "list.csv").write_text(listing)
    assert imported("--dry-run").returncode == 0 and not works(site, "team2", "given")
    assert "cannot write" in imported("--slips", "missing/slips.html").stderr and not works(
        site, "team2", "given"
    )
    assert "list.csv exists already" in imported("--slips", "list.csv").stderr
    assert (tmp_path / "list.csv").read_text() == listing and not works(site, "team2", "given")
    assert "Wrote 2 password slips to class-slips.html" in imported("--url", site.url).stdout
    sheet = tmp_path / "class-slips.html"
    printed = slips(sheet)
    assert stat.S_IMODE(sheet.stat().st_mode) == 0o600 and printed.keys() == {"<b>Otters</b>", "Comets"}
    assert printed["Comets"] == [site.url, "team2", "given"]
    assert works(site, *printed["<b>Otters</b>"][1:])
    assert works(site, "boss", PASSWORD)  # a class list does not get an admin's account

    logged_in = site.visitor()
    logged_in.log_in("team2", "given")
    (tmp_path / "list.csv").write_text(listing + "team3,Late,\n")
    imported()
    assert slips(sheet) == printed and slips(tmp_path / "class-slips-2.html").keys() == {"Comets", "Late"}
    assert works(site, *printed["<b>Otters</b>"][1:]) and logged_in.get("/").status == 200

    renewed = json.loads(imported("--passwords", "all", "--json").stdout)["logins"][0]
    assert works(site, "team1", renewed["password"]) and not works(site, *printed["<b>Otters</b>"][1:])
    assert len(list(tmp_path.iterdir())) == 3


def test_an_import_whose_slips_were_never_written_gives_them_when_run_again(site, tmp_path):
    def imported(**streams):
        command = [*JUDGE, "contest", "import-teams", "cut", "list.csv", "--json"]
        return subprocess.run(command, env=site.environment, cwd=tmp_path, **streams)

    site.contest("cut")
    (tmp_path / "list.csv").write_text("username,name\ncutoff,Cy Off\n")
    with open("/dev/full", "w") as full:
        assert imported(stdout=full).returncode != 0
    (login,) = json.loads(imported(capture_output=True).stdout)["logins"]
    assert not login["new"] and works(site, "cutoff", login["password"])
    assert json.loads(imported(capture_output=True).stdout)["logins"][0]["password"] is None

    site.cli("user", "password", "cutoff", "--slips", tmp_path / "reset.html")
    assert slips(tmp_path / "reset.html")["Cy Off"][:2] == [site.url, "cutoff"]
