"""A source's files as the compiler gets them: harmless names, plain text, and one place to start."""

import re
import sys
from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath

from msgspec import Struct, structs

from judged.languages import jvm
from judged.languages.compiler import MAX_FILES, CompileError
from judged.languages.detection import extension
from judged.languages.profile import Language, codes
from judged.source import Source, unmarked

_MAX_NAME_BYTES = 200
# All that a compiler could read as an option, a response file, a wildcard or a list.
_UNSAFE = re.compile(r"^[^\w]|[^\w.+-]")
_DECLARES_ENCODING = rb"(.*\n)?[ \t]*#.*coding[:=][ \t]*(?![uU][tT][fF])\w"  # as Python sources can
_NEVER_THE_START = r"^(__init__|conftest|tests?)$|^tests?_|[_.](test|spec)$"
_HEADER = "solution.h"  # a C or C++ driver that includes this, and does not bring it, means the submission
_ALL_HEADERS = b"#include <bits/stdc++.h>"  # a driver may begin with this as a comment; see `with_includes`
# Blank space, a comment or the inclusion of a standard header, which may come in any order.
_PREAMBLE = re.compile(
    rb"\s+|//[^\r\n\\]*(?=[\r\n])|/\*[^\\]*?\*/|#[ \t]*include[ \t]*<([a-z_]+|bits/stdc\+\+\.h|"
    rb"(?:assert|ctype|float|inttypes|limits|math|stddef|stdint|stdio|stdlib|string|time)\.h)>"
    rb"[ \t]*(?=[\r\n]|//)"
)
_MAX_LISTING_BYTES = 60_000  # the sources' names may all go into one argument, which Linux caps at 128 KiB


class Layout(Struct, frozen=True):
    """A source, ready for its compiler."""

    files: dict[str, bytes]
    sources: tuple[str, ...]
    data: tuple[str, ...]  # neither sources nor headers: the program finds them in its working folder
    entry: str | None
    runs_code: bool  # whether the compiler may run some of it

    def mentions(self, pattern: str) -> bool:
        """Whether the pattern occurs in any source file."""
        return any(re.search(pattern.encode(), self.files[name]) for name in self.sources)


def with_includes(source: Source, language: Language, includes: Mapping[str, Mapping[str, bytes]]) -> Source:
    """Lays a problem's files for this language over the source. A driver among them becomes the start."""
    included = next((includes[code] for code in (*codes(language), "default") if code in includes), None)
    if not included:
        return source
    files = _as_source(source, language)
    own = [name for name in included if extension(name) in language.extensions]
    used = _imported(files, files, language)
    startable = [name for name in own if _module(name) not in used]
    drivers = [name for name in own if _is_called_main(name)] or _with_main(startable, included, language)
    entry = min(drivers) if drivers else source.entry
    sources = [name for name in files if extension(name) in language.extensions]
    # Among other files, one with the driver's name is the author's copy of it, and is simply replaced.
    if drivers and len(sources) == 1 and (len(files) == 1 or sources[0] not in included):
        [name] = sources
        wanted, text = _name_for_driver(name, files[name], own, included, language), files[name]
        if "Main.java" in own and (moved := jvm.beside_main(unmarked(text))):
            wanted, text = "submitted/Main.java", moved
        if wanted == _HEADER and "bits/stdc++.h" in first_headers(unmarked(text)):
            # It is precompiled only as the first header of all, and must not serve a source that lacks it.
            included = {
                path: content[2:] if content.startswith(b"//" + _ALL_HEADERS) else content
                for path, content in included.items()
            }
        if wanted not in files:
            files = {each: files[each] for each in files if each != name} | {wanted: text}
    elif len(files) == 1 and not entry and language.entry == "file":
        [entry] = files
    return structs.replace(source, files=files | dict(included), entry=entry)


def lay_out(source: Source, language: Language) -> Layout:
    """Sorts a source's files by their use, and finds its start. Raises CompileError."""
    given = _as_source(source, language)
    files: dict[str, bytes] = {}
    sources, data = [], []
    entry = source.entry
    if entry and not entry.isprintable():
        raise CompileError(f"{entry[:80]!r} cannot be an entry point.")
    for original, content in sorted(given.items()):
        name = checked_name(original)
        if extension(name) in language.extensions:
            content = _plain_text(content, language)
            name = _source_name(name, content, language, taken=given.keys() | files.keys())
            sources.append(name)
        elif extension(name) in language.headers:
            content = _plain_text(content, language)
        elif name.startswith("."):
            continue
        else:
            data.append(name)
        if name in files:
            raise CompileError(f"Two files would both be called {name}. Rename one.")
        files[name] = content
        if source.entry == original:
            entry = name
    check_tree(files)
    if not sources:
        raise CompileError(f"No {language.name} source: no file ends in {', '.join(language.extensions)}.")
    if len(" ".join(sources).encode()) > _MAX_LISTING_BYTES:
        raise CompileError(
            f"The names of the source files are longer than {_MAX_LISTING_BYTES} bytes in all."
        )
    if language.entry == "file":
        entry = _main_file(sources, files, entry, language)
    return Layout(files, tuple(sources), tuple(data), entry, _runs_code(files, language))


def _runs_code(files: dict[str, bytes], language: Language) -> bool:
    if isinstance(rule := language.runs_code, bool):
        return rule
    return any(re.search(rule.encode(), part) for part in (*map(str.encode, files), *files.values()))


def first_headers(source: bytes) -> set[str]:
    """The standard headers that a C++ source includes before it does anything else."""
    found, position = set(), 0
    while step := _PREAMBLE.match(source, position):
        position = step.end()
        if step[1]:
            found.add(step[1].decode())
    return found


