"""Where the socket and the data are by default. Clients import this, so it stays light."""

import os
from pathlib import Path

SYSTEM_SOCKET = Path("/run/judge/judge.sock")


def own_socket() -> Path:
    runtime = os.environ.get("XDG_RUNTIME_DIR")
    return Path(runtime or Path.home() / ".local/state", "judge", "judge.sock")


def serving_socket() -> Path:
    """The system's for root and for the service, which is given that folder; else the user's own."""
    return SYSTEM_SOCKET if os.geteuid() == 0 or os.access(SYSTEM_SOCKET.parent, os.W_OK) else own_socket()


def default_data() -> Path:
    if os.geteuid() == 0:
        return Path("/var/lib/judge")
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share", "judge")
