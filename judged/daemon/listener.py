"""The TCP port, which serves the pages and the API."""

import asyncio
import logging
import resource
import socket
import ssl
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from ipaddress import ip_address
from pathlib import Path
from typing import NamedTuple, cast

import psutil
from aiohttp import web
from aiohttp.http import HttpProcessingError

from judged import addresses
from judged.api.app import add_api
from judged.daemon.places import BACKLOG
from judged.daemon.settings import DaemonSettings
from judged.errors import InputError
from judged.http.calls import new_app
from judged.log import log
from judged.services.bundle import Services
from judged.web.app import add_pages
from judged.web.login import Campus

MOST_CONNECTIONS = 20_000
IDLE_SECONDS = 75  # also for a request's headers to arrive; longer than proxies keep theirs
_HANDSHAKE_SECONDS = 10


class Endpoint(NamedTuple):
    host: str  # empty: every address
    port: int
    tls: ssl.SSLContext | None


def endpoint(address: str, certificate: Path | None, key: Path | None) -> Endpoint:
    host, colon, port = address.rpartition(":")
    if not (colon and port.isascii() and port.isdigit() and len(port) <= 5 and int(port) < 1 << 16):
        raise InputError(f"--listen takes HOST:PORT, such as 127.0.0.1:8080 or 0.0.0.0:8080, not {address!r}")
    return Endpoint(host.strip("[]"), int(port), _tls(certificate, key) if certificate else None)


def _tls(certificate: Path, key: Path | None) -> ssl.SSLContext:
    def no_passphrase() -> str:
        raise InputError(
            f"{key or certificate} is locked with a passphrase; a daemon needs a key without one"
        )

    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    files = f"{certificate} and {key}" if key else certificate
    try:
        context.load_cert_chain(certificate, key, no_passphrase)
    except ssl.SSLError:
        raise InputError(f"{files} must hold a certificate and its own private key, as PEM") from None
    except OSError as error:
        raise InputError(f"cannot read {files}: {error.strerror}") from None
    return context


@asynccontextmanager
async def listening(where: Endpoint, settings: DaemonSettings, services: Services) -> AsyncIterator[None]:
    logger = logging.getLogger("judged.tcp")  # anyone can send a malformed request, which is no news
    logger.addFilter(
        lambda record: not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError))
    )
    runner = web.AppRunner(
        add_pages(
            add_api(new_app(services, settings.trusted_proxies)), Campus(settings.oidc, settings.login_header)
        ),
        access_log=None,
        logger=logger,
        shutdown_timeout=2,
        keepalive_timeout=IDLE_SECONDS,
        auto_decompress=False,
    )
    await runner.setup()
    try:
        server = await _bind(where, _Door(settings, cast(web.Server, runner.server)))
        listened = _announce(where, server)
        services.accounts.url = settings.url or listened
        services.accounts.campus_sign_in = bool(settings.oidc or settings.login_header)
        try:
            yield
        finally:
            server.close()
    finally:
        await runner.cleanup()


async def _bind(where: Endpoint, door: "_Door") -> asyncio.Server:
    try:
        return await asyncio.get_running_loop().create_server(
            lambda: _Connection(door),
            where.host,
            where.port,
            backlog=BACKLOG,
            ssl=where.tls,
            ssl_handshake_timeout=_HANDSHAKE_SECONDS if where.tls else None,
        )
    except (OSError, UnicodeError) as error:
        reason = getattr(error, "strerror", error)
        raise InputError(f"cannot listen on {where.host}:{where.port}: {reason}") from None


def _announce(where: Endpoint, server: asyncio.Server) -> str:
    """Logs each address that is listened on. Returns the one that people are most likely to reach."""
    scheme = "https" if where.tls else "http"
    for host, port, *_ in (bound.getsockname() for bound in server.sockets):
        url = f"{scheme}://{f'[{host}]' if ':' in host else host}:{port}"
        exposed = not (where.tls or ip_address(host).is_loopback)
        log("listening", url=url, warning="passwords travel unencrypted; see --tls-cert" if exposed else None)
    return f"{scheme}://{_own_address()}:{port}" if ip_address(host).is_unspecified else url


def _own_address() -> str:
    """The first IPv4 address of this machine that others can reach, or else its name."""
    found = (
        one.address for each in psutil.net_if_addrs().values() for one in each if one.family == socket.AF_INET
    )
    return next((one for one in found if not ip_address(one).is_loopback), socket.gethostname())


class _Door:
    """Counts connections, so that no host can use up the descriptors that judging needs."""

    def __init__(self, settings: DaemonSettings, handlers: web.Server) -> None:
        self.handlers = handlers
        self._settings = settings
        self._room = min(MOST_CONNECTIONS, resource.getrlimit(resource.RLIMIT_NOFILE)[0] * 3 // 4)
        self._open: Counter[str] = Counter()

    def enter(self, address: str) -> bool:
        party = addresses.party(address)
        crowded = self._open[party] >= self._settings.connections_per_address
        if not self._room or (crowded and not addresses.is_within(address, self._settings.trusted_proxies)):
            return False
        self._room -= 1
        self._open[party] += 1
        return True

    def leave(self, address: str) -> None:
        party = addresses.party(address)
        self._room += 1
        self._open[party] -= 1
        if not self._open[party]:
            del self._open[party]


class _Connection(asyncio.Protocol):
    """Hands a connection to aiohttp if the door lets it in."""

    def __init__(self, door: _Door) -> None:
        self._door = door
        self._address: str | None = None
        self._handler = asyncio.Protocol()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        peer = transport.get_extra_info("peername")
        if not (peer and self._door.enter(peer[0])):
            return cast(asyncio.Transport, transport).abort()
        self._address, self._handler = peer[0], self._door.handlers()
        return self._handler.connection_made(transport)

    def connection_lost(self, error: Exception | None) -> None:
        if self._address:
            self._door.leave(self._address)
        self._handler.connection_lost(error)

    def data_received(self, data: bytes) -> None:
        self._handler.data_received(data)

    def pause_writing(self) -> None:
        self._handler.pause_writing()

    def resume_writing(self) -> None:
        self._handler.resume_writing()
