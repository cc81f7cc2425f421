"""A statement in any format as HTML that is safe to show."""

import io
import re
from contextlib import closing, suppress

from judged.statements import latex, markup, sanitiser
from judged.statements.model import Draft, Rendered

_LONGEST_HTML = 4 << 20
_FIGURE_PIXELS = 1400  # along its longer side


def convert(draft: Draft) -> Rendered:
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
