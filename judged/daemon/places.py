"""The daemon's socket, and where its data is by default. Clients import this, so it stays light."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from judged.errors import InputError

SYSTEM_SOCKET = Path("/run/judge/judge.sock")
BACKLOG = 4096


def own_socket() -> Path:
    runtime = os.environ.get("XDG_RUNTIME_DIR")
    return Path(runtime or Path.home() / ".local/state", "judge", "judge.sock")


def serving_socket() -> Path:
    """The system's for root and for the service, which is given that folder; else the user's own."""
    return SYSTEM_SOCKET if os.geteuid() == 0 or os.access(SYSTEM_SOCKET.parent, os.W_OK) else own_socket()


def _check_free(path: Path) -> None:
    if os.path.lexists(path) and not path.is_socket():
        raise InputError(f"{path} exists and is not a socket")
    with socket.socket(socket.AF_UNIX) as probe, suppress(OSError):
        probe.settimeout(1)
        probe.connect(str(path))
        raise InputError(f"another daemon is already listening on {path}")


@contextmanager
def listening_on(path: Path) -> Iterator[socket.socket]:
    """Listens on the socket. Every user may connect: the kernel tells the daemon who did."""
    with socket.socket(socket.AF_UNIX) as listener:
        try:
            with suppress(FileExistsError):
                path.parent.mkdir(parents=True)
                path.parent.chmod(0o755)
            _check_free(path)
            path.unlink(missing_ok=True)  # a killed daemon's
            listener.bind(str(path))
            listener.listen(BACKLOG)
            path.chmod(0o666)
        except OSError as error:
            raise InputError(f"cannot listen on {path}: {error.strerror or error}") from None
        ours = path.stat()
        try:
            yield listener
        finally:
            with suppress(OSError):
                if os.path.samestat(ours, path.stat()):
                    path.unlink()


def default_data() -> Path:
    if os.geteuid() == 0:
        return Path("/var/lib/judge")
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share", "judge")
