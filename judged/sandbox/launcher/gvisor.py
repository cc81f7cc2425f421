"""The gVisor backend: each command gets a kernel of its own, in user space, inside a cgroup of the judge's.

Starting gVisor takes as long as fifty native tests, so it is done ahead, on another core:

    runsc run --detach     boots the sandbox, whose first process is a shell that waits for its orders
    start()                fills the sandbox's folders and notes what it has used so far; the shell then
                           opens the FIFOs in GATE as the command's stdio, and starts the command
    end()                  the shell has printed the exit status; every process of the cgroup is killed

The command can reach that shell, but the shell can do nothing that the command could not.

gVisor cuts a large write to a host's pipe short, and many a fast program writes its output with one call. So
the stdout of a command that runs alone is a file in memory, whose size is taken off the command's memory.
"""

import json
import os
import select
import shlex
import shutil
import stat
import time
from contextlib import ExitStack, suppress

from . import linux, scratch
from .backend import OPEN_FILES, PIPE_SIZE
from .cgroups import new_cgroup
from .linux import MS_NODEV, MS_NOSUID, mount
from .namespaces import RootStamps, isolate_launcher, lay_out_root, scratch_options
from .spawn import spawn
from .wire import PROGRAM, SUPPORT, WORK, LauncherSettings, Spec

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .backend import Furnish

GATE = "/judge/gate"
_RUN = ("--network=none", "--ignore-cgroups", "--oci-seccomp", "--host-fifo=open", "run", "--detach")
_ORDERS = f"""\
trap : HUP INT QUIT USR1 USR2 ALRM TERM  # the command may signal its whole group
exec 5>&2 2>{GATE}/log
(
    exec 3<&0 4>&1 <{GATE}/0 >{{stdout}} 2>{GATE}/2 && cd {WORK} && unset PWD OLDPWD || exit
    if [ -x {{path}} ]; then echo ready; else echo absent; fi >&4
    read go <&3
    exec {{path}} {{arguments}} 3<&- 4>&- 5>&-
); echo $?"""
_SPARES = 3  # for a program, its checker or interactor, and the next build
_START_SECONDS = 120
_HOST_TASKS = 2048  # a backstop: gVisor itself counts the command's tasks, and needs several for each
_HEADROOM = 3 << 19  # what gVisor takes for loading and running any command
_MOST_STACK = 128 << 20  # gVisor gives no more, and Ruby crashes if it is promised more than there is
_SILENT_SIGNALS = (2, 13)  # a shell names every other signal that ends a command
_MS_REMOUNT, _MNT_DETACH = 0x20, 2


class Gvisor:
    """Gives each command a container, and keeps the next one of its kind booted."""

    def __init__(self, settings: LauncherSettings) -> None:
        isolate_launcher(settings)
        mount("gvisor", settings.scratch, "tmpfs", MS_NOSUID | MS_NODEV, "mode=700")
        self._settings = settings
        self._cores = os.sched_getaffinity(0)
        self._made = 0
        self._spares: dict[object, Container] = {}
        self._in_use: set[Container] = set()

    def pipe(self, cleanup: ExitStack) -> tuple[int, int]:
        """A FIFO, since a sandbox that is already running can be given only what has a name."""
        os.mkfifo(path := self._new_path())
        cleanup.callback(os.unlink, path)
        reader = linux.open_until(cleanup, path, os.O_RDONLY | os.O_NONBLOCK)
        linux.widen_pipe(writer := os.open(path, os.O_WRONLY), PIPE_SIZE)
        return reader, writer

    def start(
        self, spec: Spec, index: int, stdio: tuple[int, int, int], furnish: "Furnish", cleanup: ExitStack
    ) -> "Container":
        kind = json.dumps(
            [_config(spec, self._settings, ""), spec.base, spec.shown, spec.mounts.get(SUPPORT)]
        )
        container = self._spares.pop(kind, None)
        if container and not container.usable():
            container.close()
            container = None
        if not container:
            container = Container(spec, self._settings, self._new_path(), os.sched_getaffinity(0))
        self._in_use.add(container)
        cleanup.callback(self._retire, container)
        container.prepare(spec, stdio, furnish)
        if len(self._spares) == _SPARES:
            self._spares.pop(next(iter(self._spares))).close()
        others = sorted(self._cores - os.sched_getaffinity(0) or self._cores)
        core = others[(self._made + os.getpid()) % len(others)]
        self._spares[kind] = Container(spec, self._settings, self._new_path(), {core})
        container.release()
        return container

    def close(self) -> None:
        for container in self._spares.values():
            container.close()

    def _retire(self, container: "Container") -> None:
        """Close a container, and reap its processes, which are orphans and so the launcher's children."""
        container.close()
        self._in_use.remove(container)
        starters = {other.starter for other in (*self._spares.values(), *self._in_use)}
        for pid in {int(name) for name in os.listdir("/proc") if name.isdigit()} - starters:
            with suppress(ChildProcessError):
                os.waitpid(pid, os.WNOHANG)

    def _new_path(self) -> str:
        self._made += 1
        return f"{self._settings.scratch}/{self._made}"


