"""A real daemon that listens on a loopback port, and people who visit it."""

import http.client
import json
import re
import shutil
from contextlib import closing, contextmanager
from urllib.parse import urlencode, urlsplit

import pytest

from tests.daemon.contests.arena import Arena
from tests.served import Answer

PASSWORD = "correct horse"


class Site(Arena):
    def __init__(self, arguments=(), **settings):
        super().__init__(arguments=("--listen", "127.0.0.1:0", *arguments), **settings)

    @property
    def url(self):
        return re.findall(r"listening url=(\S+)", self.log.read_text())[-1]

    @property
    def port(self):
        return urlsplit(self.url).port

    def password(self, name, role="contestant", chosen=PASSWORD):
        """Adds the account if need be. `chosen=None` has a password generated."""
        self.call("POST", "/v1/users", {"name": name, "role": role})
        return self.ok("POST", f"/v1/users/{name}/password", {"password": chosen})["password"]

    def visitor(self, name=None, role="contestant"):
        """With both a cookie and a token, if there is a name."""
        visitor = Visitor(self.port)
        if name:
            given = {"name": name, "password": self.password(name, role)}
            visitor.token = visitor.call("POST", "/v1/tokens", given).json["token"]
            assert visitor.log_in(**given).status == 303
        return visitor


class Visitor:
    def __init__(self, port, address="127.0.0.1"):
        self.port, self.address = port, address
        self.cookie = self.token = self.csrf = None

    @contextmanager
    def request(self, method, path, body=None, headers=None):
        own = {"Cookie": self.cookie, "Authorization": self.token and f"Bearer {self.token}"}
        headers = {name: value for name, value in (own | (headers or {})).items() if value}
        connection = http.client.HTTPConnection("127.0.0.1", self.port, 120, (self.address, 0))
        with closing(connection):
            connection.request(method, path, json.dumps(body) if isinstance(body, dict) else body, headers)
            yield connection.getresponse()

    def call(self, method, path, body=None, headers=None):
        with self.request(method, path, body, headers) as response:
            return Answer(response.status, response.headers, response.read())

    def get(self, path, headers=None):
        return self.call("GET", path, headers=headers)

    def text(self, path):
        answer = self.get(path)
        assert answer.status == 200, answer
        return answer.body.decode()

    def post(self, path, headers=None, **fields):
        kind = {"Content-Type": "application/x-www-form-urlencoded"}
        return self.call("POST", path, urlencode({"csrf": self.csrf} | fields), kind | (headers or {}))

    def upload(self, files, **fields):
        """Submits (name, content) pairs as a browser does."""
        parts = [(f'name="{name}"', value.encode()) for name, value in ({"csrf": self.csrf} | fields).items()]
        parts += [(f'name="files"; filename="{name}"', content) for name, content in files]
        head = b"--edge\r\nContent-Disposition: form-data; %s\r\n\r\n%s\r\n"
        body = b"".join(head % (names.encode(), content) for names, content in parts) + b"--edge--\r\n"
        return self.call("POST", "/submissions", body, {"Content-Type": "multipart/form-data; boundary=edge"})

    def log_in(self, name, password, **fields):
        answer = self.post("/login", name=name, password=password, **fields)
        if answer.status == 303:
            self.cookie = answer.headers["Set-Cookie"].partition(";")[0]
            self.csrf = re.search(r'name="csrf" value="(\w+)"', self.text("/"))[1]
        return answer

    def events(self, path):
        with self.request("GET", path) as response:
            assert response.status == 200, response.read()
            for line in response:
                if line.startswith(b"event: "):
                    yield line[7:].decode().strip(), json.loads(response.readline()[6:])


def submitted(answer):
    """The id of the submission that a form led to."""
    assert answer.status == 303, answer.body
    return int(answer.headers["Location"].rpartition("/")[2])


_QUIET_CHROMIUM = [
    *("--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"),
    *("--disable-sync", "--no-first-run", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
]
_QUIET_FIREFOX = {"network.dns.disabled": True, "network.proxy.type": 0}


@contextmanager
def launched(name="chromium"):
    """The system's Chromium or Firefox, headless, and unable to look up any host."""
    programs = ("chromium", "chromium-browser") if name == "chromium" else ("firefox-esr", "firefox")
    if not (program := next(filter(None, map(shutil.which, programs)), None)):
        pytest.skip(f"{name} is not on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as driver:
        if name == "chromium":
            browser = driver.chromium.launch(executable_path=program, args=_QUIET_CHROMIUM)
        else:
            browser = driver.firefox.launch(
                executable_path=program, channel="moz-firefox", firefox_user_prefs=_QUIET_FIREFOX
            )
        try:
            yield browser
        finally:
            browser.close()
