"""The cell made of namespaces: a run sees only what is mounted for it, and only its own processes."""

import os
from contextlib import ExitStack, suppress

from . import linux
from .linux import MS_NODEV, MS_NOEXEC, MS_NOSUID, MS_RDONLY, MS_REC, call, mount
from .scratch import max_entries
from .spawn import spawn_sleeper
from .wire import PROGRAM, SUPPORT, WORK, Settings, Spec

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .run import Launch

_SITE = "/sys"  # any folder serves to build a root on: the mount is private, and no toolchain lies below it
_SHARED = "/judge/shared"  # a run that may write no files gets a tmpfs here, for its semaphores
_LINKS = {
    "/tmp": WORK,
    "/dev/shm": f"{_SHARED}/memory",
    f"{_SHARED}/memory": WORK,
    "/dev/fd": "/proc/self/fd",
    "/dev/stdin": "/proc/self/fd/0",
    "/dev/stdout": "/proc/self/fd/1",
    "/dev/stderr": "/proc/self/fd/2",
}


class _Root:
    """A mount namespace that holds only the read-only root. Each run gets a copy."""

    def __init__(self, toolchain: tuple[str, ...], hidden: list[str], namespaces: int) -> None:
        shown = [*linux.SYSTEM, *linux.DEVICES, *toolchain]
        self._covered = [secret for secret in hidden if any(linux.below(secret, path) for path in shown)]
        self._stamps = _stamps(self._covered)
        call("unshare", linux.CLONE_NEWNS)
        mount("", "/", "", MS_REC | linux.MS_PRIVATE)
        _build_root(shown, hidden)
        os.chdir(_SITE)
        call("pivot_root", b".", b".")
        call("umount2", b".", 2)  # detaches the host's root, which now lies on top
        self.fd = os.open("mnt", os.O_RDONLY, dir_fd=namespaces)

    def stale(self) -> bool:
        """A hidden folder that the host has made or replaced since has nothing mounted over it."""
        return _stamps(self._covered) != self._stamps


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
        self._roots: dict[tuple[str, ...], _Root] = {}
        self._root(())  # now, while the judge is still starting up

    def start(
        self, spec: Spec, index: int, furnish: "Callable[[int], None]", launch: "Launch", cleanup: ExitStack
    ) -> tuple[int, int, int]:
        """Return the program's pid, the pid whose death ends the run, and the working directory."""

        def enter() -> None:
            # Read-only stops a run from lowering its OOM score; the options hide init and the machine.
            flags = MS_RDONLY | MS_NOSUID | MS_NODEV | MS_NOEXEC
            mount("proc", "/proc", "proc", flags, "hidepid=ptraceable,subset=pid")
            os.fchdir(work)

        root = self._root(spec.toolchain)
        trees = {target: linux.clone_tree(folder) for target, folder in spec.mounts.items()}
        call("setns", root, linux.CLONE_NEWNS)
        try:
            call("unshare", linux.CLONE_NEWNS | linux.CLONE_NEWPID)
            for target, tree in trees.items():
                linux.attach_tree(tree, target)
                os.close(tree)
            work = _mount_scratch(spec, furnish, cleanup)
            # Init shares the launcher's memory. The run cannot reach that: it lacks init's capabilities, the
            # memory is undumpable, and with no handlers init takes no signal from inside its namespace.
            init = spawn_sleeper(index)
            return launch(enter, spec.argv, spec.env, linux.CLONE_NEWIPC), init, work
        finally:  # also after a failure, whose clean-up needs the host's paths
            call("setns", self._own_pids, linux.CLONE_NEWPID)
            call("setns", self._own_mounts, linux.CLONE_NEWNS)

    def overfull(self, work: int, spec: Spec) -> bool:
        return False  # the tmpfs refuses the write itself

    def _root(self, toolchain: tuple[str, ...]) -> int:
        if toolchain in self._roots and self._roots[toolchain].stale():
            os.close(self._roots.pop(toolchain).fd)
        if toolchain not in self._roots:
            try:
                self._roots[toolchain] = _Root(toolchain, self._hidden, self._proc)
            finally:
                call("setns", self._own_mounts, linux.CLONE_NEWNS)
        return self._roots[toolchain].fd


def _mount_scratch(spec: Spec, furnish: "Callable[[int], None]", cleanup: ExitStack) -> int:
    """Give a run the places that it may write to, and return its working directory."""
    options = f"size={max(spec.scratch_bytes, 1)},nr_inodes={max_entries(spec.files)},mode="
    if own := spec.writable or spec.files:  # else the root's empty folder will do
        mount("work", WORK, "tmpfs", MS_NOSUID | MS_NODEV, options + "700")
    work = linux.open_until(cleanup, WORK)
    if own:
        furnish(work)
        if not spec.writable:
            linux.make_read_only(WORK)
    if not spec.writable:
        mount("shared", _SHARED, "tmpfs", MS_NOSUID | MS_NODEV, options + "755")
        os.mkdir(f"{_SHARED}/memory")
        os.chmod(f"{_SHARED}/memory", 0o777)
    return work


def _stamps(paths: list[str]) -> dict[str, tuple[int, int]]:
    stamps = {}
    for path in paths:
        with suppress(OSError):
            status = os.stat(path)
            stamps[path] = status.st_ino, status.st_ctime_ns  # a new folder may get the old one's inode
    return stamps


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
    for folder in (WORK, PROGRAM, SUPPORT, _SHARED, "/proc"):
        os.makedirs(_SITE + folder)
    for link, destination in _LINKS.items():
        if not os.path.lexists(_SITE + link):
            os.symlink(destination, _SITE + link)
    # Each run covers this with its own. In a user namespace the kernel allows that only beside a whole /proc.
    mount("proc", _SITE + "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC)
    for folder in blank:
        linux.make_read_only(folder)
