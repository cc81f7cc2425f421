"""The cell made of namespaces: a run sees only what is mounted for it, and only its own processes."""

import os
import stat
from contextlib import ExitStack

from . import counters, landlock, linux
from .linux import MS_NODEV, MS_NOEXEC, MS_NOSUID, MS_RDONLY, MS_REC, call, mount
from .scratch import max_entries
from .spawn import spawn_sleeper
from .wire import PROGRAM, SUPPORT, WORK, LauncherSettings, Spec

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .spawn import Launch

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


def isolate_launcher(settings: LauncherSettings) -> None:
    """Move the launcher out of the host's network and process table. Only a forked child returns."""
    call("unshare", linux.CLONE_NEWNS | linux.CLONE_NEWPID | linux.CLONE_NEWNET | linux.CLONE_NEWUTS)
    questions, processes = counters.intercept(settings.filters["counters"]), os.open("/proc", os.O_PATH)
    if launcher := os.fork():
        os.close(0)
        if questions is not None:
            counters.answer(questions, processes, launcher)
        code = os.waitstatus_to_exitcode(os.waitpid(launcher, 0)[1])
        os._exit(code if code >= 0 else 128 - code)
    for fd in filter(None, (questions, processes)):
        os.close(fd)
    linux.prctl(linux.PR_SET_PDEATHSIG, linux.SIGKILL)
    call("sethostname", b"judge", 5)
    mount("", "/", "", MS_REC | linux.MS_SLAVE)
    mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC)
    counters.close_network_files()


class RootStamps:
    """Tells when a root is out of date: a mount stays with the file or the folder that it was made of."""

    def __init__(self, spec: Spec, *others: str) -> None:
        covered = [secret for secret in spec.hidden if any(linux.below(secret, path) for path in spec.shown)]
        bound = [path for path in spec.shown if path.count("/") > 1]
        self._paths = [*(spec.base + path for path in ("", *covered, *bound)), *others]
        self._stamps = list(map(linux.stamp, self._paths))

    def changed(self) -> bool:
        """Whether the host has since made or replaced something that is shown or hidden."""
        return list(map(linux.stamp, self._paths)) != self._stamps


class _Root:
    """A mount namespace that holds only the read-only root. Each run gets a copy."""

    def __init__(self, spec: Spec, namespaces: int) -> None:
        self.stamps = RootStamps(spec)
        call("unshare", linux.CLONE_NEWNS)
        _build_root(spec)
        os.chdir(_SITE)
        call("pivot_root", b".", b".")
        call("umount2", b".", 2)  # detaches the host's root, which now lies on top
        self.fd = os.open("mnt", os.O_RDONLY, dir_fd=namespaces)


class Namespaces:
    """Starts each run in new namespaces, on a root that is built once per set of shown files."""

    def __init__(self, settings: LauncherSettings) -> None:
        isolate_launcher(settings)
        self._proc = os.open("/proc/self/ns", os.O_PATH)
        self._own_mounts = os.open("mnt", os.O_RDONLY, dir_fd=self._proc)
        self._own_pids = os.open("pid", os.O_RDONLY, dir_fd=self._proc)
        self._roots: dict[tuple[str, tuple[str, ...]], _Root] = {}

    def start(
        self, spec: Spec, index: int, furnish: "Callable[[int], None]", launch: "Launch", cleanup: ExitStack
    ) -> tuple[int, int, int]:
        """Return the program's pid, the pid whose death ends the run, and the working directory."""

        def enter() -> None:
            # Read-only stops a run from lowering its OOM score; the options hide init and the machine.
            flags = MS_RDONLY | MS_NOSUID | MS_NODEV | MS_NOEXEC
            mount("proc", "/proc", "proc", flags, "hidepid=ptraceable,subset=pid")
            if not spec.reads_proc and landlock.available():
                landlock.close_proc()
            os.fchdir(work)

        root = self._root(spec)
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

    def _root(self, spec: Spec) -> int:
        key = spec.base, spec.shown
        if key in self._roots and self._roots[key].stamps.changed():
            os.close(self._roots.pop(key).fd)
        if key not in self._roots:
            try:
                self._roots[key] = _Root(spec, self._proc)
            finally:
                call("setns", self._own_mounts, linux.CLONE_NEWNS)
        return self._roots[key].fd


def scratch_options(spec: Spec, mode: int = 0o700) -> str:
    """The options of a tmpfs that a run may write to."""
    return f"size={max(spec.scratch_bytes, 1)},nr_inodes={max_entries(spec.files)},mode={mode:o}"


def _mount_scratch(spec: Spec, furnish: "Callable[[int], None]", cleanup: ExitStack) -> int:
    """Give a run the places that it may write to, and return its working directory."""
    if own := spec.writable or spec.files:  # else the root's empty folder will do
        mount("work", WORK, "tmpfs", MS_NOSUID | MS_NODEV, scratch_options(spec))
    work = linux.open_until(cleanup, WORK)
    if own:
        furnish(work)
        if not spec.writable:
            linux.make_read_only(WORK)
    if not spec.writable:
        mount("shared", _SHARED, "tmpfs", MS_NOSUID | MS_NODEV, scratch_options(spec, 0o755))
        os.mkdir(f"{_SHARED}/memory")
        os.chmod(f"{_SHARED}/memory", 0o777)
    return work


def lay_out_root(site: str, spec: Spec) -> list[str]:
    """Mount what a command is shown at `site`, in a new mount namespace. Return what is still writable."""
    mount("", "/", "", MS_REC | linux.MS_PRIVATE)
    mount("root", site, "tmpfs", 0, "mode=755")
    blank = [site]
    for path in sorted({*spec.shown, *spec.hidden}):  # so parents come first
        source, target = spec.base + path, site + path
        if path in spec.hidden:
            if os.path.isdir(target):
                mount("hidden", target, "tmpfs", MS_NODEV, "mode=755")
                blank.append(target)
        elif linux.stays_a_link(path) and os.path.islink(source):
            os.makedirs(os.path.dirname(target), exist_ok=True)
            os.symlink(os.readlink(source), target)
        elif os.path.exists(source) and not os.path.lexists(target):
            _bind(source, target)
    for folder in (WORK, PROGRAM, SUPPORT):
        os.makedirs(site + folder)
    return blank


def _build_root(spec: Spec) -> None:
    blank = lay_out_root(_SITE, spec)
    os.makedirs(_SITE + "/dev", exist_ok=True)
    for path, minor in linux.DEVICES.items():
        try:  # a node of this root's own, where the kernel lets the judge make one
            os.mknod(_SITE + path, stat.S_IFCHR, os.makedev(1, minor))
            os.chmod(_SITE + path, 0o666)
        except PermissionError:
            _bind(path, _SITE + path)
    for folder in (_SHARED, "/proc"):
        os.makedirs(_SITE + folder)
    for link, destination in _LINKS.items():
        if not os.path.lexists(_SITE + link):
            os.symlink(destination, _SITE + link)
    # Each run covers this with its own. In a user namespace the kernel allows that only beside a whole /proc.
    mount("proc", _SITE + "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC)
    for folder in blank:
        linux.make_read_only(folder)


def _bind(source: str, target: str) -> None:
    if os.path.isdir(source):
        os.makedirs(target)
    else:
        os.makedirs(os.path.dirname(target), exist_ok=True)
        os.mknod(target)
    tree = linux.clone_tree(source)
    linux.attach_tree(tree, target)
    os.close(tree)
