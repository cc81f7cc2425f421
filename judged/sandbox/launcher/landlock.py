"""The cell for hosts without namespaces: Landlock confines files, and a stricter filter does the rest.

In the other cell, Landlock only closes /proc to compilers.
"""

import os
from contextlib import ExitStack, suppress

from . import linux, scratch
from .linux import below, call, words
from .wire import WORK, LauncherSettings, Spec

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from .spawn import Launch

_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR, _MAKE_DEVICES, _TRUNCATE = 1, 2, 4, 8, 0x840, 0x4000
_REFER = 0x2000  # moving a file to another folder, which is refused unless it is allowed
_READ = _EXECUTE | _READ_FILE | _READ_DIR
_RIGHTS_BY_VERSION = {1: 13, 2: 14, 3: 15, 4: 15}  # how many kinds of file access the kernel knows


class Landlock:
    """Starts each run under a Landlock rule set, with a working directory on the host's disk."""

    def __init__(self, settings: LauncherSettings) -> None:
        self._handled = _known_rights()
        self._settings = settings
        linux.prctl(linux.PR_SET_CHILD_SUBREAPER, 1)  # so that the run's orphans can be waited for

    def start(
        self, spec: Spec, index: int, furnish: "Callable[[int], None]", launch: "Launch", cleanup: ExitStack
    ) -> tuple[int, int, int]:
        """As `Namespaces.start`. The filter forbids leaving the process group, so that is the run."""
        if spec.base:
            raise OSError("this host cannot enter an image, which takes namespaces; `judge doctor` says why")
        folder = f"{self._settings.scratch}/{self._settings.name}-{index}"
        os.mkdir(folder, 0o700)
        cleanup.callback(_remove, folder)
        work = linux.open_until(cleanup, folder)
        furnish(work)
        rules = call("landlock_create_ruleset", words(self._handled), 8, 0)
        cleanup.callback(os.close, rules)

        def allow(path: str, rights: int) -> None:
            _allow(rules, path, rights & self._handled)

        for path in spec.shown:
            for part in _without(os.path.realpath(path), spec.hidden):
                allow(part, _READ)
        for path in spec.mounts.values():
            os.stat(path)  # unlike a part of the system, it has to be there
            allow(path, _READ)
        for path in linux.DEVICES:
            allow(path, _READ_FILE | _WRITE_FILE | _TRUNCATE)
        allow(folder, ~_MAKE_DEVICES if spec.writable else _READ)

        def enter() -> None:
            # A compiler's children read their own entries. Landlock keeps outsiders' private ones shut.
            allow("/proc" if spec.policy == "build" else "/proc/self", _READ_FILE | _READ_DIR)
            linux.prctl(linux.PR_SET_PDEATHSIG, linux.SIGKILL)
            call("landlock_restrict_self", rules, 0)
            os.fchdir(work)

        def on_host(text: str) -> str:
            for inside, outside in {WORK: folder, **spec.mounts}.items():
                text = text.replace(inside, outside)
            return text

        env = {name: on_host(value) for name, value in spec.env.items()}
        pid = launch(enter, [on_host(word) for word in spec.argv], env, 0)
        return pid, -pid, work

    def overfull(self, work: int, spec: Spec) -> bool:
        try:
            sizes = [status.st_blocks * 512 for _, status in scratch.walk(work)]
        except OSError:
            return True  # a folder made unreadable, or swapped for a link, could hide any amount
        return sum(sizes) > spec.scratch_bytes or len(sizes) > scratch.max_entries(spec.files)


def available() -> bool:
    """Whether the kernel has Landlock, and lets this process use it."""
    try:
        return bool(_known_rights())
    except OSError:
        return False


def close_proc() -> None:
    """Keep this process and its children from opening the files of /proc. Its links still work."""
    handled = _known_rights() & (_READ_FILE | _REFER)
    rules = call("landlock_create_ruleset", words(handled), 8, 0)
    for name in os.listdir("/"):
        if name != "proc":
            _allow(rules, f"/{name}", handled)
    _allow(rules, "/proc/self/maps", _READ_FILE)  # of the first process: Mono needs it to find its stack
    call("landlock_restrict_self", rules, 0)
    os.close(rules)


def _known_rights() -> int:
    return (1 << _RIGHTS_BY_VERSION.get(call("landlock_create_ruleset", None, 0, 1), 16)) - 1


def _allow(rules: int, path: str, rights: int) -> None:
    with suppress(FileNotFoundError):
        fd = os.open(path, os.O_PATH)
        if not os.path.isdir(fd):
            rights &= _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE
        call("landlock_add_rule", rules, 1, words(rights, fd), 0)
        os.close(fd)


def _without(path: str, hidden: tuple[str, ...]) -> "Iterator[str]":
    """Landlock can only allow, so a folder with a hidden part is allowed piece by piece."""
    if not any(below(secret, path) for secret in hidden):
        yield path
    elif path not in hidden:
        for entry in os.scandir(path):
            if not entry.is_symlink():
                yield from _without(entry.path, hidden)


def _remove(folder: str) -> None:
    try:
        os.rmdir(folder)
    except OSError:  # these two cope with any depth and any modes that a run may have left
        script = 'rm -rf "$0" 2>/dev/null || { chmod -R u+rwx "$0" && rm -rf "$0"; }'
        os.waitpid(os.posix_spawn("/bin/sh", ["sh", "-c", script, folder], {"PATH": os.defpath}), 0)
