"""The daemon's HTTP API, over its socket or a saved login. It imports little, since every command waits."""

import http.client
import json
import socket
import ssl
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import IO, Any, NamedTuple
from urllib.parse import quote, urlencode, urlsplit

import typer

from judged.daemon.places import SYSTEM_SOCKET, own_socket
from judged.errors import InputError, JudgeError
from judged.folders import config_folders

_CONNECT_SECONDS = 15
_RECONNECT_SECONDS = 300
_RETRY_SECONDS = 0.2
_SILENT_SECONDS = 60  # a stream carries a keep-alive well within this


class Login(NamedTuple):
    url: str
    token: str = ""
    authority: str | None = None  # the certificates to trust in place of the system's, as PEM


def login_file() -> Path:
    return config_folders()[-1] / "login.json"


def saved_login() -> Login | None:
    try:
        return Login(**json.loads(login_file().read_bytes()))
    except (FileNotFoundError, PermissionError):
        return None
    except (ValueError, TypeError):
        raise InputError(f"{login_file()} is damaged; delete it, or use `judge login` again") from None


def origin(url: str) -> str:
    """The address of any of the judge's pages will do."""
    try:
        parts = urlsplit(url.strip())
        if (
            parts.scheme in ("http", "https")
            and parts.hostname
            and parts.port != 0
            and "@" not in parts.netloc
        ):
            return f"{parts.scheme}://{parts.netloc.encode('idna').decode()}"
    except ValueError:
        pass
    raise InputError(f"{url!r} is not an address such as https://judge.example.org or http://10.0.0.5:8080")


def _connection(login: Login) -> http.client.HTTPConnection:
    scheme, host, *_ = urlsplit(login.url)
    try:
        if scheme == "http":
            return http.client.HTTPConnection(host, timeout=_CONNECT_SECONDS)
        context = ssl.create_default_context(cadata=login.authority)
        return http.client.HTTPSConnection(host, timeout=_CONNECT_SECONDS, context=context)
    except http.client.InvalidURL as error:
        raise InputError(f"{login.url} is not an address: {error}") from None
    except ssl.SSLError:
        raise InputError("the file given as --ca holds no PEM certificate") from None


def read_password(confirm: bool = False) -> str:
    """Never from an argument, which other users of the machine could read."""
    if not sys.stdin.isatty():
        return sys.stdin.readline().rstrip("\r\n")
    return str(typer.prompt("Password", hide_input=True, confirmation_prompt=confirm, err=True))


class NoDaemon(InputError):
    pass


class ConnectionLost(JudgeError):
    pass


class _UnixConnection(http.client.HTTPConnection):
    def __init__(self, paths: list[Path]) -> None:
        super().__init__("judge")
        self._paths = paths

    def connect(self) -> None:
        for path in self._paths:
            self.sock = socket.socket(socket.AF_UNIX)
            try:
                return self.sock.connect(str(path))
            except OSError as error:
                self.close()
                reason = error.strerror or error
        places = " or ".join(map(str, self._paths))
        raise NoDaemon(f"no daemon at {places} ({reason}); start one with `judge serve`, or give --socket")


def connect(socket_path: Path | None, as_user: str | None = None) -> "Client":
    """With no socket named, a saved login comes first, then the user's own daemon, then the system's."""
    headers = {} if as_user is None else {"X-Judge-User": as_user}
    if socket_path is None and (login := saved_login()):
        return connect_to(login, headers)
    paths = [socket_path] if socket_path else [own_socket(), SYSTEM_SOCKET]
    return Client(lambda: _UnixConnection(paths), headers)


def connect_to(login: Login, headers: dict[str, str] | None = None) -> "Client":
    token = {"Authorization": f"Bearer {login.token}"} if login.token else {}
    return Client(lambda: _over_tcp(login), token | (headers or {}))


def _over_tcp(login: Login) -> http.client.HTTPConnection:
    connection = _connection(login)
    try:
        connection.connect()
    except OSError as error:
        connection.close()
        if reason := getattr(error, "verify_message", None):
            advice = "if it is your own, log in with --ca FILE"
            raise InputError(f"the certificate of {login.url} is not trusted ({reason}); {advice}") from None
        raise NoDaemon(f"cannot reach {login.url}: {error.strerror or error}") from None
    return connection


def url(*parts: object, **query: object) -> str:
    """`url("problems", slug, cursor=None)`, with each part quoted and empty parameters left out."""
    if "" in parts:
        raise InputError("a name or number is empty")
    path = "/".join(quote(str(part), safe="", errors="surrogateescape") for part in ("v1", *parts))
    given = urlencode({name: value for name, value in query.items() if value}, errors="surrogateescape")
    return f"/{path}?{given}" if given else f"/{path}"


