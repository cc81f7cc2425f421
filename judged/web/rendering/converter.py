"""The process that does the converting, from stdin to stdout. Its argument: CPU seconds for a job."""

import io
import os
import re
import resource
import signal
import sys
from contextlib import closing, suppress

import msgspec
import pygments
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_for_filename

from judged.web.rendering.model import Draft, Listing, Rendered
from judged.worker.framing import frame, frames

_MEMORY_BYTES = 1 << 30
_LONGEST_HTML = 4 << 20
_FIGURE_PIXELS = 1400  # along its longer side


def convert(draft: Draft) -> Rendered:
    from judged.web.rendering import latex, markup, sanitiser

    write = {
        "md": markup.from_markdown,
        "tex": latex.from_latex,
        "html": markup.from_html,
        "txt": markup.from_text,
    }
    text = re.sub(r"\r\n?", "\n", draft.text).replace("\0", "")
    html = sanitiser.sanitise(write[draft.format](text), draft.images, draft.image_url)
    if len(html) > _LONGEST_HTML:
        raise ValueError("it is too long")
    return Rendered(html, {name: png for name, pdf in draft.images.items() if pdf and (png := _figure(pdf))})


def _figure(pdf: bytes) -> bytes:
    """Browsers show no PDF as an image. Empty if this one is broken."""
    import pypdfium2

    png = io.BytesIO()
    with suppress(pypdfium2.PdfiumError), closing(pypdfium2.PdfDocument(pdf)) as document:
        page = document[0]
        page.render(scale=min(4, _FIGURE_PIXELS / max(page.get_size()))).to_pil().save(png, "PNG")
    return png.getvalue()


def highlight(listing: Listing) -> Rendered:
    lexer = get_lexer_for_filename(listing.name, stripnl=False)
    return Rendered(pygments.highlight(listing.text, lexer, HtmlFormatter(nowrap=True)))


def main() -> None:
    os.nice(5)
    resource.setrlimit(resource.RLIMIT_AS, (_MEMORY_BYTES, _MEMORY_BYTES))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    for request in frames(sys.stdin.buffer):
        job = msgspec.msgpack.decode(request, type=Draft | Listing)
        # Its signal has no handler, so it kills even in the middle of a regular expression.
        signal.setitimer(signal.ITIMER_PROF, float(sys.argv[1]))
        try:
            rendered = convert(job) if isinstance(job, Draft) else highlight(job)
        except Exception as error:  # a parser may raise anything at all
            rendered = Rendered("", failure=repr(error)[:200])
        sys.stdout.buffer.write(frame(rendered))
        sys.stdout.flush()


if __name__ == "__main__":
    main()
