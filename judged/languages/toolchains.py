"""Finds a language's tools on the host, behind whatever shims stand before them, or in an image.

Asking a tool where it lives takes up to a second, so the answer is kept on disk. It holds for as
long as the profile, the commands on PATH, the version managers' settings, the system's package
list and every file that the answer names are unchanged. Checking that takes only `stat`.
An image never changes, so its answer holds for as long as the profile does.
"""

import glob
import itertools
import os
import re
import shlex
import subprocess
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from judged.errors import InputError, JudgeError
from judged.images import roots
from judged.languages.commands import sizes_for
from judged.languages.profile import Language
from judged.memo import Stamp, key_of, known_hash_of, remembered, stamp_of
from judged.sandbox import MIB, SYSTEM_PATH, WORK, Command, Limits, Sandbox

_SYSTEM = ("/usr/", "/bin/", "/lib/", "/lib64/")  # every sandbox shows these
_MANAGERS = ("PYENV_", "RBENV_", "RUSTUP_", "NODENV_", "GOENV_", "JENV_", "ASDF_", "MISE_", "GOROOT")
PACKAGE_LISTS = (
    "/var/lib/dpkg/status",
    "/var/lib/rpm/rpmdb.sqlite",
    "/var/lib/rpm/Packages",  # RHEL 8
    "/var/lib/rpm/Packages.db",  # SUSE
    "/var/lib/pacman/local",
    "/lib/apk/db/installed",
)
_SETTINGS = (
    "~/.pyenv/version",
    "$PYENV_ROOT/version",
    "~/.rustup/settings.toml",
    "$RUSTUP_HOME/settings.toml",
    "~/.rbenv/version",
    "$RBENV_ROOT/version",
    "~/.nodenv/version",
    "~/.goenv/version",
    "~/.jenv/version",
    "~/.tool-versions",
    "~/.config/mise/config.toml",
    "~/.volta/tools/user/platform.json",
    *PACKAGE_LISTS,
)
# The sizes of heap and stack are flags too, though the judge's own code works them out.
_SIZES = key_of([sizes_for(1 << power) for power in range(4, 17)])


class MissingToolchain(InputError):
    """The source is in a real language, but not one that this host can run."""


class Toolchain(Struct, frozen=True):
    """A language's compiler and runtime, as they are installed here."""

    version: str
    fingerprint: str  # of what the tools hold and of their flags: equal wherever and whenever they were put
    key: str  # of that and of where they are, for files that name their paths
    variables: dict[str, tuple[str, ...]]
    paths: tuple[str, ...]  # what a sandbox must show beside the system's folders
    image: str = ""  # the digest of the image that they are in, if they are not the host's
    archive: str = ""

    def root(self) -> str | None:
        """The folder that a sandbox must show in place of the host's files. It is unpacked when needed."""
        return roots.root_of(self.image, self.archive) if self.image else None


class _Answer(Struct, frozen=True):
    toolchain: Toolchain
    stamps: dict[str, Stamp]

    def holds(self) -> bool:
        return self.stamps == stamps_of(self.stamps)


_answers: dict[str, _Answer] = {}


def toolchain(language: Language, sandbox: Sandbox | None = None) -> Toolchain:
    """The language's tools. Raises MissingToolchain, which says what to install.

    Those in an image are looked for in a sandbox, once: in the one given, or else in one made for that.
    """
    if language.image:
        return _in_image(language, sandbox)
    candidates = {name: _on_path(command) for name, command in language.tools.items()}
    for name, found in candidates.items():
        if not found:
            raise _missing(language, f"{language.tools[name]} is not on PATH")
    managers = {name: os.environ[name] for name in os.environ if name.startswith(_MANAGERS)}
    question = key_of("toolchain", language, candidates, managers, _SIZES)
    if not (question in _answers and _answers[question].holds()):
        _answers[question] = remembered(question, _Answer, lambda: _find(language, candidates), _Answer.holds)
    return _answers[question].toolchain


def _in_image(language: Language, sandbox: Sandbox | None) -> Toolchain:
    if not language.archive:
        from judged.images.store import archive_of, local_images, pick

        try:
            image = pick(local_images(), language.image)
        except InputError as error:
            raise MissingToolchain(f"{language.name} is not installed: {error}.") from None
        language = replace(language, image=image.digest, archive=str(archive_of(image)))
    fingerprint = _fingerprint(language, "", {})  # the digest stands for all that the tools hold

    def find() -> Toolchain | str:
        root = roots.root_of(language.image, language.archive)
        with nullcontext(sandbox) if sandbox else Sandbox(jobs=1) as inside:
            outcome = inside.run(_probe_command(language, root))
        if outcome.stopped or outcome.signal:
            raise JudgeError(
                f"Could not ask the image for its {language.name} toolchain: that was cut short."
            )
        if outcome.exit_code:
            return outcome.stderr.decode(errors="replace").strip().partition("\n")[0] or "it does not work"
        variables = _variables(outcome.stdout.decode(errors="replace"))
        version = variables.pop("version", "") or "unknown version"
        paths = [path for pattern in language.paths for path in glob.glob(pattern.lstrip("/"), root_dir=root)]
        return Toolchain(
            version, fingerprint, fingerprint, _words(variables), tuple(f"/{path}" for path in sorted(paths))
        )

    [found] = remembered(key_of("toolchain", fingerprint), list[Toolchain | str], lambda: [find()])
    if isinstance(found, str):
        raise MissingToolchain(f"{language.name} is not in the image sha256:{language.image[:12]}: {found}.")
    return replace(found, image=language.image, archive=language.archive)


