"""An open page is current, or says that it is not; and it keeps what was typed."""

import shutil
import signal
import socket
import subprocess
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path

import pytest

from tests.daemon.contests.test_managing import rejudged
from tests.served import RIGHT, WRONG, wait_for
from tests.web.site import Site
from tests.web.test_browser import SOURCE


def test_a_teams_pages_follow_what_the_jury_and_teammates_do(site, visit):
    cup = site.contest("current", ["cur1+cur2"])
    page = visit(site, "/contests/current", "cur1")
    id = cup.play("cur2", minute=5)["submission_id"]
    page.get_by_text("Solved").wait_for()

    page.goto(f"{site.url}/submissions/{id}")
    (site.folder / "packages/current-a/data/secret/hidden01.ans").write_text("0\n")
    site.cli("contest", "publish", "current", site.folder / "packages/current-a", check=True)
    site.ok("POST", rejudged(site, contests=["current"]) + "/apply")
    page.get_by_role("heading", name="Wrong Answer").wait_for()
    site.ok("POST", f"/v1/submissions/{id}/override", {"verdict": "AC", "reason": "Our <b>mistake</b>."})
    page.get_by_text("The jury says: Our <b>mistake</b>.").wait_for()

    site.at(101)
    page.goto(f"{site.url}/contests/current/problems/A")
    page.get_by_text("The contest has ended").wait_for()
    cup.do("PATCH", "/teams/cur1", {"extra_time": "30m"})
    page.get_by_label(SOURCE).fill("half typed")
    cup.do("DELETE", "/problems/B")
    page.locator(".letters a", has_text="B").wait_for(state="detached")
    cup.do("PATCH", "/teams/cur1", {"extra_time": "0m"})
    page.get_by_text("The contest has ended").wait_for()
    assert page.get_by_label(SOURCE).input_value() == "half typed"

    site.password("cur1")
    page.get_by_text("You are not logged in any more").wait_for()
    other = visit(site, "/contests/current", "cur2")
    cup.do("DELETE")
    other.get_by_text("This page is out of date: there is no contest current.").wait_for()


def test_only_what_was_on_the_screen_or_dismissed_counts_as_read(site, visit):
    cup = site.contest("unread", ["reader"])
    page = visit(site, "/contests/unread", "reader", viewport={"width": 1100, "height": 500})
    for text in "First.", "long\n" * 100, "Third, " + "x" * 300:
        cup.do("POST", "/messages", {"text": text, "problem_id": "B"})
    page.locator("#unread", has_text="3").wait_for()
    notice = page.locator("#notices").inner_text()
    assert "on B · Sum (and 2 more)" in notice and "…" in notice
    page.get_by_role("button", name="Dismiss").click()
    page.locator("#unread", has_text="2").wait_for()
    page.get_by_role("link", name="Clarifications").click()
    page.locator("#unread", has_text="1").wait_for()
    page.locator(".thread", has_text="First.").scroll_into_view_if_needed()
    page.locator("#unread").wait_for(state="hidden")


def test_pages_outside_a_contest_hear_of_what_they_show():
    """A student's marks, the grade book, and the jury's view of a practice submission or of a rejudge."""

    def hears(visitor, change, patience=10):
        with closing(visitor.events("/live")) as events:
            names = (name for name, _ in events if name != "notices")
            assert next(names) == "changed"
            change()
            return "changed" in islice(names, patience)

    with Site() as site:
        cup = site.contest("cup", ["ann+bob", "cy"])
        ann, assistant, prof = site.visitor("ann"), site.visitor("tia"), site.visitor("prof", "jury")
        cup.do("PUT", "/staff/tia", {"role": "jury"})
        assert hears(ann, lambda: cup.play("bob"))
        assert hears(assistant, lambda: cup.play("cy"))
        assert hears(prof, lambda: site.judge(user="cy"))
        assert not hears(ann, lambda: cup.play("cy"), patience=1)


def test_what_is_typed_while_a_form_is_on_its_way_stays(visit):
    with Site() as site:
        site.contest("slow", ["ann"])
        page, held = visit(site, "/contests/slow/clarifications", "ann"), []
        page.route("**/questions", lambda route: held.append(route))
        box = page.get_by_role("textbox", name="Question")
        for typed in "And another thing", "":
            box.fill("Why?")
            page.get_by_role("button", name="Ask").click()
            wait_for(lambda: page.wait_for_timeout(20) or held)
            box.fill(typed or "Why?")
            held.pop().continue_()
            page.get_by_text("Your question is sent.").wait_for()
            assert box.input_value() == typed


def test_a_scoreboard_says_so_while_the_daemon_is_paused_or_gone(visit):
    with Site() as site:
        cup = site.contest("again", ["ants"], public_scoreboard=True)
        page = visit(site, "/contests/again/scoreboard")
        site.arguments = ("--listen", f"127.0.0.1:{site.port}")
        lost = page.get_by_text("The connection is lost")
        site.process.send_signal(signal.SIGSTOP)
        try:
            lost.wait_for()
        finally:
            site.process.send_signal(signal.SIGCONT)
        lost.wait_for(state="hidden")
        assert site.stop() == 0
        lost.wait_for()
        site.start()
        cup.play("ants", WRONG)
        page.locator("td.failed").wait_for()
        lost.wait_for(state="hidden")


@contextmanager
def nginx(folder, upstream_port):
    """A proxy that ends TLS, set up as docs/reference/web.md says. Gives its address."""
    if not (program := shutil.which("nginx", path="/usr/sbin:/usr/bin:/usr/local/sbin")):
        pytest.skip("nginx is not installed")
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", "key.pem"]
    subprocess.run(
        ["openssl", "req", "-x509", *key, "-subj", "/CN=judge", "-out", "cert.pem"], cwd=folder, check=True
    )
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    manual = (Path(__file__).parents[2] / "docs/reference/web.md").read_text()
    location = manual.partition("```nginx")[2].partition("```")[0].replace(":8080", f":{upstream_port}")
    spools = "".join(
        f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    (folder / "nginx.conf").write_text(
        f"""daemon off; master_process off; pid pid; events {{}} http {{ access_log off; {spools} server {{
        listen 127.0.0.1:{port} ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem;
        {location} }} }}"""
    )
    with subprocess.Popen([program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as proxy:
        try:
            wait_for((folder / "pid").exists)
            yield f"https://127.0.0.1:{port}"
        finally:
            proxy.terminate()


def test_logins_and_live_updates_pass_a_tls_proxy(visit, tmp_path):
    with Site(trusted_proxies=["127.0.0.1"]) as site, nginx(tmp_path, site.port) as url:
        site.contest("proxied", ["ants"])
        page = visit(site, "/contests/proxied/problems/A", "ants", url=url, ignore_https_errors=True)
        assert [(one["name"], one["secure"]) for one in page.context.cookies()] == [("__Host-judge", True)]
        page.get_by_label(SOURCE).fill(RIGHT)
        page.get_by_label("Language").select_option("python3")
        page.get_by_role("button", name="Submit").click()
        page.get_by_role("heading", name="Accepted").wait_for()
        site.ok("POST", "/v1/contests/proxied/messages", {"text": "Through the proxy."})
        page.locator("#notices", has_text="Through the proxy.").wait_for()
        assert page.locator("#stale").is_hidden()
