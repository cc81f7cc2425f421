"""The fleet: machines that judge for the daemon."""

from typing import Literal

from msgspec import Struct

MachineAction = Literal["drain", "resume", "accept", "revoke"]
MachineState = Literal["serving", "draining", "resting", "away", "revoked"]


class NewMachine(Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    address: str | None = None  # HOST or HOST:PORT, at which the machine reaches the fleet


class Invitation(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """All that is needed to connect to the fleet: the content of the file for `judge worker`."""

    url: str
    user: str
    password: str
    name: str = ""  # the machine's
    certificate: str = ""  # as PEM: the server's own, or its issuer's. Without one, the system's are used
    certificate_name: str = ""  # that the server's bears, where it is not the host of the URL


class MachineView(Struct, frozen=True, kw_only=True):
    name: str
    state: MachineState
    reason: str | None = None  # why it gets no jobs, or none of some kind
    workers: int = 0
    busy: int = 0
    speed: float | None = None
    accepted: bool = False  # whatever its speed
    load: float | None = None
    cache_hits: int = 0
    cache_misses: int = 0
    sandbox: str | None = None
    languages: dict[str, str] = {}  # each one's fingerprint


class MachineList(Struct, frozen=True):
    machines: list[MachineView]
    workers_wanted: int


class NatsPermissions(Struct, frozen=True):
    configuration: str  # for a NATS cluster that the daemon does not run itself
