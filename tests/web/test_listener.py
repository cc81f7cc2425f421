import asyncio
import socket
from contextlib import ExitStack

import aiohttp
import psutil
import pytest

from tests.served import Served, wait_for
from tests.web.site import Site, Visitor


def test_nothing_listens_on_tcp_unless_asked(site):
    def listening(daemon):
        return [c.laddr for c in psutil.Process(daemon.process.pid).net_connections() if c.status == "LISTEN"]

    with Served() as daemon:
        assert listening(daemon) == []
        assert daemon.call("GET", "/login").status == 404
    assert listening(site) == [("127.0.0.1", site.port)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--listen 8080", "takes HOST:PORT"),
        ("--listen 127.0.0.1:65536", "takes HOST:PORT"),
        ("--tls-cert {file}", "goes with --listen"),
        ("--listen 127.0.0.1:0 --tls-key {file}", "goes with --tls-cert"),
        ("--listen 127.0.0.1:0 --tls-cert {file}.missing", "No such file"),
        ("--listen 127.0.0.1:0 --tls-cert {file}", "as PEM"),
        ("--config {file}", "'proxy'"),
        ("--listen 127.0.0.1:{port}", "already in use"),
    ],
)
def test_bad_options_are_refused_in_one_line(site, tmp_path, arguments, message):
    (file := tmp_path / "file").write_text('trusted_proxies = ["proxy"]')
    given = arguments.format(file=file, port=site.port).split()
    done = site.cli(
        "serve", "--data", tmp_path / "data", "--socket", site.folder / "other", "--workers=1", *given
    )
    assert (done.returncode, message in done.stderr.splitlines()[-1]) == (2, True), done.stderr


def test_bodies_have_limits(site):
    anonymous, user = site.visitor(), site.visitor("bulky")
    for path in "/login", "/v1/tokens":
        assert anonymous.call("POST", path, b"x" * 5000).status == 413
        assert anonymous.call("POST", path, headers={"Transfer-Encoding": "chunked"}).status == 413
    assert user.call("POST", "/submissions", headers={"Content-Length": str(17 << 20)}).status == 413
    assert user.post("/logout", padding="x" * 70_000).status == 413
    assert user.upload([(f"{number}.py", b"x") for number in range(1001)], problem="sum").status == 413
    assert user.upload([("big.py", b"#" * 200_000)], problem="sum").status == 413


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        ("application/x-www-form-urlencoded", b"\xff\xfe"),
        ("multipart/form-data", b"no boundary"),
        ("multipart/form-data; boundary=b", b"--b\r\nno header\r\n\r\n"),
        (
            "multipart/form-data; boundary=b",
            b'--b\r\nContent-Disposition: form-data; name="a"\r\n\r\ncut off',
        ),
        (
            "multipart/form-data; boundary=b",
            b'--b\r\nContent-Disposition: form-data; name="a"\r\n\r\n\xff\r\n--b--',
        ),
    ],
)
def test_a_malformed_form_is_a_400(site, kind, body):
    assert site.visitor().call("POST", "/login", body, {"Content-Type": kind}).status == 400


def test_odd_requests_are_refused_without_a_traceback(site):
    user = site.visitor("odd")
    for path in (
        "/problems/%ff",
        "/problems/%00",
        "/submissions/x",
        "/submissions?cursor=-1",
        "/static/..%2fapp.py",
    ):
        assert user.get(path).status in (400, 404), path
    assert user.get("/", {"Cookie": "judge=\xff; ;=;"}).status == 303
    with socket.create_connection(("127.0.0.1", site.port)) as raw:
        raw.sendall(b"NOT HTTP\r\n\r\n")
        assert b" 400 " in raw.recv(100)
    assert "Traceback" not in site.log.read_text()


def test_connections_and_streams_have_limits():
    with (
        Site(connections_per_address=4, streams_per_address=1, streams_per_user=1) as site,
        ExitStack() as held,
    ):
        site.contest("cup", public_scoreboard=True)
        path = "/contests/cup/scoreboard/live"
        for visitor in (
            site.visitor("viewer"),
            Visitor(site.port, "127.0.0.2"),
            Visitor(site.port, "127.0.0.3"),
        ):
            assert held.enter_context(visitor.request("GET", path)).status == 200
            assert visitor.get(path).status == 429

        async def reload_often(cookie):
            async with aiohttp.ClientSession(site.url, headers={"Cookie": cookie}) as http:
                for _ in range(3):
                    async with http.ws_connect(path) as page:
                        await page.receive()
                    await http.get("/login")

        asyncio.run(reload_often(site.visitor("reloader").cookie))

        def let_in():
            try:
                return Visitor(site.port, "127.0.0.4").get("/login").status == 200
            except ConnectionError:
                return False

        with ExitStack() as idle:
            for _ in range(4):
                idle.enter_context(socket.create_connection(("127.0.0.1", site.port), 60, ("127.0.0.4", 0)))
            assert not let_in()
            assert site.visitor().get("/login").status == 200
        wait_for(let_in)
