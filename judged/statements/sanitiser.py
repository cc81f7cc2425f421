"""What a statement's HTML may hold: no script, style or form, and no image but the statement's own."""

import posixpath
import re
from collections.abc import Collection
from urllib.parse import quote, unquote

import nh3

_TEXT = """
    a b big blockquote br caption center code dd del details div dl dt em figcaption figure font h1 h2 h3 h4
    h5 h6 hr i img kbd li ol p pre s samp section small span strong sub summary sup table tbody td tfoot th
    thead tr tt u ul var
"""
_MATHS = """
    math menclose merror mfrac mi mmultiscripts mn mo mover mpadded mphantom mprescripts mroot mrow ms
    mspace msqrt mstyle msub msubsup msup mtable mtd mtext mtr munder munderover
"""
_MATHS_ATTRIBUTES = """
    accent accentunder columnalign depth display displaystyle fence form height largeop linethickness lspace
    mathcolor mathvariant notation maxsize minsize movablelimits rspace scriptlevel stretchy width
"""
_CELL = {"align", "colspan", "rowspan"}
_ATTRIBUTES = {
    "*": {"class", "id"},
    "a": {"href", "title"},
    "img": {"src", "alt", "title", "width"},
    "font": {"color"},
    "ol": {"start", "type"},
    "td": _CELL,
    "th": _CELL,
    **{tag: set(_MATHS_ATTRIBUTES.split()) for tag in _MATHS.split()},
}
# With any other class or id, a statement could dress up as a part of the page.
_CLASS = re.compile(
    r"w\d0|w100|aside|caps|center|footnotes|labelled|minipage|missing|prose|right|together"
    r"|nextsample|remainingsamples|section-title|boxed|(rule|tight)-(above|after|before)"
)
_FOOTNOTE = re.compile(r"fn(ref)?[\d:]+")
# A browser would break a line between a formula and the bracket or comma beside it.
_PUNCTUATED = re.compile(r'\(?<math [^>]*"inline">(?:(?!</?math).)*</math>[).,;:]*')
NO_IMAGE = "/static/missing.svg"  # a reader must be able to tell that a figure is missing
_IMPLIED = ("", ".png", ".jpg", ".jpeg", ".svg", ".pdf")  # LaTeX lets the extension go unsaid


def sanitise(html: str, images: Collection[str], image_url: str) -> tuple[str, list[str]]:
    """The HTML with all else taken out, and the images that it names but does not have."""
    absent = []

    def keep(tag: str, attribute: str, value: str) -> str | None:
        match attribute:
            case "class":
                return " ".join(filter(_CLASS.fullmatch, value.split())) or None
            case "id":
                return value if _FOOTNOTE.fullmatch(value) else None
            case "href":
                return value if value.lower().startswith(("#", "http://", "https://", "mailto:")) else None
            case "src":
                names = (posixpath.normpath(unquote(value)) + extension for extension in _IMPLIED)
                if found := next((name for name in names if name in images), None):
                    return image_url + quote(found)
                absent.append(value[:100])
                return NO_IMAGE
        return value

    clean = nh3.clean(
        _PUNCTUATED.sub(r'<span class="together">\g<0></span>', html),
        tags={*_TEXT.split(), *_MATHS.split()},
        clean_content_tags={"script", "style", "title", "textarea", "iframe", "noscript"},
        attributes=_ATTRIBUTES,
        attribute_filter=keep,
    )
    return re.sub(r"<p>\s*</p>", "", clean), absent
