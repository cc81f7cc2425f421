"""What a Java file must be called, and which class starts a Java or Kotlin program."""

import re
from itertools import pairwise
from pathlib import PurePosixPath

from msgspec import Struct

from judged.languages.compiler import CompileError

# Every branch ends at the end of the text at the latest, so that no source makes the scan quadratic.
_TOKEN = (
    r'''(?s)//[^\n]*|/\*.*?(?:\*/|\Z)|"""(?:\\.?|[^\\])*?(?:"""|\Z)|"(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*'?'''
    r"|([\w$]+|[{}();])"
)
_PUBLIC_STATIC, _PRIVATE = 0x9, 0x2
_JAVA_25 = 69  # from this class file version on, `main` may be an instance method without parameters
_CONSTANT_SIZES = {5: 8, 6: 8, 7: 2, 8: 2, 15: 3, 16: 2, 19: 2, 20: 2}  # by tag; the others take 4 bytes


class _Start(Struct, frozen=True):
    name: str
    source_file: str


def file_stem(source: bytes, stem: str) -> str:
    """What javac wants a file to be called, if it is now called `stem`.

    That is the name of its public type. A compact source, whose `main` stands outside any class, becomes a
    class itself, so its name must be an identifier that hides no other.
    """
    tokens, outermost = _tokens(source)
    outline = " ".join(outermost)
    if re.search(r"(?<!\S)void main \(", outline):
        names = stem, "Main", "CompactMain"
        return next((name for name in names if re.fullmatch(r"[A-Z]\w*", name) and name not in tokens), stem)
    is_public = False
    for token, following in pairwise(outermost):
        is_public |= token == "public"
        if is_public and token in ("class", "interface", "enum", "record") and following not in "{}();":
            return str(following)
    return stem


def beside_main(source: bytes) -> bytes | None:
    """The source in a package, so that its class `Main` can stand beside a driver's. None if it has none."""
    outermost = _tokens(source)[1]
    if ("class", "Main") not in pairwise(outermost):
        return None
    return (
        source if outermost[0] == "package" else b"package submitted; " + source
    )  # its lines keep their numbers


def _tokens(source: bytes) -> tuple[list[str], list[str]]:
    """A source's words and brackets, and those of them that are outside all brackets."""
    tokens = list(filter(None, re.findall(_TOKEN, source.decode(errors="replace"))))
    depth = 0
    outermost = []
    for token in tokens:
        depth -= token in ("}", ")")
        if depth == 0:
            outermost.append(token)
        depth += token in ("{", "(")
    return tokens, outermost


def main_class(files: dict[str, bytes], entry: str | None) -> str:
    """The class to start, found in the compiled files, where no comment or way of writing can mislead."""
    found = (_start(name, content) for name, content in sorted(files.items()) if name.endswith(".class"))
    # Kotlin allows class names that the JVM's launcher would read as options.
    starts = [start for start in found if start and not start.name.startswith(("-", "@"))]
    if not starts:
        raise CompileError("No class has a main method: the program needs a public static void main.")
    if entry:
        named = [s for s in starts if entry in (s.name, _simple(s))]
        named = named or [s for s in starts if entry == f"{s.name}.java"]
        starts = named or [s for s in starts if s.source_file == PurePosixPath(entry).name] or starts
    for choice in (
        starts,
        [s for s in starts if _simple(s) in ("Main", "MainKt")],
        [s for s in starts if _simple(s) == PurePosixPath(s.source_file).stem],
        [s for s in starts if "$" not in s.name],
    ):
        if len(choice) == 1:
            return choice[0].name
    names = ", ".join(start.name for start in starts[:10])
    raise CompileError(f"Several classes have a main method ({names}). Call the one to run Main.")


def _simple(start: _Start) -> str:
    return start.name.rpartition(".")[2]


def _start(path: str, data: bytes) -> _Start | None:
    """Reads a class file, as chapter 4 of the JVM specification lays it out."""
    position = 6
    texts: dict[int, bytes] = {}

    def number(size: int = 2) -> int:
        nonlocal position
        position += size
        return int.from_bytes(data[position - size : position])

    def take(size: int) -> bytes:
        nonlocal position
        position += size
        return data[position - size : position]

    def attributes() -> dict[bytes, bytes]:
        return {texts[number()]: take(number(4)) for _ in range(number())}

    def members() -> list[tuple[int, bytes, bytes, object]]:
        return [(number(), texts[number()], texts[number()], attributes()) for _ in range(number())]

    version = number()
    indexes = iter(range(1, number()))
    for index in indexes:
        tag = number(1)
        if tag == 1:
            texts[index] = take(number())
        else:
            take(_CONSTANT_SIZES.get(tag, 4))
            if tag in (5, 6):  # a long or a double fills two places
                next(indexes)
    take(6)  # flags, this class, its parent
    take(2 * number())  # interfaces
    members()  # fields
    methods = members()
    if not any(name == b"main" and _can_start(flags, kind, version) for flags, name, kind, _ in methods):
        return None
    source_file = texts.get(int.from_bytes(attributes().get(b"SourceFile", b"")), b"")
    return _Start(path.removesuffix(".class").replace("/", "."), source_file.decode(errors="replace"))


def _can_start(flags: int, descriptor: bytes, version: int) -> bool:
    if version >= _JAVA_25:
        return descriptor in (b"([Ljava/lang/String;)V", b"()V") and not flags & _PRIVATE
    return descriptor == b"([Ljava/lang/String;)V" and flags & _PUBLIC_STATIC == _PUBLIC_STATIC
