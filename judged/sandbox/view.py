"""Which files a command sees, and where they really are."""

import os
import stat
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache

from msgspec import Struct

from judged.errors import JudgeError
from judged.sandbox.command import Command
from judged.sandbox.launcher.linux import SYSTEM, below, stays_a_link
from judged.sandbox.launcher.wire import PROGRAM, SUPPORT

_NOT_FROM_AN_IMAGE = {"dev", "proc", "sys", "tmp", "run", "home", "root", "judge"}
_MAX_LINKS = 40  # as in the kernel


class RootView(Struct, frozen=True):
    """A read-only root: the `shown` paths of the folder `base`, less the `hidden` ones."""

    base: str  # "" for the host
    shown: tuple[str, ...]
    hidden: tuple[str, ...]

    def shows(self, path: str) -> bool:
        """Whether a path that holds no link is in view. The innermost shown or hidden one decides."""
        around = [folder for folder in (*self.hidden, *self.shown) if below(path, folder)]
        return bool(around) and max(around, key=len) not in self.hidden

    def resolve(self, path: str, visit: Callable[[str, os.stat_result], None] | None = None) -> str | None:
        """Follow links as a run would, and `visit` each step. None if the path leads to nothing in view."""
        real, links, parts = "", 0, path.split("/")[::-1]
        while parts:
            if (part := parts.pop()) in ("", ".", ".."):
                real = real.rpartition("/")[0] if part == ".." else real
                continue
            step = f"{real}/{part}"
            inside = self.shows(step)
            if not inside and not any(below(folder, step) for folder in self.shown):
                return None
            mounted = not inside or (step in self.shown and not stays_a_link(step) and not self.shows(real))
            try:
                status = os.stat(self.base + step, follow_symlinks=mounted)
                target = os.readlink(self.base + step) if stat.S_ISLNK(status.st_mode) else None
            except (OSError, ValueError):
                return None
            if visit:
                visit(step, status)
            if target is None:
                real = step
            elif (links := links + 1) > _MAX_LINKS:
                return None
            else:
                real = "" if target.startswith("/") else real
                parts += target.split("/")[::-1]
        return real if self.shows(real) else None

    def entries(self, folder: str) -> list[str]:
        """The names in a folder, if there is one."""
        with suppress(OSError):
            return os.listdir(self.base + real) if (real := self.resolve(folder)) else []
        return []

    def library_folders(self) -> list[str]:
        """Where a system keeps its libraries."""
        plain = ["/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/usr/local/lib64"]
        tops = ("/lib", "/usr/lib")
        return plain + [f"{top}/{name}" for top in tops for name in self.entries(top) if "-linux-" in name]


class Mounts(Struct, frozen=True):
    """All the files of one command: its root, and the host's folder for PROGRAM and for SUPPORT."""

    view: RootView
    folders: dict[str, str]


def mounts_of(command: Command, hidden: tuple[str, ...]) -> Mounts:
    view = _of_image(command.root) if command.root else RootView("", (*SYSTEM, *command.toolchain), hidden)
    folders = {PROGRAM: command.program, SUPPORT: command.support}
    return Mounts(view, {point: os.path.abspath(folder) for point, folder in folders.items() if folder})


def _of_image(root: str) -> RootView:
    try:
        return _top_folders(root, os.stat(root).st_ctime_ns)
    except OSError as error:
        raise JudgeError(f"cannot read the image at {root}: {error.strerror}") from None


@lru_cache(maxsize=16)
def _top_folders(root: str, _changed: int) -> RootView:
    names = sorted(set(os.listdir(root)) - _NOT_FROM_AN_IMAGE)
    return RootView(os.path.realpath(root), tuple(f"/{name}" for name in names), ())
