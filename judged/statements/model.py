"""A statement before and after it is converted. It imports no parser, so the daemon may load it."""

import re
from collections.abc import Iterable
from itertools import groupby, islice
from pathlib import Path

from msgspec import Struct

from judged.packages.model import Statement, StatementFormat
from judged.source import unmarked

LONGEST_STATEMENT_BYTES = 1 << 20
_LARGEST_FIGURE_BYTES = 16 << 20

# Where a statement asks for samples.
NEXT_SAMPLE = '<div class="nextsample"></div>'
REMAINING_SAMPLES = '<div class="remainingsamples"></div>'


class Draft(Struct, frozen=True, tag=True):
    """A statement."""

    format: StatementFormat
    text: str
    images: dict[str, bytes]  # by name; only a PDF comes with its content, since only it needs converting
    image_url: str  # what a name is appended to
    problems: dict[str, str] = {}  # the labels of a booklet's problems, by name


class Listing(Struct, frozen=True, tag=True):
    """A source file."""

    name: str
    text: str


class Flaw(Struct, frozen=True):
    """A part of a statement that readers will not see as it was meant."""

    code: str  # as `judge check` names it
    message: str
    certain: bool = False  # TeX would refuse it too


class Rendered(Struct, frozen=True):
    html: str
    figures: dict[str, bytes] = {}  # each PDF figure as a PNG
    failure: str | None = None  # why there is no HTML
    flaws: tuple[Flaw, ...] = ()


def draft_of(statement: Statement, folder: Path, image_url: str) -> Draft:
    """Reads a statement, whose files' paths start from `folder`."""
    with (folder / statement.files[statement.main].path).open("rb") as opened:
        text = unmarked(opened.read(LONGEST_STATEMENT_BYTES)).decode(errors="replace")
    images = {name: b"" for name in statement.files if name != statement.main}
    for name in images:
        if name.lower().endswith(".pdf") and statement.files[name].size <= _LARGEST_FIGURE_BYTES:
            images[name] = (folder / statement.files[name].path).read_bytes()
    return Draft(statement.format, text, images, image_url)


def with_samples(html: str, samples: Iterable[str]) -> str:
    """A statement with the samples where it asks for them, and else at its end."""
    left = iter(samples)
    return re.sub(
        f"{NEXT_SAMPLE}|{REMAINING_SAMPLES}",
        lambda place: "".join(islice(left, 1 if place[0] == NEXT_SAMPLE else None)),
        html + REMAINING_SAMPLES,
    )


def turns(interaction: str) -> list[tuple[str, str]]:
    """Each run of lines from one side: `<` for the judge, `>` for the program, and `-` between passes."""
    runs = groupby(interaction.splitlines(), lambda line: line[:1])
    return [(side, "\n".join(line[1:] for line in lines)) for side, lines in runs if side]
