"""Which language a source is in."""

import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import PurePosixPath

from judged.errors import InputError
from judged.languages.profile import Language, family, languages
from judged.languages.toolchains import MissingToolchain, toolchain
from judged.source import Source

# Languages of the package formats that have no profile, by their code there.
_OTHERS = {
    "ada": ".adb .ads",
    "algol68": ".a68",
    "apl": ".apl",
    "awk": ".awk",
    "bash": ".sh .bash",
    "cobol": ".cob",
    "crystal": ".cr",
    "d": ".d",
    "dart": ".dart",
    "elixir": ".ex",
    "erlang": ".erl",
    "forth": ".fth .4th .forth",
    "fortran": ".f90 .f95",
    "fsharp": ".fs",
    "julia": ".jl",
    "lisp": ".lisp .cl",
    "lua": ".lua",
    "modula2": ".mod",
    "nim": ".nim",
    "objectivec": ".m",
    "ocaml": ".ml",
    "odin": ".odin",
    "pascal": ".pas .dpr",
    "perl": ".pm",
    "php": ".php",
    "prolog": ".pl .plg",
    "python2": ".py2",
    "r": ".r",
    "racket": ".rkt",
    "scala": ".scala",
    "scheme": ".ss .scm",
    "smalltalk": ".st",
    "swift": ".swift",
    "typescript": ".ts",
    "visualbasic": ".vb",
    "zig": ".zig",
}


def detect(source: Source, jury: bool = False, find: Callable[[Language], object] = toolchain) -> Language:
    """The language that the source names, or else that of its extensions.

    A package's own (`jury`) Python may be Python 2, or goes to PyPy, as the formats' tools assume.
    `find` raises MissingToolchain for a language that is not installed.
    """
    if source.language:
        return language_named(source.language)
    language = _by_extension(source)
    if jury and language.id == "python3":
        if any(_is_python2(name, text) for name, text in source.files.items()):
            return language_named("python2")
        with suppress(MissingToolchain):
            find(languages()["pypy3"])
            return languages()["pypy3"]
    return language


def extension(name: str) -> str:
    """A file's ending, in lower case but for `.C`, which is C++. A hidden file has none."""
    path = PurePosixPath(name)
    if any(part.startswith(".") and part != ".." for part in path.parts):
        return ""
    return path.suffix if path.suffix == ".C" else path.suffix.lower()


def language_named(name: str) -> Language:
    """The profile with this id, name or alias. Raises InputError."""
    wanted = name.strip().lower()
    known = languages()
    if wanted in known:
        return known[wanted]
    for language in known.values():
        if wanted == language.name.lower() or wanted in language.aliases:
            return language
    if wanted in _OTHERS:
        raise MissingToolchain(f"This judge has no profile for the language {wanted}.")
    raise InputError(f"Unknown language {name!r}. Choose from {', '.join(known)}.")


def _by_extension(source: Source) -> Language:
    # Of profiles that share an extension, the one that the others extend comes last, and so owns it.
    profiles = sorted(languages().values(), key=lambda kin: (-len(family(kin)), kin.extends is None))
    owners = {suffix: language for language in profiles for suffix in language.extensions}
    suffixes = {extension(name) for name in source.files}
    found = {owners[suffix].id for suffix in suffixes & owners.keys()}
    if found == {"c", "cpp"}:
        found = {"cpp"}
    if len(found) > 1 and source.entry and extension(source.entry) in owners:
        return owners[extension(source.entry)]
    if len(found) == 1:
        return languages()[found.pop()]
    name = source.name or next(iter(source.files), "the source")
    if found:
        raise InputError(f"{name} mixes languages ({', '.join(sorted(found))}). Choose one with --language.")
    for other, its_suffixes in _OTHERS.items():
        if suffixes.intersection(its_suffixes.split()):
            return language_named(other)
    raise InputError(f"Cannot tell the language of {name} from its extension. Choose one with --language.")


def _is_python2(name: str, text: bytes) -> bool:
    if not name.endswith(".py"):
        return name.endswith(".py2")
    if re.match(rb"#!.*\b(python|pypy)2", text):
        return True
    if re.match(rb"#!.*\b(python|pypy)3", text):
        return False
    statement = re.search(rb"(?m)(^|:)[ \t]*print[ \t]+[\w\"'>]", text)
    builtin = re.search(rb"(?<![\w.])(raw_input|xrange)\(", text)
    if not (statement or builtin):
        return False
    import ast

    try:
        tree = ast.parse(text)
    except (SyntaxError, ValueError, RecursionError):
        return bool(statement)
    if re.search(rb"version_info|NameError|(raw_input|xrange)\s*=|(def|as|import) (raw_input|xrange)", text):
        return False  # written for both
    return any(isinstance(node, ast.Name) and node.id in ("raw_input", "xrange") for node in ast.walk(tree))
