"""The judge's end of one launcher."""

import _socket
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from msgspec.structs import asdict

from judged.errors import JudgeError
from judged.sandbox import identity, machine
from judged.sandbox.command import SYSTEM_PATH, Command, Content
from judged.sandbox.launcher.linux import memory_file
from judged.sandbox.launcher.wire import PROGRAM, WORK, receive, send
from judged.sandbox.view import Mounts

_ENVIRONMENT = {"PATH": SYSTEM_PATH, "HOME": WORK, "TMPDIR": WORK, "LANG": "C.UTF-8"}
_BOOT = "import sys; sys.path += sys.argv[1:]; from launcher.main import main; main()"


class Cancelled(Exception):
    """A run was ended by its `Cancel`, or because the sandbox is closing."""


class LauncherDied(JudgeError):
    """A launcher ended unasked. The message has its last words."""


class Cancel:
    """A switch that ends every run that was or will be given it. Any thread may set it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._channels: list[int] = []
        self._branches: set[Cancel] = set()
        self._set = False

    def set(self) -> None:
        with self._lock:
            self._set = True
            while self._channels:
                with suppress(OSError):
                    send(self._channels.pop(), None)
            for branch in self._branches:
                branch.set()

    def is_set(self) -> bool:
        return self._set

    @contextmanager
    def branch(self) -> Iterator["Cancel"]:
        """A switch that this one sets too, but not the other way round."""
        with self._lock:
            self._branches.add(branch := Cancel())
            branch._set = self._set
        try:
            yield branch
        finally:
            with self._lock:
                self._branches.remove(branch)

    def check(self) -> None:
        if self._set:
            raise Cancelled

    def reply(self, channel: int) -> Any:
        """Wait for a launcher's reply, and have it cut the run short if this is set meanwhile."""
        with self._lock:
            self._channels.append(channel)
        if self._set:
            self.set()
        try:
            return receive(channel)
        finally:
            with self._lock, suppress(ValueError):
                self._channels.remove(channel)


class Slot:
    """One launcher process, which serves one request at a time."""

    def __init__(self, settings: dict[str, Any], core: int) -> None:
        """Start a launcher, without waiting for it."""
        self.core = core
        self.runs = 0
        self._gvisor = bool(settings["runsc"])
        self._ready = self._hung_up = False
        with ExitStack() as resources:
            spare = settings["namespaces"] and identity.spare_uids()
            self._pair = identity.claim_pair(resources) if spare else None
            self._user_namespace = settings["namespaces"] and not identity.privileged()
            self._socket, theirs = _socket.socketpair()
            paths = [Path(__file__).parent]
            if not settings["cgroups"] and (psutil := find_spec("psutil")):
                paths.append(Path(str(psutil.origin)).parents[1])
            self._stderr = memory_file()
            resources.callback(os.close, self._stderr)
            self._process = subprocess.Popen(
                [sys.executable, "-I", "-S", "-c", _BOOT, *paths],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=self._stderr,
                cwd="/",
                env={name: os.environ[name] for name in ("LD_LIBRARY_PATH",) if name in os.environ},
                start_new_session=True,  # Ctrl-C is for the judge, which then closes the channel
            )
            theirs.close()
            resources.callback(self._process.wait)
            resources.callback(self._socket.close)
            own = {"name": os.urandom(6).hex(), "user_namespace": self._user_namespace}
            with suppress(ConnectionError):  # it has died already, and `request` will say of what
                send(self._socket.fileno(), settings | own | {"uids": identity.uids_inside(self._pair)})
            self._resources = resources.pop_all()

    def request(
        self, core: int, specs: list[dict[str, Any]], argument: Content | int | None, cancel: Cancel
    ) -> Any:
        """Run one flattened command on its input, or two in a conversation, and return the raw result."""
        channel = self._socket.fileno()
        try:
            if not self._ready:
                if self._user_namespace:
                    _unwrap(receive(channel))
                    identity.map_ids(self._process.pid, self._pair, self._gvisor)
                    send(channel, None)
                _unwrap(receive(channel))
                self._ready = True
            self.core = core
            self.runs += 1
            send(channel, (core, specs, _content(argument)))
            return _unwrap(cancel.reply(channel))
        except (EOFError, ConnectionError):
            if self._hung_up:
                raise Cancelled from None
            raise LauncherDied(self._cause_of_death()) from None
        except OSError as error:
            raise JudgeError(f"the sandbox failed: {error}") from None

    def _cause_of_death(self) -> str:
        code = self._process.wait()
        number = -code if code < 0 else code - 128  # its parent passes a signal on as a shell does
        ending = signal.strsignal(number) if 0 < number < signal.NSIG else f"exit code {code}"
        said = os.pread(self._stderr, 1 << 16, 0).decode(errors="replace").strip()
        python = sys.version.split()[0]
        return f"the sandbox's launcher died ({ending}, Python {python})" + (
            f": {said[-1500:]}" if said else ""
        )

    def alive(self) -> bool:
        return self._process.poll() is None

    def hang_up(self) -> None:
        """Tell the launcher to end its run and itself. Safe while another thread waits in `request`."""
        self._hung_up = True
        with suppress(OSError):
            self._socket.shutdown(_socket.SHUT_WR)

    def close(self) -> None:
        self._resources.close()


def _unwrap(reply: tuple[str, Any]) -> Any:
    kind, value = reply
    if kind == "cancelled":
        raise Cancelled
    if kind == "error":
        raise OSError(value)
    return value


def _content(content: Content | int | None) -> bytes | str | int | None:
    return os.path.abspath(content) if isinstance(content, Path) else content


def flatten(command: Command, mounts: Mounts, repairs: int = 0) -> dict[str, Any]:
    """A command as the plain values of a launcher's `Spec`. No server outlives one of the `repairs`."""
    server = command.server
    for name in command.files:
        if name.startswith("/") or ".." in name.split("/"):
            raise JudgeError(f"the file name {name!r} leaves the working directory")
    return asdict(command.limits) | {
        "stack_bytes": machine.reservable_memory(command.limits.memory_bytes),
        "file_bytes": command.limits.scratch_bytes,
        "argv": command.argv,
        "built": command.argv[0].startswith(f"{PROGRAM}/"),
        "env": _ENVIRONMENT | command.env,
        "policy": command.policy,
        "reads_proc": command.reads_proc,
        "may_leak": command.secret and not command.trusted,
        **asdict(mounts.view),
        "mounts": mounts.folders,
        "files": {name: _content(content) for name, content in command.files.items()},
        "collect": command.collect,
        "server": server and (f"{server.owner} {command.secret} {repairs}", server.argv, server.arguments),
    }