def _probe_command(language: Language, root: str) -> Command:
    lookups = [
        f"{name}=$(command -v {command}) || {{ echo {command} is missing >&2; exit 1; }}\n"
        f'echo "{name}=${name}"'
        for name, command in zip(language.tools, map(shlex.quote, language.tools.values()), strict=True)
    ]
    return Command(
        trusted=True,
        argv=("/bin/sh", "-ec", "\n".join([*lookups, language.probe])),
        limits=Limits(cpu_ms=120_000, wall_ms=300_000, memory_bytes=1024 * MIB),
        env=roots.environment(root) | {"LC_ALL": "C", "SYSTEM_PATH": SYSTEM_PATH, "HOME": WORK},
        policy="build",
        root=root,
    )


def _on_path(command: str) -> list[str]:
    """Each place where the command is. A virtualenv's comes last: it is the judge's own, or a project's."""
    places = dict.fromkeys(os.path.join(folder, command) for folder in os.get_exec_path())
    found = [
        place
        for place in places
        if os.path.isabs(place) and os.access(place, os.X_OK) and "/ccache/" not in place
    ]
    return sorted(found, key=lambda place: os.path.exists(f"{os.path.dirname(place)}/../pyvenv.cfg"))


def stamps_of(paths: Iterable[str]) -> dict[str, Stamp]:
    """The stamp of each file, which is empty for one that is missing."""
    stamps: dict[str, Stamp] = {}
    for path in paths:
        try:
            stamps[path] = stamp_of(os.stat(path))
        except OSError:
            stamps[path] = ()
    return stamps


def _find(language: Language, candidates: dict[str, list[str]]) -> _Answer:
    settings = [os.path.expandvars(os.path.expanduser(path)) for path in _SETTINGS]
    stamps = stamps_of(itertools.chain(settings, *candidates.values()))
    failures = []
    for choice in itertools.product(*candidates.values()):
        try:
            variables = _probe(language, dict(zip(candidates, choice, strict=True)))
            break
        except MissingToolchain as failure:  # such as a shim with nothing behind it
            failures.append(failure)
    else:
        raise failures[0]
    version = variables.pop("version", "") or "unknown version"
    files = {name: _resolve(value) for name, value in variables.items() if value.startswith("/")}
    variables |= files
    own = stamps_of(files.values())
    shown = {_prefix(path) for path in files.values() if own[path]}
    shown = {path for path in shown if not _is_system(path)}
    shown.update(path for pattern in language.paths for path in glob.glob(pattern))
    paths = sorted(path for path in shown if not _is_personal(path))
    fingerprint = _fingerprint(language, version, variables)
    found = Toolchain(
        version=version,
        fingerprint=fingerprint,
        key=key_of(fingerprint, variables)[:16],
        variables=_words(variables),
        paths=tuple(path for path in paths if not any(path.startswith(f"{other}/") for other in paths)),
    )
    return _Answer(found, stamps | own)


def _fingerprint(language: Language, version: str, variables: dict[str, str]) -> str:
    """A hash of all that bears on a build or a run. A file counts by its content, and no path counts."""
    recipe = replace(
        language, name="", aliases=(), time_multiplier=1, extra_memory_mib=0, install="", archive=""
    )
    contents = {
        name: known_hash_of(value)
        if os.path.isabs(value) and os.path.isfile(value) and os.access(value, os.R_OK)
        else re.sub(r":|/[^\s:]*", "", value)
        for name, value in variables.items()
    }
    return key_of(recipe, version, contents, _SIZES)[:16]


def _probe(language: Language, tools: dict[str, str]) -> dict[str, str]:
    try:
        # From the root folder, so that a version manager's per-project setting has no say.
        probe = subprocess.run(
            ["/bin/sh", "-ec", language.probe],
            env=os.environ | tools | {"LC_ALL": "C", "SYSTEM_PATH": SYSTEM_PATH},
            cwd="/",
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=120,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise JudgeError(f"Could not ask for the {language.name} toolchain: {error}") from None
    if probe.returncode:
        cause = probe.stderr.strip().partition("\n")[0] or f"exit code {probe.returncode}"
        raise _missing(language, f"{', '.join(tools.values())} does not work ({cause})")
    return tools | _variables(probe.stdout)


def _variables(printed: str) -> dict[str, str]:
    lines = (line.partition("=") for line in printed.splitlines())
    return {name: value.strip() for name, equals, value in lines if equals and name.isidentifier()}


def _words(variables: dict[str, str]) -> dict[str, tuple[str, ...]]:
    return {name: (value,) if value else () for name, value in variables.items()}


def _resolve(path: str) -> str:
    """Follows links, except within the system's folders: some compilers go by the name they are called."""
    real = os.path.realpath(path)
    return os.path.normpath(path) if _is_system(path) and _is_system(real) else real


def _prefix(path: str) -> str:
    """The installation that a command belongs to, or the file alone where that would show too much."""
    folder = Path(path).parent
    if folder.name != "bin" or _is_personal(str(folder.parent)):
        return path
    return str(folder.parent)


def _is_system(path: str) -> bool:
    return f"{path}/".startswith(_SYSTEM)


def _is_personal(path: str) -> bool:
    """A home folder, one above it, or one that holds a person's or a project's files beside its `bin`."""
    folder = Path(path)
    return (
        Path.home().resolve().is_relative_to(folder)
        or path in ("/home", "/root", "/opt", "/srv", "/tmp", "/var")
        or folder.parent == Path("/home")
        or folder.name in (".local", ".cargo")
        or any(os.path.exists(folder / mark) for mark in ("pyvenv.cfg", ".git", ".profile", ".bashrc"))
    )


def _missing(language: Language, cause: str) -> MissingToolchain:
    advice = f" Install {language.install}." if language.install else ""
    return MissingToolchain(f"{language.name} is not installed: {cause}.{advice}")
