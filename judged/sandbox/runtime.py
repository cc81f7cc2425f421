"""Work out which of the system's files a command needs while it runs, so that only those are copied.

The answer follows from the command and its program, and never from a test: copying a file warms the
original, which shown runs can see.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from judged.sandbox.command import MIB, SYSTEM_PATH, Command
from judged.sandbox.elf import MAGIC, Linkage, linkage
from judged.sandbox.launcher.wire import PROGRAM
from judged.sandbox.mirror import PACKAGE_FOLDERS
from judged.sandbox.view import RootView

# What any program may count on: `system`, the locale, and libraries that libc or ctypes open by name.
_COMMANDS = (
    *("sh", "bash", "env", "cat", "echo", "printf", "test", "true", "false", "sleep", "ls", "mkdir", "rm"),
    *("cp", "mv", "dirname", "basename", "readlink", "uname", "sort", "uniq", "head", "tail", "wc", "tr"),
    *("cut", "tee", "seq", "sed", "grep", "awk", "diff", "cmp", "expr", "factor", "bc", "dc"),
)
_FILES = ("/etc/ld.so.cache", "/usr/lib/locale/C.utf8", "/usr/lib/locale/C.UTF-8")
_LIBRARIES = ("libm.so.6", "libpthread.so.0", "libdl.so.2", "librt.so.1", "libgcc_s.so.1", "libgmp.so.10")
_SHELLS = ("sh", "bash", "env")  # they start whatever their arguments name
_SHELL_WORD = rb"[\w.+/-]+"
_TIME_ZONES = "/usr/share/zoneinfo"
_SHARED_PREFIXES = ("", "/usr", "/usr/local")
_IMPORTS = re.compile(  # the statement in both forms, the two functions, and the error
    rb"""\bfrom[ \t]+(\w+)[\w.]*[ \t]+import\b|\bimport[ \t]+([\w., \t]+)"""
    rb"""|(?:__import__\(|import_module\(|No module named )['"](\w+)"""
)


class Runtime(Struct, frozen=True):
    """What one command needs of the system."""

    paths: frozenset[str]  # files and whole folders
    linked: Linkage  # of the program's own files
    packages: frozenset[str]  # folders of packages that the program can import, but does not seem to

    def with_packages_of(self, view: RootView, text: bytes) -> "Runtime":
        """Adds all the packages if an import in `text`, or an error about one, names any of them."""
        lists = (b"".join(groups) for groups in _IMPORTS.findall(text))
        named = {word for names in lists for word in _words(names, rb"(?:^|,)\s*(\w+)")}
        if any(name.partition(".")[0] in named for folder in self.packages for name in view.entries(folder)):
            return Runtime(self.paths | self.packages, self.linked, frozenset())
        return self


def runtime_of(command: Command, view: RootView, program: str | None) -> Runtime:
    """What a command needs, judging by its words and by the files in `program`, its folder on the host."""
    own = [path for path in Path(program).rglob("*") if path.is_file()] if program else []
    binaries = [linkage(str(path)) for path in own]
    linked = Linkage(
        tuple(dict.fromkeys([*_LIBRARIES, *(name for each in binaries for name in each.libraries)]))[:256],
        tuple(dict.fromkeys(folder for each in binaries for folder in each.folders))[:16],
    )
    search = command.env.get("PATH", SYSTEM_PATH).split(":")
    paths = {*_FILES, *(f"{folder}/{name}" for name in _COMMANDS for folder in search)}
    paths |= {f"{folder}/gconv" for folder in view.library_folders()}  # the character sets of `iconv`
    # What follows PROGRAM in a word is a name that the contestant chose.
    argv = [word.partition(PROGRAM)[0] for word in command.argv]
    tools, scripts = {argv[0]} - {""}, []
    if program and not argv[0]:
        scripts = [Path(program + command.argv[0].removeprefix(PROGRAM))]
        if not _head(scripts[0]).startswith(b"#!"):  # a binary has no use for its compiler's installation
            paths |= {path for path in command.toolchain if not view.resolve(f"{path}/bin")}
            return Runtime(frozenset(paths), linked, frozenset())
    elif os.path.basename(argv[0]) in _SHELLS:
        tools |= _commands_among(_words(os.fsencode(" ".join(argv)), _SHELL_WORD), view, search)
        scripts = own if "-c" not in argv and not argv[0].endswith("/env") else []
    tools |= _called(scripts, own, view, search)
    words = [*argv, *(value.partition(PROGRAM)[0] for name, value in command.env.items() if name != "PATH")]
    paths |= {part for word in words for part in re.split("[:=]", word) if part.startswith("/")}
    paths |= {*command.toolchain, _TIME_ZONES, *_installations(tools, view, search)}
    packages = {
        folder
        for path in paths
        for folder in _package_folders(path, view)
        if view.resolve(folder) is not None
    }
    runtime = Runtime(frozenset(paths - packages), linked, frozenset(packages))
    return runtime.with_packages_of(view, b"\n".join(map(_text, own))) if packages else runtime


def _installations(tools: set[str], view: RootView, search: list[str]) -> Iterator[str]:
    """Each tool, the tools that it calls if it is a script, and the folders that belong to them."""
    left, seen = list(tools), set()
    while left:
        yield (tool := left.pop())
        if not (real := view.resolve(tool)) or real in seen or os.path.basename(tool) in _COMMANDS:
            continue
        seen.add(real)
        if _head(file := Path(view.base + real)).startswith(b"#!"):
            left += _called([file], [], view, search)
        prefix, _, name = real.rpartition("/bin/")
        if prefix in _SHARED_PREFIXES:
            yield from _namesakes(os.path.basename(name), view)
        else:
            yield prefix


def _namesakes(tool: str, view: RootView) -> Iterator[str]:
    """What a system keeps under a tool's name: for ruby3.1, lib/ruby, libruby.so and share/rubygems-*."""
    name = re.split("[^a-zA-Z]", tool)[0] or tool
    named = re.compile(
        f"(lib)?{re.escape(name)}" + ("" if len(name) > 3 else "(?![a-z])"), re.IGNORECASE
    ).match
    places = (*view.library_folders(), "/usr/share", "/usr/libexec", "/usr/local/share", "/etc")
    for folder in filter(None, set(map(view.resolve, places))):
        yield from (f"{folder}/{entry}" for entry in view.entries(folder) if named(entry))


def _package_folders(path: str, view: RootView) -> list[str]:
    """Where Python's packages may be, at or below a path."""
    if os.path.basename(path) in PACKAGE_FOLDERS:
        return [path]
    if "/bin/" in path:
        return []
    homes = [path, *(f"{path}/lib/{name}" for name in view.entries(f"{path}/lib") if name.startswith("py"))]
    return [f"{home}/{name}" for home in homes for name in PACKAGE_FOLDERS]


def _called(scripts: list[Path], own: list[Path], view: RootView, search: list[str]) -> set[str]:
    """The commands that scripts name, themselves or through the scripts of `own` that they name."""
    words, left, unread = set[str](), list(scripts), set(own) - set(scripts)
    while left:
        first, _, rest = _text(left.pop()).partition(b"\n")
        is_shell = not first.startswith(b"#!") or re.search(rb"\b(ba|da)?sh\b", first)
        words |= _words(
            first + b"\n" + re.sub(rb"(?m)^\s*#.*", b"", rest) if is_shell else first, _SHELL_WORD
        )
        names = set(map(os.path.basename, words))
        left += [path for path in unread if path.name in names and _head(path).startswith(b"#!")]
        unread.difference_update(left)
    return _commands_among(words, view, search) if words else set()


def _commands_among(words: set[str], view: RootView, search: list[str]) -> set[str]:
    """The paths of the words that are commands, as they stand or in a folder of `search`."""
    names = set(map(os.path.basename, words))
    found = {f"{folder}/{name}" for folder in search for name in names.intersection(view.entries(folder))}
    return found | {word for word in words if word[0] == "/" and _runs(view, word)}


def _runs(view: RootView, path: str) -> bool:
    real = view.resolve(path)
    return bool(real and os.path.isfile(view.base + real) and os.access(view.base + real, os.X_OK))


def _words(text: bytes, pattern: bytes) -> set[str]:
    return set(map(os.fsdecode, re.findall(pattern, text)))


def _head(path: Path, size: int = 4) -> bytes:
    with suppress(OSError), path.open("rb") as file:
        return file.read(size)
    return b""


def _text(path: Path) -> bytes:
    return b"" if _head(path) == MAGIC else _head(path, MIB)
