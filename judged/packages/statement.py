"""A statement with the images and the other files that belong to it."""

import posixpath
import re
from collections.abc import Callable
from typing import get_args
from urllib.parse import unquote

from judged.packages.model import File, Statement, StatementFormat
from judged.packages.reader import Reader, join
from judged.source import unmarked

FORMATS: tuple[StatementFormat, ...] = get_args(StatementFormat)
_IMAGES = (".png", ".jpg", ".jpeg", ".svg", ".gif", ".webp", ".pdf")
# A name with spaces or punctuation stands in LaTeX's braces, HTML's quotes or Markdown's angle brackets.
_NAMES = (r"[\w./+%-]+", r"\{([^{}\n]{1,200})\}", r'="([^"\n]{1,200})"', r"\(<([^<>\n]{1,200})>")

# Comments and text that is switched off match too, with no name, so that what stands in them is passed over.
_INPUT = re.compile(
    rb"\\(?P<how>input|include|verbatiminput|lstinputlisting)(?:\[[^\]\n]{0,200}\])?\{(?P<name>[\w./-]{1,200})\}"
    rb"|%.*|\\iffalse[\s\S]*?(?:\\fi\b|\Z)|\\begin\{(comment|verbatim)\}[\s\S]*?(?:\\end\{\3\}|\Z)|\\."
)
_INPUT_DEPTH = 4


def with_inputs(
    reader: Reader, folder: str, tex: bytes, read: Callable[[str], bytes], depth: int = 0
) -> bytes:
    r"""LaTeX with the files of its own folder in place of each \input. Nothing else reads them later."""

    def content(found: re.Match[bytes]) -> bytes:
        name = (found["name"] or b"").decode().removeprefix("./")
        paths = (join(folder, name + end) for end in (".tex", ""))
        path = next((one for one in paths if name and reader.exists(one) and not reader.is_folder(one)), None)
        if path is None or depth == _INPUT_DEPTH:
            return found[0]
        reader.hold(path, 1 << 16)  # so that files which include each other over and over are refused soon
        if found["how"] in (b"input", b"include"):
            return with_inputs(reader, folder, unmarked(read(path)), read, depth + 1).rstrip() + b"\n{}"
        return b"\\begin{verbatim}\n" + unmarked(read(path)).rstrip() + b"\n\\end{verbatim}"

    return _INPUT.sub(content, tex)


def with_images(reader: Reader, folder: str, name: str, main: File, text: str) -> Statement:
    """A statement with the images that it names, and no others: its folder often holds the editorial's."""
    found = {word for pattern in _NAMES for word in re.findall(pattern, text)}
    words = {unquote(word).strip().removeprefix("./").lstrip("/") for word in found}
    images = {}
    for word in sorted(words):
        if word.lower().endswith(_IMAGES) and word.count("/") < 8 and reader.exists(join(folder, word)):
            images[word] = reader.file(join(folder, word))
    # LaTeX lets the extension go unsaid.
    for stem in re.findall(
        r"\\(?:includegraphics(?:\[[^\]]{0,200}\])?|illustration\{[^}]{0,80}\})\s*\{(\w[\w/-]{0,80})\}", text
    ):
        for image in (stem + extension for extension in _IMAGES):
            if reader.exists(join(folder, image)):
                images[image] = reader.file(join(folder, image))
    kind = posixpath.splitext(name)[1][1:].lower()
    return Statement(format=next(f for f in FORMATS if f == kind), main=name, files=images | {name: main})
