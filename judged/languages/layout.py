"""A source's files as the compiler gets them: harmless names, plain text, and one place to start."""

import re
from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath

from msgspec import Struct, structs

from judged.languages import jvm
from judged.languages.detection import extension
from judged.languages.errors import CompileError
from judged.languages.profile import Language, codes
from judged.source import Source, unmarked

_MAX_NAME_BYTES = 200
# All that a compiler could read as an option, a response file, a wildcard or a list.
_UNSAFE = re.compile(r"^[^\w]|[^\w.+-]")
_IMPORT = rb"(?m)^(?![ \t]*(?:#|//|--))(?=.*\b(?:import|require|require_relative|mod)\b).*"


class Layout(Struct, frozen=True):
    files: dict[str, bytes]
    sources: tuple[str, ...]
    data: tuple[str, ...]  # neither sources nor headers: the program finds them in its working folder
    entry: str | None

    def mentions(self, pattern: str) -> bool:
        return any(re.search(pattern.encode(), self.files[name]) for name in self.sources)


def with_includes(source: Source, language: Language, includes: Mapping[str, Mapping[str, bytes]]) -> Source:
    """Lays a problem's files for this language over the source. A driver among them becomes the start."""
    included = next((includes[code] for code in (*codes(language), "default") if code in includes), None)
    if not included:
        return source
    own = [name for name in included if extension(name) in language.extensions]
    drivers = [name for name in own if _is_called_main(name)] or _with_main(own, included, language)
    entry = min(drivers) if drivers else source.entry
    if not entry and language.entry == "file" and len(source.files) == 1:
        [entry] = source.files
    return structs.replace(source, files=_as_source(source, language) | dict(included), entry=entry)


def lay_out(source: Source, language: Language) -> Layout:
    given = _as_source(source, language)
    files: dict[str, bytes] = {}
    sources, data = [], []
    entry = source.entry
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
    if language.entry == "file":
        entry = _main_file(sources, files, entry, language)
    return Layout(files, tuple(sources), tuple(data), entry)


def checked_name(name: str) -> str:
    path = PurePosixPath(name)
    if path.is_absolute() or ".." in path.parts or not path.parts or not name.isprintable():
        raise CompileError(f"{name[:80]!r} cannot be the name of a program's file.")
    if len(name.encode()) > _MAX_NAME_BYTES:
        raise CompileError(f"The file name {name[:40]!r}... is longer than {_MAX_NAME_BYTES} bytes.")
    return str(path)


def check_tree(files: Mapping[str, bytes]) -> None:
    for name in files:
        for folder in map(str, PurePosixPath(name).parents):
            if folder in files:
                raise CompileError(f"{folder} is both a file and a folder.")


def _as_source(source: Source, language: Language) -> dict[str, bytes]:
    """A lone file is in the language that was chosen for it, whatever it is called."""
    if len(source.files) == 1:
        [(name, content)] = source.files.items()
        if extension(name) not in language.extensions:
            stem = PurePosixPath(name).stem.lstrip(".") or "main"
            return {stem + language.extensions[0]: content}
    return source.files


def _plain_text(content: bytes, language: Language) -> bytes:
    content = unmarked(content)
    if language.utf8_only:
        try:
            content.decode()
        except UnicodeDecodeError:
            return content.decode("latin-1").encode()
    return content


def _source_name(name: str, content: bytes, language: Language, taken: Iterable[str]) -> str:
    path = PurePosixPath(*(_UNSAFE.sub("_", part) for part in name.split("/"))).with_suffix(extension(name))
    if language.reserved_names and re.search(language.reserved_names, path.name):
        path = path.with_stem(f"x{path.stem}x")
    if path.suffix == ".java" and (public := jvm.public_class(content)):
        demanded = str(path.with_stem(public))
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
    for starts in (_with_main(sources, files, language), _unreferenced(sources, files)):
        if len(starts) == 1:
            return starts[0]
    raise CompileError(f"Cannot tell which file starts the program. Call it main{language.extensions[0]}.")


def _is_called_main(name: str) -> bool:
    return PurePosixPath(name).stem.lower() in ("main", "__main__")


def _with_main(names: list[str], files: Mapping[str, bytes], language: Language) -> list[str]:
    pattern = language.main_pattern
    return [name for name in names if pattern and re.search(pattern.encode(), files[name])]


def _unreferenced(sources: list[str], files: dict[str, bytes]) -> list[str]:
    """The files that no other one imports."""
    words = {"__init__"}
    for name in sources:
        lines = b" ".join(re.findall(_IMPORT, files[name])).decode(errors="replace")
        words |= set(re.findall(r"[\w-]+", lines)) - {PurePosixPath(name).stem}
    return [name for name in sources if PurePosixPath(name).stem not in words]
