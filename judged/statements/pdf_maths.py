"""MathML written out for Typst, and the ways of quoting text and walking elements that pages need too."""

import re
import unicodedata
from collections.abc import Callable, Iterable

from bs4.element import PageElement, Tag

# By the character that stands over or under the base.
_ACCENTS = {
    "\u02c6": "\u0302",
    "^": "\u0302",
    "\u02dc": "\u0303",
    "~": "\u0303",
    "\u00af": "\u0304",
    "\u02d8": "\u0306",
    "\u02d9": "\u0307",
    "\u00a8": "\u0308",
    "\u02c7": "\u030c",
    "\u2192": "\u20d7",
    "\u2190": "\u20d6",
}
_SPANS = {"\u0332": "line", "\u203e": "line", "\u23de": "brace", "\u23df": "brace"}
_LENGTH = re.compile(r"-?\d*\.?\d+(em|cm|mm|in|pt)")


class MathsWriter:
    """Writes formulas. `prose` writes the HTML that one may hold as text."""

    def __init__(self, prose: Callable[[Iterable[PageElement]], str]) -> None:
        self._prose = prose

    def equation(self, node: Tag) -> str:
        block = str(node.get("display") == "block").lower()
        return f"#math.equation(block: {block}, [{self._row(node)}])"

    def _row(self, node: Tag) -> str:
        children = children_of(node)
        row = "".join(map(self._maths, children))
        fenced = (
            node.name == "mrow" and len(children) > 1 and all(map(_stretches, (children[0], children[-1])))
        )
        return f"#math.lr[{row}]" if fenced else row

    def _maths(self, node: Tag) -> str:
        if node.name in ("mi", "mn", "mo"):
            return _token(node)
        if node.name == "mtext":
            return f"#box[{self._prose(node.contents)}]" if node.find() else f"#{quoted(node.get_text())}"
        if node.name == "mspace":
            return _space(node.get("width"))
        if node.name == "mtable":
            return self._matrix(node)
        children = children_of(node)
        if node.name in ("mrow", "mstyle", "mpadded"):
            return tinted(node.get("mathcolor"), self._row(node))
        parts = [f"[{self._maths(child)}]" for child in children]
        mark = children[-1].get_text() if len(children) == 2 and children[-1].name == "mo" else ""
        match node.name, parts:
            case "mfrac", [top, bottom] if node.get("linethickness") == "0":
                return f"#math.vec(delim: none, {top}, {bottom})"
            case "mfrac", [top, bottom]:
                fraction = f"math.frac({top}, {bottom})"
                return f"#math.display({fraction})" if node.get("displaystyle") == "true" else f"#{fraction}"
            case "mroot", [base, index]:
                return f"#math.root({index}, {base})"
            case (("mover" | "munder"), [base, _]) if mark in _SPANS:
                return f"#math.{node.name[1:]}{_SPANS[mark]}({base})"
            case "mover", [base, _] if node.get("accent") == "true" and len(mark) == 1:
                return f"#math.accent({base}, {quoted(_ACCENTS.get(mark, mark))})"
            case (("msub" | "msup" | "msubsup" | "munder" | "mover" | "munderover"), [base, *scripts]):
                places = "t" if node.name in ("msup", "mover") else "bt"
                given = ", ".join(
                    f"{place}: {script}" for place, script in zip(places, scripts, strict=False)
                )
                if node.name.startswith("ms"):
                    base = f"math.scripts({base})"
                elif not "\u220f" <= children[0].get_text() <= "\u2211":  # Typst places a sum's by itself
                    base = f"math.limits({base})"
                return f"#math.attach({base}, {given})"
        boxed = "#box(stroke: 0.4pt, inset: 2pt, outset: (y: 2pt), math.equation[{}])"
        enclosing = boxed if node.get("notation") == "box" else "#math.cancel[{}]"
        wrappers = {"msqrt": "#math.sqrt[{}]", "mphantom": "#hide[{}]", "menclose": enclosing}
        return wrappers.get(node.name, "{}").format("".join(f"#{part}" for part in parts))

    def _matrix(self, node: Tag) -> str:
        rows = [children_of(row) for row in children_of(node)]
        size = "display" if node.get("displaystyle") == "true" else "inline"
        size = "script" if node.get("scriptlevel") == "1" else size
        tight = any("tight-before" in classes_of(cell) for row in rows for cell in row)

        def cell(one: Tag) -> str:
            aligned = {"left": "#amp#h(0pt){}", "right": "{}#amp"}.get(str(one.get("columnalign")), "{}")
            return f"[{aligned.format(f'#math.{size}[{self._row(one)}]')}],"

        across = {n for n, row in enumerate(rows) for one in row if "rule-above" in classes_of(one)}
        down = {n for row in rows for n, one in enumerate(row, 1) if "rule-after" in classes_of(one)}
        rules = f"(hline: ({''.join(f'{n},' for n in across)}), vline: ({''.join(f'{n},' for n in down)}))"
        gaps = f"column-gap: {0.28 if tight else 0.9}em, row-gap: {0.6 if size == 'display' else 0.2}em"
        cells = "".join(f"({''.join(map(cell, row))})," for row in rows)
        return f"#math.mat(delim: none, {gaps}, augment: {rules}, {cells})"


def _token(node: Tag) -> str:
    """A name, a number or an operator."""
    text = re.sub("[\u2061-\u2064\ufe00\ufe01]", "", node.get_text())
    if not text:
        return _space(node.get("lspace"))
    if len(text) > 1 or node.get("mathvariant") == "normal":
        return f"#math.upright({quoted(text)})"
    symbol = f"s({quoted(text)})"
    if _LENGTH.fullmatch(size := str(node.get("minsize"))):
        return f"#math.stretch({symbol}, size: {size})"
    if text in ",:|" and node.get("rspace") == "0":
        return f'#math.class("normal", {symbol})'
    return f"#{symbol}"


def _stretches(node: Tag) -> bool:
    text = node.get_text()
    bracket = len(text) == 1 and (unicodedata.category(text) in ("Ps", "Pe") or text in "|‖\u2063")
    return node.name == "mo" and bracket and node.get("stretchy") != "false" and not node.get("minsize")


def tinted(colour: object, content: str) -> str:
    return f'#text(rgb("{colour}"))[{content}]' if re.fullmatch("#[0-9A-Fa-f]{6}", str(colour)) else content


def _space(width: object) -> str:
    return f"#h({width})" if _LENGTH.fullmatch(str(width)) else ""


def quoted(text: str) -> str:
    return '"' + re.sub(r'[\\"\x00-\x1f]', lambda found: f"\\u{{{ord(found[0]):x}}}", text) + '"'


def children_of(node: Tag) -> list[Tag]:
    return [child for child in node.contents if isinstance(child, Tag)]


def classes_of(node: Tag) -> list[str]:
    return node.get_attribute_list("class")
