"""A statement in any format as HTML that is safe to show."""

import io
import re
from contextlib import closing, suppress

from judged.statements import sanitiser
from judged.statements.latex import LatexWriter
from judged.statements.model import Draft, Flaw, Rendered

_LONGEST_HTML = 4 << 20
_FIGURE_PIXELS = 1400  # along its longer side


def convert(draft: Draft) -> Rendered:
    """Raises ValueError or RecursionError for a statement that cannot be converted at all."""
    latex = LatexWriter()
    text = re.sub(r"\r\n?", "\n", draft.text).replace("\0", "")
    if draft.format == "tex":
        html = latex.document(text)
    else:
        from judged.statements import markup  # Markdown's parser is slow to load

        write = {"md": markup.from_markdown, "html": markup.from_html}.get(draft.format)
        html = write(text, latex.formula) if write else markup.from_text(text)
    html, absent = sanitiser.sanitise(latex.finish(html, draft.problems), draft.images, draft.image_url)
    if len(html) > _LONGEST_HTML:
        raise ValueError("it is too long")
    figures = {name: png for name, pdf in draft.images.items() if pdf and (png := _figure(pdf))}
    missing = (Flaw("missing-image", f"shows {name}, which is not an image in its folder") for name in absent)
    garbled = [Flaw("not-utf8", "has letters that cannot be read; save it as UTF-8")] * ("\ufffd" in text)
    return Rendered(html, figures, flaws=tuple(dict.fromkeys((*garbled, *latex.flaws, *missing))))


def _figure(pdf: bytes) -> bytes:
    """The first page as a PNG, since browsers show no PDF as an image. Empty if it is broken."""
    import pypdfium2

    png = io.BytesIO()
    with suppress(pypdfium2.PdfiumError), closing(pypdfium2.PdfDocument(pdf)) as document:
        page = document[0]
        page.render(scale=min(4, _FIGURE_PIXELS / max(page.get_size()))).to_pil().save(png, "PNG")
    return png.getvalue()
