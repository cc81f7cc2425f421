"""The native backend with fork servers: an interpreter starts once, and each of its runs is a fork of it.

A server is an ordinary guest, with the command's own files, cgroup and limits, that stays between requests.
It serves only commands that are the same but for their arguments and working files, and have the same owner.
Whatever goes wrong in a run ends the server too, and so does a few seconds' rest.
"""

import _socket
import marshal
import os
import select
import stat
import sys
import time
from contextlib import ExitStack, suppress

from . import scratch
from .backend import Guest
from .native import Native
from .wire import MOST_SERVERS, LauncherSettings, Spec

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .backend import Furnish

_REST_SECONDS = 5
_START_SECONDS = 30


class NativeWithServers(Native):
    """It needs namespaces and cgroups, to hold a server in and to end what a fork leaves behind."""

    def __init__(self, settings: LauncherSettings) -> None:
        super().__init__(settings)
        self._servers: dict[str, _Server] = {}  # the one used longest ago first
        self._unable = ""  # the last kind of server that did not start

    def start(
        self, spec: Spec, index: int, stdio: tuple[int, int, int], furnish: "Furnish", cleanup: ExitStack
    ) -> Guest:
        if not spec.server or not (server := self._server_for(spec)):
            return self.start_afresh(spec, index, stdio, furnish, cleanup)
        cleanup.callback(server.tidy)
        return server.fork(spec.server[2], stdio, furnish)

    def rest(self, channel: int) -> None:
        """Close the servers that are no longer used, until there is a request or none is left."""
        while self._servers:
            self._prune()
            poller = select.poll()
            poller.register(channel, select.POLLIN)
            if self._servers and poller.poll(1000):
                return

    def close(self) -> None:
        while self._servers:
            self._servers.popitem()[1].close()

    def _prune(self) -> None:
        for kind, server in list(self._servers.items()):
            if not server.alive or time.monotonic() > server.used + _REST_SECONDS:
                self._servers.pop(kind).close()

    def _server_for(self, spec: Spec) -> "_Server | None":
        assert spec.server
        owner, argv, _ = spec.server
        limits = spec.cpu_ms, spec.memory_bytes, spec.file_bytes, spec.tasks
        kind = repr((owner, argv, spec.env, spec.base, spec.shown, spec.hidden, spec.mounts, limits))
        server = self._servers.pop(kind, None)
        if server and (server.room < spec.scratch_bytes or _readable(server.channel, 0)):  # it has died
            server.close()
            server = None
        if not server and kind != self._unable:
            if len(self._servers) == MOST_SERVERS:
                self._servers.pop(next(iter(self._servers))).close()
            index = min({*range(2, 2 + MOST_SERVERS)} - {other.index for other in self._servers.values()})
            server = _Server(self, spec, index)
            if not server.alive:
                server.close()
                server, self._unable = None, kind
        if server:
            self._servers[kind] = server
        return server


class _Server:
    """A guest that forks on request. While a fork runs, this stands for it as its Guest."""

    stdout_file: int | None = None
    relays = False

    def __init__(self, backend: Native, spec: Spec, index: int) -> None:
        assert spec.server
        self.index, self.room, self.used = index, 2 * spec.scratch_bytes, time.monotonic()
        changed = {"argv": spec.server[1], "policy": "server", "scratch_bytes": self.room}
        self._socket, theirs = _socket.socketpair()
        self.channel = self.ended = self._socket.fileno()
        self._uid, self._cpu_before, self._running = -1, 0.0, True

        def note_uid(work: int, uid: int) -> None:
            self._uid = uid

        with ExitStack() as resources:
            resources.callback(self._socket.close)
            with ExitStack() as ends:
                ends.callback(theirs.close)
                _, writer = backend.pipe(resources)
                ends.callback(os.close, writer)
                own = Spec(vars(spec) | changed)
                self._guest = backend.start_afresh(
                    own, index, (theirs.fileno(), writer, writer), note_uid, resources
                )
            resources.callback(self._kill)
            self.alive = _readable(self.channel, _START_SECONDS) and os.read(self.channel, 1) == b"+"
            self._resources = resources.pop_all()
        self.pid, self.work, self.interval = self._guest.pid, self._guest.work, self._guest.interval

    def fork(self, arguments: list[str], stdio: tuple[int, int, int], furnish: "Furnish") -> Guest:
        furnish(self.work, self._uid)
        with suppress(OSError):
            os.sched_setaffinity(self.pid, os.sched_getaffinity(0))
        self._cpu_before = self._guest.cpu_seconds()
        descriptors = b"".join(fd.to_bytes(4, sys.byteorder) for fd in stdio)
        body = marshal.dumps(list(arguments), 2)
        size = len(body).to_bytes(4, "little")
        self._socket.sendmsg([size], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, descriptors)])
        self._socket.sendall(body)
        return self

    def members(self) -> list[int]:
        return [pid for pid in self._guest.members() if pid != self.pid]

    def cpu_seconds(self) -> float:
        return self._guest.cpu_seconds() - self._cpu_before

    def exceeded(self) -> bool:
        return False  # the cgroup sees to that

    def overfull(self) -> bool:
        return False  # the tmpfs refuses the write itself

    def end(self) -> tuple[int, float, int, bool]:
        reply = os.read(self.channel, 8) if _readable(self.channel, 0) else None
        code = int.from_bytes(reply, "little", signed=True) if reply and len(reply) == 2 else None
        meter = self._guest.meter
        if code is not None and code >= 0 and len(self._guest.members()) == 1:
            cpu, peak, out_of_memory = meter.totals(0, 0)
            self.alive = not out_of_memory
        else:  # it was stopped, or has left processes behind
            self._running = self.alive = False
            own_code, cpu, peak, out_of_memory = self._guest.end()
            if reply == b"" and not out_of_memory:
                raise OSError(f"the fork server of one of the jury's programs died, with code {own_code}")
            code = own_code if code is None else code
        return code, cpu - self._cpu_before, peak, out_of_memory

    def tidy(self) -> None:
        """Empty the working directory for the next run."""
        self.used, alive, self.alive = time.monotonic(), self.alive, False
        with suppress(OSError):
            for name, status in reversed(list(scratch.walk(self.work))) if alive else ():
                (os.rmdir if stat.S_ISDIR(status.st_mode) else os.unlink)(name, dir_fd=self.work)
            self.alive = alive

    def close(self) -> None:
        self._resources.close()

    def _kill(self) -> None:
        if self._running:
            with suppress(MemoryError):  # of the host, which now concerns no run
                self._guest.end()


def _readable(fd: int, seconds: float) -> bool:
    poller = select.poll()
    poller.register(fd, select.POLLIN)
    return bool(poller.poll(seconds * 1000))
