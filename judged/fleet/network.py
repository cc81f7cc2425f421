"""Where the fleet meets: at a nats-server of the daemon's own, or at an existing cluster."""

import asyncio
import secrets
import socket
import ssl
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from msgspec.structs import replace

from judged.errors import InputError
from judged.fleet import server, wire
from judged.fleet.scaling import LastingScaling
from judged.fleet.server import NatsServer
from judged.sandbox import SandboxName
from judged.schema.fleet import Invitation
from judged.store import fleet
from judged.store.database import Database
from judged.store.fleet import FleetSecrets, InvitedMachine
from judged.store.folder import DataFolder

if TYPE_CHECKING:
    from judged.fleet.transport import NatsTransport

_EVERYWHERE = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}  # and where the daemon finds it then
_NATS_PORT = 4222


class FleetNetwork:
    """Make one with `fleet_network`."""

    def __init__(
        self, transport: "NatsTransport", way: Invitation, own: NatsServer | None, folder: Path
    ) -> None:
        self.transport, self.scaling = transport, LastingScaling(folder / "wanted")
        self._way, self._server = way, own

    def invitation(self, machine: InvitedMachine, address: str | None) -> Invitation:
        """What the machine needs to join. `address` is the HOST or HOST:PORT that it calls instead."""
        url = self._way.url
        if address:
            url = _url(urlsplit(url).scheme, *_host_and_port(address, urlsplit(url).port, "--address"))
        user = server.user_of(machine.name)
        return replace(self._way, url=url, name=machine.name, user=user, password=machine.password)

    def permissions(self, machines: Iterable[InvitedMachine]) -> str:
        passwords = {machine.name: machine.password for machine in machines if machine.standing != "revoked"}
        return server.users(self._way.password, passwords)

    def allow(self, machines: Iterable[InvitedMachine]) -> None:
        """Lets in just those of the machines that are not revoked."""
        allowed = {machine.name: machine for machine in machines if machine.standing != "revoked"}
        for name in self.transport.peers.keys() - allowed.keys():
            self.transport.shut_out(name)
        for name in allowed.keys() - self.transport.peers.keys():
            self.transport.admit(name)
        if self._server:
            self._server.configure(self.permissions(allowed.values()))


@asynccontextmanager
async def fleet_network(
    db: Database, data: DataFolder, address: str, issuer: Path | None, sandbox: SandboxName
) -> AsyncIterator[FleetNetwork]:
    """Serves at HOST:PORT, or uses the cluster at a URL. `issuer` has signed that cluster's certificate."""
    from judged.fleet.transport import NatsTransport  # a daemon with no fleet need not load NATS

    cluster = "://" in address
    if issuer and not address.startswith("tls://"):
        raise InputError("fleet_ca goes with a fleet at a tls:// address")
    scheme, _, place = address.rpartition("://")
    if cluster and (scheme not in ("tls", "nats") or "@" in place):
        raise InputError(
            "a NATS cluster is given as tls://HOST:PORT or nats://HOST:PORT, with no user; "
            "`judge fleet permissions` prints the users that it needs"
        )
    host, port = _host_and_port(place, _NATS_PORT if cluster else None, "--fleet")
    kept = fleet.secrets(db.reader) or FleetSecrets(new_password(), "", "")
    if not cluster and not kept.certificate:
        kept = FleetSecrets(kept.password, *await asyncio.to_thread(server.new_certificate))
    await db.write(lambda db: fleet.save_secrets(db, kept))
    way = Invitation(url=_url(scheme or "tls", host, port), user=wire.DAEMON_USER, password=kept.password)
    (folder := data.path / "fleet").mkdir(0o700, exist_ok=True)
    if cluster:
        own, inside = None, (way := replace(way, certificate=_certificate(issuer) if issuer else ""))
    else:
        own = NatsServer(folder, host or "0.0.0.0", port, kept.certificate, kept.key)
        way = replace(way, certificate=kept.certificate, certificate_name=server.CERTIFICATE_NAME)
        inside = replace(way, url=_url("tls", _EVERYWHERE.get(host, host), port))
        way = replace(way, url=_url("tls", socket.gethostname() if host in _EVERYWHERE else host, port))
    network = FleetNetwork(NatsTransport(inside, data.snapshots, sandbox), way, own, folder)
    network.allow(fleet.machines(db.reader).values())
    async with own.running() if own else nullcontext():
        yield network


def new_password() -> str:
    return secrets.token_hex(24)


def _host_and_port(address: str, usual_port: int | None, option: str) -> tuple[str, int]:
    try:
        parts = urlsplit(f"//{address}")
        port = usual_port if parts.port is None else parts.port
        if port and parts.netloc == address and address.isprintable() and not {" ", "@"} & set(address):
            return parts.hostname or "", port
    except ValueError:
        pass
    raise InputError(f"{option} takes HOST:PORT, such as judge.example.org:4222, not {address!r}")


def _url(scheme: str, host: str, port: int) -> str:
    return f"{scheme}://{f'[{host}]' if ':' in host else host}:{port}"


def _certificate(path: Path) -> str:
    try:
        text = path.read_text(encoding="utf-8-sig")
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=text)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"fleet_ca: cannot read a PEM certificate from {path}: {error}") from None
    if "PRIVATE KEY" in text:
        raise InputError(f"fleet_ca: {path} holds a private key, which every invitation would carry")
    return text
