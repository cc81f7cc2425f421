"""A statement with the images that belong to it."""

import posixpath
import re
from typing import get_args
from urllib.parse import unquote

from judged.packages.model import File, Statement, StatementFormat
from judged.packages.reader import Reader, join

FORMATS: tuple[StatementFormat, ...] = get_args(StatementFormat)
_IMAGES = (".png", ".jpg", ".jpeg", ".svg", ".gif", ".webp", ".pdf")
# A name with spaces or punctuation stands in LaTeX's braces, HTML's quotes or Markdown's angle brackets.
_NAMES = (r"[\w./+%-]+", r"\{([^{}\n]{1,200})\}", r'="([^"\n]{1,200})"', r"\(<([^<>\n]{1,200})>")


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