class Container:
    """One gVisor sandbox, for one command. Once that has been released, it is the command's `Guest`."""

    interval = 0.05
    relays = True

    def __init__(self, spec: Spec, settings: LauncherSettings, home: str, cores: set[int]) -> None:
        """Begin to boot it, for any command that has the same root, environment and limits as `spec`."""
        self._home, self._uid = home, settings.uids[0]
        self._stamps = RootStamps(spec, *filter(None, [spec.mounts.get(SUPPORT)]))
        self._overdrawn = False
        name = f"{settings.name}-{os.path.basename(home)}"
        with ExitStack() as resources, ExitStack() as theirs:
            resources.callback(shutil.rmtree, home)
            for folder in ("", "/root", "/gate", "/work", "/program"):
                os.mkdir(home + folder)
            mount("work", f"{home}/work", "tmpfs", MS_NOSUID | MS_NODEV, scratch_options(spec))
            resources.callback(linux.call, "umount2", os.fsencode(f"{home}/work"), _MNT_DETACH)
            self.work = linux.open_until(resources, f"{home}/work")
            os.fchown(self.work, self._uid, self._uid)
            with open(f"{home}/config.json", "w") as file:
                json.dump(_config(spec, settings, home), file)
            self._cgroup = new_cgroup(settings.cgroups, name, resources)
            resources.callback(self._kill)
            (orders, self._orders), (self.ended, said) = os.pipe(), os.pipe()
            self._file = linux.memory_file()
            written = os.open(f"/proc/self/fd/{self._file}", os.O_WRONLY | os.O_APPEND)
            for ours, other in (self._orders, orders), (self.ended, said), (self._file, written):
                resources.callback(os.close, ours)
                theirs.callback(os.close, other)

            def prepare() -> None:
                self._cgroup.join()
                os.sched_setaffinity(0, cores)
                _build_root(spec, f"{home}/root")
                for number, fd in enumerate((orders, said, written)):
                    os.dup2(fd, number)

            runsc = [settings.runsc, f"--root={home}/state", *_RUN, f"--bundle={home}", name]
            self.starter = spawn(prepare, runsc, {}, linux.CLONE_NEWNS, False, self._cgroup.birthplace)
            self._resources = resources.pop_all()

    def usable(self) -> bool:
        """Whether its files are still the host's, and it boots, and nobody has killed it while it waited."""
        with suppress(OSError):
            if not self._stamps.changed():
                self._await_boot()
                self._say("echo alive")
                return self._hear() == b"alive\n"
        return False

    def prepare(self, spec: Spec, stdio: tuple[int, int, int], furnish: "Furnish") -> None:
        """Wait until it has booted, give it the command, and bring that to the brink of starting."""
        mount("", f"{self._home}/work", "", _MS_REMOUNT | MS_NOSUID | MS_NODEV, scratch_options(spec))
        furnish(self.work, self._uid)
        if program := spec.mounts.get(PROGRAM):  # copied, so that the sandbox need not know it in advance
            shutil.copytree(program, f"{self._home}/program", symlinks=True, dirs_exist_ok=True)
        alone = stat.S_ISREG(os.fstat(stdio[0]).st_mode)
        self._spec, self.stdout_file = spec, self._file if alone else None
        with ExitStack() as opened:
            for number, fd in enumerate(stdio):
                _name(fd, f"{self._home}/gate/{number}", opened)
            os.fchmod(linux.open_until(opened, f"{self._home}/gate/log", os.O_CREAT), 0o666)
            self._await_boot()
            os.ftruncate(self._file, 0)
            path = shlex.quote(spec.argv[0] if "/" in spec.argv[0] else f"./{spec.argv[0]}")
            stdout = "&5" if alone else f"{GATE}/1"
            self._say(_ORDERS.format(stdout=stdout, path=path, arguments=shlex.join(spec.argv[1:])))
            if (reply := self._hear()) != b"ready\n":
                absent = f"No such file or directory: {spec.argv[0]!r}"
                cause = absent if reply == b"absent\n" else self._complaints() or "its shell has ended"
                raise OSError(f"gVisor cannot start the command: {cause}")

    def release(self) -> None:
        """Start the command, on the launcher's core. What gVisor has used until now is not the command's."""
        for pid in self.members():
            with suppress(FileNotFoundError, ProcessLookupError):
                for thread in os.listdir(f"/proc/{pid}/task"):
                    os.sched_setaffinity(int(thread), os.sched_getaffinity(0))
        self._idle_memory, cached = self._cgroup.memory()
        self._allowed_memory = self._idle_memory - cached + _HEADROOM + self._spec.memory_bytes
        for_stdout = self._spec.output_bytes if self.stdout_file else 0
        self._cgroup.limit(self._allowed_memory + _HEADROOM + for_stdout, _HOST_TASKS)
        self._cgroup.restart_peak()
        self._idle_cpu = self._cgroup.cpu_seconds()
        self._say("go")

    def members(self) -> list[int]:
        return self._cgroup.processes()

    def cpu_seconds(self) -> float:
        return self._cgroup.cpu_seconds() - self._idle_cpu

    def exceeded(self) -> bool:
        """Whether it is over its memory. The kernel would first spend seconds on evicting gVisor's code."""
        used, cached = self._cgroup.memory()
        self._overdrawn = used - cached - self._stdout_bytes() > self._allowed_memory or self._cgroup.killed()
        return self._overdrawn

    def overfull(self) -> bool:
        return self._stdout_bytes() > self._spec.output_bytes  # the tmpfs itself refuses any other write

    def end(self) -> tuple[int, float, int, bool]:
        cpu, status, cached = self.cpu_seconds(), self._hear(0).strip(), self._cgroup.memory()[1]
        self._kill()
        _, peak, killed = self._cgroup.totals(self._idle_memory, 0)
        peak -= self._stdout_bytes()
        over = killed or self._overdrawn or peak - cached > self._allowed_memory + _HEADROOM
        code = int(status) if status.isdigit() and len(status) < 4 and not over else -linux.SIGKILL
        if 128 < code <= 128 + 64 and (self._complaints() or code - 128 in _SILENT_SIGNALS):
            code = 128 - code
        own_peak = min(max(peak - self._idle_memory, 0), self._spec.memory_bytes)
        return code, cpu, own_peak, over and not self.overfull()

    def close(self) -> None:
        self._resources.close()

    def _await_boot(self) -> None:
        if not self.starter:
            return
        started = linux.call("pidfd_open", self.starter, 0)
        try:
            if not _readable(started, _START_SECONDS):
                raise OSError(f"gVisor has not started after {_START_SECONDS} s")
        finally:
            os.close(started)
        status, self.starter = os.waitpid(self.starter, 0)[1], 0
        if status:
            raise OSError(f"runsc failed: {_one_line(os.pread(self._file, 2000, 0))}")

    def _say(self, line: str) -> None:
        with suppress(BrokenPipeError), open(self._orders, "wb", closefd=False) as orders:
            orders.write(os.fsencode(line) + b"\n")

    def _hear(self, seconds: float = _START_SECONDS) -> bytes:
        return os.read(self.ended, 64) if _readable(self.ended, seconds) else b""

    def _complaints(self) -> str:
        """What the shell has said on stderr."""
        return _one_line(linux.read(f"{self._home}/gate/log"))

    def _stdout_bytes(self) -> int:
        return os.fstat(self._file).st_size

    def _kill(self) -> None:
        while self._cgroup.populated():
            for pid in self.members():
                with suppress(ProcessLookupError):
                    os.kill(pid, linux.SIGKILL)
            time.sleep(0.001)


