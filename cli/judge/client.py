"""The daemon's HTTP API, over its socket or a saved login. It imports little, since every command waits."""

import http.client
import socket
import ssl
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import IO, TypeVar
from urllib.parse import quote, urlencode, urlsplit

import msgspec
from msgspec import Struct

from judged.daemon.places import SYSTEM_SOCKET, own_socket
from judged.errors import InputError, JudgeError
from judged.folders import config_folders

_Reply = TypeVar("_Reply")

_CONNECT_SECONDS = 15
_STARTING_SECONDS = 1  # for `judge serve &` to bind its socket, where callers then queue
_RECONNECT_SECONDS = 300
_RETRY_SECONDS = 0.2
_SILENT_SECONDS = 60  # a stream carries a keep-alive well within this


class NoDaemon(InputError):
    """Nothing answers at the socket or the address."""


class ConnectionLost(JudgeError):
    """The daemon was there, and went away before it had answered."""


class StrangeReply(JudgeError):
    """The answer is not what the API promises."""


class SavedLogin(Struct, frozen=True):
    """What `judge login` keeps, by which commands reach a daemon on another machine."""

    url: str
    token: str = ""
    authority: str | None = None  # the certificates to trust in place of the system's, as PEM


def login_file() -> Path:
    return config_folders()[-1] / "login.json"


def saved_login() -> SavedLogin | None:
    try:
        return msgspec.json.decode(login_file().read_bytes(), type=SavedLogin)
    except (FileNotFoundError, PermissionError):
        return None
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise InputError(f"{login_file()} is damaged; delete it, or use `judge login` again") from None


def url(*parts: object, query: Struct | None = None) -> str:
    """The path of an endpoint, with each part quoted and the query's empty fields left out."""
    if "" in parts:
        raise InputError("a name or number is empty")
    path = "/".join(quote(str(part), safe="", errors="surrogateescape") for part in ("v1", *parts))
    fields = msgspec.structs.asdict(query) if query else {}
    given = {name: 1 if value is True else value for name, value in fields.items() if value}
    return f"/{path}?{urlencode(given, errors='surrogateescape')}" if given else f"/{path}"


class Client:
    """Sends the structs of `judged.schema`. Each call first names the struct that the answer is read into."""

    def __init__(
        self, dial: Callable[[], http.client.HTTPConnection], headers: dict[str, str], address: str = ""
    ) -> None:
        self.address = address  # empty on the socket
        self._dial = dial
        self._headers = headers
        self._reached = False
        self._gone_since: float | None = None

    def get(self, reply: type[_Reply], path: str) -> _Reply:
        return self.call(reply, "GET", path)

    def call(
        self,
        reply: type[_Reply],
        method: str,
        path: str,
        request: Struct | Mapping[str, object] | None = None,
        headers: dict[str, str] | None = None,
    ) -> _Reply:
        try:
            body = None if request is None else msgspec.json.encode(request)
        except UnicodeEncodeError as error:
            raise InputError(f"{error.object!a} is not UTF-8 text") from None
        headers = {"Content-Type": "application/json", **(headers or {})}
        with self.open(method, path, body, headers) as response:
            return _decode(response.read(), reply)

    def call_until_answered(
        self,
        reply: type[_Reply],
        method: str,
        path: str,
        request: Struct | None = None,
        headers: dict[str, str] | None = None,
    ) -> _Reply:
        """Calls again across a restart of the daemon, so the request must be safe to repeat."""
        while True:
            with self._outage_allowed():
                answer = self.call(reply, method, path, request, headers)
                self._gone_since = None
                return answer
            time.sleep(_RETRY_SECONDS)

    def upload(self, reply: type[_Reply], path: str, file: IO[bytes]) -> _Reply:
        size = file.seek(0, 2)
        file.seek(0)
        with self.open("PUT", path, file, {"Content-Length": str(size)}) as response:
            return _decode(response.read(), reply)

    def download(self, path: str, file: IO[bytes]) -> None:
        with self.open("GET", path) as response:
            while chunk := response.read(1 << 20):
                file.write(chunk)
            if response.length:  # reading in parts does not notice that a body was cut short
                raise http.client.IncompleteRead(b"")

    def follow(self, kinds: Mapping[str, type[_Reply]], path: str) -> Iterator[_Reply | None]:
        """A stream's events that `kinds` names, without end. After a None, it starts from the top again."""
        while True:
            with self._outage_allowed(), self.open("GET", path, timeout=_SILENT_SECONDS) as response:
                kind = None
                for line in response:
                    if line.startswith(b"event: "):
                        kind = kinds.get(line[7:].decode().strip())
                        self._gone_since = None
                    elif kind and line.startswith(b"data: ") and line.endswith(b"\n"):
                        yield _decode(line[6:], kind)
            yield None
            time.sleep(_RETRY_SECONDS)

    @contextmanager
    def _outage_allowed(self) -> Iterator[None]:
        """Gives a daemon that was there and has gone time to come back."""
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
        with closing(self._dial()) as connection:
            try:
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