class Client:
    def __init__(
        self, new_connection: Callable[[], http.client.HTTPConnection], headers: dict[str, str]
    ) -> None:
        self._new_connection = new_connection
        self._headers = headers
        self._reached = False
        self._gone_since: float | None = None

    def get(self, path: str) -> Any:
        return self.call("GET", path)

    def call(
        self, method: str, path: str, document: object = None, headers: dict[str, str] | None = None
    ) -> Any:
        body = None if document is None else json.dumps(document).encode()
        headers = {"Content-Type": "application/json", **(headers or {})}
        with self.open(method, path, body, headers) as response:
            return json.loads(response.read())

    def upload(self, path: str, file: IO[bytes]) -> Any:
        size = file.seek(0, 2)
        file.seek(0)
        with self.open("PUT", path, file, {"Content-Length": str(size)}) as response:
            return json.loads(response.read())

    def download(self, path: str, file: IO[bytes]) -> None:
        with self.open("GET", path) as response:
            while chunk := response.read(1 << 20):
                file.write(chunk)
            if response.length:  # reading in parts does not notice that a body was cut short
                raise http.client.IncompleteRead(b"")

    def events(self, path: str) -> Iterator[tuple[str, Any]]:
        """The events of one connection to a stream."""
        with self.open("GET", path, timeout=_SILENT_SECONDS) as response:
            name = ""
            for line in response:
                if line.startswith(b"event: "):
                    name = line[7:].decode().strip()
                elif line.startswith(b"data: ") and line.endswith(b"\n"):
                    yield name, json.loads(line[6:])

    def follow(self, path: str) -> Iterator[tuple[str, Any]]:
        """Events without end. When the connection goes, it gives "lost" and starts from the top."""
        while True:
            with self._outage_allowed():
                for event in self.events(path):
                    self._gone_since = None
                    yield event
            yield "lost", None
            time.sleep(_RETRY_SECONDS)

    def call_until_answered(
        self, method: str, path: str, document: object = None, headers: dict[str, str] | None = None
    ) -> Any:
        """For a request that is safe to repeat."""
        while True:
            with self._outage_allowed():
                answer = self.call(method, path, document, headers)
                self._gone_since = None
                return answer
            time.sleep(_RETRY_SECONDS)

    @contextmanager
    def _outage_allowed(self) -> Iterator[None]:
        """A daemon that was there and has gone is given time to come back."""
        try:
            yield
        except (NoDaemon, ConnectionLost):
            if not self._reached:
                raise
            self._gone_since = self._gone_since or time.monotonic()
            if time.monotonic() - self._gone_since > _RECONNECT_SECONDS:
                raise ConnectionLost(
                    f"the daemon went away and was not back in {_RECONNECT_SECONDS} s"
                ) from None

    @contextmanager
    def open(
        self,
        method: str,
        path: str,
        body: bytes | IO[bytes] | None = None,
        headers: dict[str, str] | None = None,
        timeout: float | None = None,
    ) -> Iterator[http.client.HTTPResponse]:
        """A response that is no error. Raises InputError for a refusal, and JudgeError for a failure."""
        sent = {**self._headers, **(headers or {})}
        if unfit := [value for value in sent.values() if not value.isprintable()]:
            raise InputError(f"{unfit[0]!r} has characters that cannot be sent")
        encoded = {name: value.encode() for name, value in sent.items()}
        with closing(self._new_connection()) as connection:
            try:
                if connection.sock is None:
                    connection.connect()
                self._reached = True
                connection.sock.settimeout(timeout)
                with suppress(ConnectionError, ssl.SSLEOFError):  # refused early; the answer says why
                    connection.request(method, path, body, encoded)
                response = connection.getresponse()
                if response.status >= 400:
                    raise _error(response)
                yield response
            except (ConnectionError, TimeoutError, ssl.SSLError, http.client.HTTPException):
                raise ConnectionLost("the connection to the daemon was lost") from None


def chosen_contest(client: Client, contest: str | None) -> str:
    """The contest that was named, or else the only one that can be meant."""
    if contest:
        return contest
    known = client.get(url("contests"))["contests"]
    known = [one for one in known if one["my_team"]] or known
    for state in "running", "upcoming", "ended":
        ids: list[str] = [one["id"] for one in known if one["state"] == state]
        if len(ids) > 1:
            raise InputError(f"say which contest: {', '.join(ids)}")
        if ids:
            return ids[0]
    raise InputError("there is no contest yet")


def _error(response: http.client.HTTPResponse) -> Exception:
    try:
        message = json.loads(response.read())["message"]
    except (ValueError, KeyError, TypeError):
        message = f"the server answered {response.status} {response.reason}"
    if response.status in (502, 504):  # a proxy, with no daemon behind it for now
        return ConnectionLost(message)
    return JudgeError(message) if response.status >= 500 else InputError(message)