def _readable(fd: int, seconds: float) -> bool:
    poller = select.poll()
    poller.register(fd, select.POLLIN)
    return bool(poller.poll(seconds * 1000))


def _one_line(said: bytes) -> str:
    return " ".join(said.decode(errors="replace").split())


def _name(fd: int, path: str, opened: ExitStack) -> None:
    """Make a descriptor's FIFO, or a copy of its file, appear at a path."""
    if stat.S_ISREG(os.fstat(fd).st_mode):
        scratch.fill(linux.open_until(opened, path, os.O_WRONLY | os.O_CREAT), fd)
        os.chmod(path, 0o444)
    else:
        os.link(os.readlink(f"/proc/self/fd/{fd}"), path)
        linux.open_until(opened, path, os.O_RDWR)  # to open a FIFO waits for its other end


def _build_root(spec: Spec, site: str) -> None:
    blank = lay_out_root(site, spec)
    for folder in ("/proc", "/dev", "/sys", "/tmp", GATE):
        os.makedirs(site + folder, exist_ok=True)
    if support := spec.mounts.get(SUPPORT):
        linux.attach_tree(tree := linux.clone_tree(support), site + SUPPORT)
        os.close(tree)
    for folder in blank:
        linux.make_read_only(folder)


def _config(spec: Spec, settings: LauncherSettings, home: str) -> dict[str, object]:
    """The OCI bundle's config.json."""
    most = max(spec.file_bytes, spec.output_bytes + 1)  # stdout is a file too
    limits = {
        "STACK": min(spec.stack_bytes, _MOST_STACK),
        "FSIZE": most,
        "NOFILE": OPEN_FILES,
        "CORE": 0,
    }
    limits["NPROC"] = spec.tasks + 1  # the shell is one
    folders = {WORK: ("work", spec.writable), PROGRAM: ("program", False), GATE: ("gate", True)}
    if not any(linux.below(path, "/tmp") for path in spec.shown):
        folders["/tmp"] = folders[WORK]
    binds = [
        {"destination": point, "source": f"{home}/{name}", "type": "bind", "options": ["rw" if rw else "ro"]}
        for point, (name, rw) in folders.items()
    ]
    shared = {"destination": "/dev/shm", "source": "shm", "type": "tmpfs", "options": ["mode=1777"]}
    return {
        "ociVersion": "1.0.2",
        "hostname": "judge",
        "root": {"path": f"{home}/root", "readonly": True},
        "mounts": [*binds, shared],
        "linux": {"seccomp": json.loads(settings.filters["gvisor"])},
        "process": {
            "args": ["/bin/sh"],
            "cwd": "/",
            "env": [f"{name}={value}" for name, value in spec.env.items()],
            "user": {"uid": settings.uids[0], "gid": settings.uids[0]},
            "noNewPrivileges": True,
            "rlimits": [
                {"type": f"RLIMIT_{name}", "soft": value, "hard": (1 << 64) - 1 if name == "STACK" else value}
                for name, value in limits.items()
            ],
        },
    }