def checked_name(name: str) -> str:
    """The name in its plain form. Raises CompileError unless it is safe as a path below a folder."""
    path = PurePosixPath(name)
    if path.is_absolute() or ".." in path.parts or not path.parts or not name.isprintable():
        raise CompileError(f"{name[:80]!r} cannot be the name of a program's file.")
    if len(name.encode()) > _MAX_NAME_BYTES:
        raise CompileError(f"The file name {name[:40]!r}... is longer than {_MAX_NAME_BYTES} bytes.")
    return str(path)


def check_tree(files: Mapping[str, bytes]) -> None:
    """Raises CompileError unless the files can all be in one folder."""
    folders = {str(folder) for name in files for folder in PurePosixPath(name).parents}
    if clashes := folders & files.keys():
        raise CompileError(f"{min(clashes)} is both a file and a folder.")
    if len(files) + len(folders) - 1 > MAX_FILES:
        raise CompileError(f"The program has more than {MAX_FILES} files and folders.")


def _as_source(source: Source, language: Language) -> dict[str, bytes]:
    """A lone file is in the language that was chosen for it, whatever it is called."""
    if len(source.files) == 1:
        [(name, content)] = source.files.items()
        if extension(name) not in language.extensions:
            stem = PurePosixPath(name).stem.lstrip(".") or "main"
            return {stem + language.extensions[0]: content}
    return source.files


def _name_for_driver(
    name: str, content: bytes, own: list[str], included: Mapping[str, bytes], language: Language
) -> str:
    """What a lone file must be called for the problem's driver to find it, since pasted code has no name."""
    if _HEADER not in included and any(f'#include "{_HEADER}"'.encode() in included[path] for path in own):
        return _HEADER
    supplied = {part for path in included for part in PurePosixPath(path).with_suffix("").parts}
    lacking = _imported(own, included, language) - supplied
    if ".py" in language.extensions:
        lacking -= sys.stdlib_module_names
    if lacking and _module(name) not in lacking:
        # The driver may import an installed library too. Ours is the one that it uses words of ours from.
        words = set(re.findall(rb"\w+", content))
        driver = b"\n".join(included[path] for path in own)

        def likeness(module: str) -> tuple[bool, int]:
            lines = [line for line in driver.splitlines() if module.encode() in line]
            shared = words.intersection(re.findall(rb"\w+", b" ".join(lines)))
            return module not in _imported([name], {name: content}, language), len(
                shared - {b"import", b"from"}
            )

        return max(sorted(lacking), key=likeness) + language.extensions[0]
    # Under the driver's name, nothing would be left of it.
    return f"submitted_{PurePosixPath(name).name}" if name in included and _is_called_main(name) else name


def _plain_text(content: bytes, language: Language) -> bytes:
    content = unmarked(content)
    if language.utf8_only and not re.match(_DECLARES_ENCODING, content):
        try:
            content.decode()
        except UnicodeDecodeError:
            return content.decode("latin-1").encode()
    return content


def _source_name(name: str, content: bytes, language: Language, taken: Iterable[str]) -> str:
    path = PurePosixPath(*(_UNSAFE.sub("_", part) for part in name.split("/"))).with_suffix(extension(name))
    if language.reserved_names and re.search(language.reserved_names, path.name):
        path = path.with_stem(f"x{path.stem}x")
    if path.suffix == ".java":
        demanded = str(path.with_stem(jvm.file_stem(content, path.stem)))
        if demanded not in taken and len(demanded.encode()) <= _MAX_NAME_BYTES:
            return demanded
    return str(path)


def _main_file(sources: list[str], files: dict[str, bytes], entry: str | None, language: Language) -> str:
    if entry in sources:
        return entry
    if len(sources) == 1:
        return sources[0]
    if entry:
        starts = [name for name in sources if entry in (PurePosixPath(name).name, PurePosixPath(name).stem)]
        if not starts:
            raise CompileError(f"The entry point {entry} is none of the source files.")
    else:
        starts = list(filter(_is_called_main, sources))
    if starts:
        return min(starts, key=lambda name: (name.count("/"), "__main__" not in name, name))
    # A file that another imports is a library, even if it has a main function to try itself out with.
    candidates = [name for name in sources if not re.search(_NEVER_THE_START, _module(name))]
    used = _imported(candidates, files, language)
    roots = [name for name in candidates if _module(name) not in used]
    top = [name for name in roots if name.count("/") == min(other.count("/") for other in roots)]
    for starts in (roots, _with_main(roots, files, language), top, _with_main(candidates, files, language)):
        if len(starts) == 1:
            return starts[0]
    raise CompileError(f"Cannot tell which file starts the program. Call it main{language.extensions[0]}.")


def _is_called_main(name: str) -> bool:
    return PurePosixPath(name).stem.lower() in ("main", "__main__")


def _with_main(names: list[str], files: Mapping[str, bytes], language: Language) -> list[str]:
    pattern = language.main_pattern
    return [name for name in names if pattern and re.search(pattern.encode(), files[name])]


def _module(name: str) -> str:
    return PurePosixPath(name).stem


def _imported(names: Iterable[str], files: Mapping[str, bytes], language: Language) -> set[str]:
    """The modules that these files import, each by its own name without its package or folder."""
    modules = set()
    for name in names if language.imports else ():
        for match in re.finditer(language.imports or "", unmarked(files[name]).decode(errors="replace")):
            listed = ",".join(filter(None, match.groups())).split(",")
            found = {re.split(r"[./]", words[0])[-1] for words in map(str.split, listed) if words}
            modules |= found - {_module(name), ""}
    return modules