def connect(socket_path: Path | None, as_user: str | None = None) -> Client:
    """A client of the named socket; else of a saved login, the user's own daemon or the system's."""
    headers = {} if as_user is None else {"X-Judge-User": as_user}
    if socket_path is None and (login := saved_login()):
        return connect_to(login, headers)
    paths = [socket_path] if socket_path else [own_socket(), SYSTEM_SOCKET]
    return Client(lambda: _over_socket(paths), headers)


def connect_to(login: SavedLogin, headers: dict[str, str] | None = None) -> Client:
    token = {"Authorization": f"Bearer {login.token}"} if login.token else {}
    return Client(lambda: _over_tcp(login), token | (headers or {}), login.url)


def chosen_contest(client: Client, contest: str | None) -> str:
    """The contest that was named, or else the only one that can be meant."""
    if contest:
        return contest
    from judged.schema.contests import ContestList

    known = client.get(ContestList, url("contests")).contests
    known = [one for one in known if one.my_team] or known
    for state in "running", "upcoming", "ended":
        ids = [one.id for one in known if one.state == state]
        if len(ids) > 1:
            raise InputError(f"say which contest: {', '.join(ids)}")
        if ids:
            return ids[0]
    raise InputError("there is no contest yet")


def _over_socket(paths: list[Path]) -> http.client.HTTPConnection:
    connection = http.client.HTTPConnection("judge")
    deadline = time.monotonic() + _STARTING_SECONDS
    while True:
        for path in paths:
            connection.sock = socket.socket(socket.AF_UNIX)
            try:
                connection.sock.connect(str(path))
                return connection
            except OSError as error:
                connection.close()
                reason = error.strerror or error
        if time.monotonic() > deadline:
            places = " or ".join(map(str, paths))
            advice = "start one with `judge serve`, or give --socket"
            raise NoDaemon(f"no daemon at {places} ({reason}); {advice}")
        time.sleep(0.02)


def _over_tcp(login: SavedLogin) -> http.client.HTTPConnection:
    scheme, host, *_ = urlsplit(login.url)
    try:
        if scheme == "http":
            connection = http.client.HTTPConnection(host, timeout=_CONNECT_SECONDS)
        else:
            context = ssl.create_default_context(cadata=login.authority)
            connection = http.client.HTTPSConnection(host, timeout=_CONNECT_SECONDS, context=context)
    except http.client.InvalidURL as error:
        raise InputError(f"{login.url} is not an address: {error}") from None
    except ssl.SSLError:
        raise InputError("the file given as --ca holds no PEM certificate") from None
    try:
        connection.connect()
    except OSError as error:
        connection.close()
        if reason := getattr(error, "verify_message", None):
            advice = "if it is your own, log in with --ca FILE"
            raise InputError(f"the certificate of {login.url} is not trusted ({reason}); {advice}") from None
        raise NoDaemon(f"cannot reach {login.url}: {error.strerror or error}") from None
    return connection


def _decode(body: bytes, reply: type[_Reply]) -> _Reply:
    try:
        return msgspec.json.decode(body, type=reply)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise StrangeReply(f"cannot read the daemon's answer ({error}); is it of another version?") from None


def _error(response: http.client.HTTPResponse) -> Exception:
    from judged.schema.status import ErrorReply

    try:
        message = _decode(response.read(), ErrorReply).message
    except StrangeReply:
        message = f"the server answered {response.status} {response.reason}"
    if response.status in (502, 504):  # a proxy, with no daemon behind it for now
        return ConnectionLost(message)
    return JudgeError(message) if response.status >= 500 else InputError(message)
