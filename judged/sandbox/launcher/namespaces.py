"""The cell made of namespaces: a run sees only what is mounted for it, and only its own processes."""

import os
from contextlib import ExitStack

from . import linux
from .linux import MS_NODEV, MS_NOEXEC, MS_NOSUID, MS_RDONLY, MS_REC, call, mount
from .spawn import spawn, spawn_sleeper
from .wire import MOUNT_POINTS, WORK, Settings, Spec

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_MAX_FILES = 20_000
_SITE = "/sys"  # any folder serves to build a root on: the mount is private, and no toolchain lies below it
_LINKS = {
    "/tmp": WORK,
    "/dev/shm": WORK,
    "/dev/fd": "/proc/self/fd",
    "/dev/stdin": "/proc/self/fd/0",
    "/dev/stdout": "/proc/self/fd/1",
    "/dev/stderr": "/proc/self/fd/2",
}


class Namespaces:
    def __init__(self, settings: Settings) -> None:
        """Move the launcher out of the host's network and process table. Only a forked child returns."""
        call("unshare", linux.CLONE_NEWNS | linux.CLONE_NEWPID | linux.CLONE_NEWNET | linux.CLONE_NEWUTS)
        if launcher := os.fork():
            os.close(0)
            os.waitpid(launcher, 0)
            os._exit(0)
        linux.prctl(linux.PR_SET_PDEATHSIG, linux.SIGKILL)
        call("sethostname", b"judge", 5)
        mount("", "/", "", MS_REC | linux.MS_SLAVE)
        mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC)
        self._hidden = settings.hidden
        self._proc = os.open("/proc/self/ns", os.O_PATH)
        self._own_mounts = os.open("mnt", os.O_RDONLY, dir_fd=self._proc)
        self._own_pids = os.open("pid", os.O_RDONLY, dir_fd=self._proc)
        self._roots: dict[tuple[str, ...], int] = {}

    def start(
        self,
        spec: Spec,
        index: int,
        furnish: "Callable[[int], None]",
        confine: "Callable[[], None]",
        cleanup: ExitStack,
    ) -> tuple[int, int, int]:
        """Return the program's pid, the pid whose death ends the run, and the working directory."""

        def prepare() -> None:
            # Read-only stops a run from lowering its OOM score; the options hide init and the machine.
            flags = MS_RDONLY | MS_NOSUID | MS_NODEV | MS_NOEXEC
            mount("proc", "/proc", "proc", flags, "hidepid=ptraceable,subset=pid")
            os.fchdir(work)
            confine()

        root = self._root(spec.toolchain)
        trees = {target: linux.clone_tree(folder) for target, folder in spec.mounts.items()}
        call("setns", root, linux.CLONE_NEWNS)
        call("unshare", linux.CLONE_NEWNS | linux.CLONE_NEWPID)
        for target, tree in trees.items():
            linux.attach_tree(tree, target)
            os.close(tree)
        options = f"size={spec.scratch_bytes},nr_inodes={_MAX_FILES + len(spec.files)},mode=700"
        mount("work", WORK, "tmpfs", MS_NOSUID | MS_NODEV, options)
        work = os.open(WORK, os.O_RDONLY)
        cleanup.callback(os.close, work)
        # Init shares the launcher's memory. The run cannot reach that: it lacks init's capabilities, the
        # memory is marked undumpable, and with no handlers init takes no signal from inside its namespace.
        init = spawn_sleeper(index)
        furnish(work)
        pid = spawn(prepare, spec.argv, spec.env, linux.CLONE_NEWIPC)
        call("setns", self._own_pids, linux.CLONE_NEWPID)
        call("setns", self._own_mounts, linux.CLONE_NEWNS)
        return pid, init, work

    def overfull(self, work: int, spec: Spec) -> bool:
        return False  # the tmpfs refuses the write itself

    def _root(self, toolchain: tuple[str, ...]) -> int:
        """A mount namespace that holds only the read-only root. Each run gets a copy."""
        if toolchain not in self._roots:
            call("unshare", linux.CLONE_NEWNS)
            mount("", "/", "", MS_REC | linux.MS_PRIVATE)
            _build_root([*linux.SYSTEM, *linux.DEVICES, *toolchain], self._hidden)
            os.chdir(_SITE)
            call("pivot_root", b".", b".")
            call("umount2", b".", 2)  # detaches the host's root, which now lies on top
            self._roots[toolchain] = os.open("mnt", os.O_RDONLY, dir_fd=self._proc)
            call("setns", self._own_mounts, linux.CLONE_NEWNS)
        return self._roots[toolchain]


def _build_root(shown: list[str], hidden: list[str]) -> None:
    mount("root", _SITE, "tmpfs", MS_NODEV, "mode=755")
    blank = [_SITE]
    for path in sorted({*shown, *hidden}):  # so parents come first
        target = _SITE + path
        if path in hidden:
            if os.path.isdir(target):
                mount("hidden", target, "tmpfs", MS_NODEV, "mode=755")
                blank.append(target)
        elif path in linux.SYSTEM and os.path.islink(path):
            os.makedirs(os.path.dirname(target), exist_ok=True)
            os.symlink(os.readlink(path), target)
        elif os.path.exists(path) and not os.path.lexists(target):
            os.makedirs(target if os.path.isdir(path) else os.path.dirname(target), exist_ok=True)
            if not os.path.isdir(path):
                os.mknod(target)
            tree = linux.clone_tree(path)
            linux.attach_tree(tree, target)
            os.close(tree)
    for folder in (WORK, *MOUNT_POINTS, "/proc"):
        os.makedirs(_SITE + folder)
    for link, destination in _LINKS.items():
        if not os.path.lexists(_SITE + link):
            os.symlink(destination, _SITE + link)
    # Each run covers this with its own. In a user namespace the kernel allows that only beside a whole /proc.
    mount("proc", _SITE + "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC)
    for folder in blank:
        linux.make_read_only(folder)
