"""TeX formulas as MathML, which browsers draw with no script."""

import re
from html import escape, unescape
from xml.etree.ElementTree import tostring

from latex2mathml.converter import convert_to_element

_NUMBERING = re.compile(r"\\(?:label|tag\*?)\{[^{}]*\}|\\(?:nonumber|notag)\b")
_ALIGNED = re.compile(r"(\\(?:begin|end))\{(?:align|aligned|eqnarray|gather|gathered|multline|split)\*?\}")
_ESCAPED = re.compile(r"\\([ #$%&_{}])")
_FUNCTIONS = {"log", "ln", "lg", "sin", "cos", "tan", "exp", "gcd", "deg"}
_TEXT_FONTS = {"bold", "italic", "monospace"}


def mathml(tex: str, display: bool = False) -> str:
    """A formula that cannot be converted is shown as it was written."""
    plain = _ALIGNED.sub(r"\1{align*}", _NUMBERING.sub("", tex))
    plain = re.sub(r"\\not\s*=", r"\\neq ", plain).replace("{,}", r"\text{,}")  # as in 1{,}000
    try:
        root = convert_to_element(plain, display="block" if display else "inline")
    except Exception:  # the library has no common base for its errors
        return f"<code>{escape(tex)}</code>"
    for element in root.iter():
        if element.tag == "mi" and element.text in _FUNCTIONS:  # as an operator it is set apart: n log n
            element.tag = "mo"
            element.attrib |= {"lspace": "0.17em", "rspace": "0.1em"}
        element.text = element.text and unescape(element.text)
        if element.tag == "mtext" and element.text:
            element.text = _ESCAPED.sub(r"\1", element.text)
        if (font := element.get("mathvariant")) in _TEXT_FONTS:  # which browsers have stopped heeding
            element.set("class", font)
    return tostring(root, encoding="unicode")
