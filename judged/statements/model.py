"""A statement before and after it is converted."""

from msgspec import Struct

from judged.packages.model import StatementFormat

# Where a statement asks for samples.
NEXT_SAMPLE = '<div class="nextsample"></div>'
REMAINING_SAMPLES = '<div class="remainingsamples"></div>'


class Draft(Struct, frozen=True, tag=True):
    """A statement."""

    format: StatementFormat
    text: str
    images: dict[str, bytes]  # by name; only a PDF comes with its content, since only it needs converting
    image_url: str  # what a name is appended to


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
