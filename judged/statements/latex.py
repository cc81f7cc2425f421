r"""LaTeX, parsed by pylatexenc. Nothing here runs TeX or opens a file, so \input has nothing to read.

Paragraphs are only ever opened: the sanitiser's HTML parser closes them where HTML says that they end.
"""

import re
from collections.abc import Callable, Sequence
from html import escape
from typing import Any

from pylatexenc import latexwalker as tex
from pylatexenc.latex2text import LatexNodes2Text, get_default_latex_context_db

from judged.statements import macros, vocabulary
from judged.statements.maths import mathml

Node = Any  # pylatexenc has no type annotations
Nodes = Sequence[Node]

_SYMBOLS = get_default_latex_context_db()
_WIDTH = re.compile(r"width\s*=\s*(\d*\.?\d*)\s*(\\[a-z]+width|cm|mm|in|pt)")
_PER_LINE = {"cm": 16, "mm": 160, "in": 6.3, "pt": 455}


def from_latex(text: str) -> str:
    text, pieces = macros.set_aside(text)
    nodes, _, _ = tex.LatexWalker(macros.expand(text), vocabulary.CONTEXT).get_latex_nodes()
    writer = _Writer(pieces)
    html = "<p>" + writer.nodes(nodes)
    html = re.sub("\0(.*?)\0", lambda reference: writer.labels.get(reference[1], "?"), html)
    notes = "".join(f'<li id="fn{number}">{note}' for number, note in enumerate(writer.footnotes, 1))
    return html + (f'<section class="footnotes"><ol>{notes}</ol></section>' if notes else "")


class _Writer:
    def __init__(self, pieces: list[macros.Verbatim]) -> None:
        self.footnotes: list[str] = []
        self.labels: dict[str, str] = {}
        self._pieces = pieces
        self._captions = 0
        self._in_code = False

    def nodes(self, nodes: Nodes) -> str:
        parts = []
        for at, node in enumerate(nodes):
            if switch := vocabulary.SWITCHES.get(_macro_name(node)):
                parts.append(self._wrap(switch, nodes[at + 1 :]))
                break
            parts.append(self._node(node))
        return "".join(parts)

    def _wrap(self, html: str, nodes: Nodes) -> str:
        before = self._in_code
        self._in_code |= html.startswith("<code>")
        inner = self.nodes(nodes)
        self._in_code = before
        return html.format(inner)

    def _node(self, node: Node) -> str:
        match node:
            case tex.LatexCharsNode():
                text = escape(node.chars, quote=False)
                if not self._in_code:
                    text = text.translate({ord("`"): 0x2018, ord("'"): 0x2019})
                return re.sub(r"\n[ \t]*\n\s*", "<p>", text)
            case tex.LatexGroupNode():
                return self.nodes(node.nodelist)
            case tex.LatexMathNode():
                return mathml(_source(node.nodelist), node.displaytype == "display")
            case tex.LatexSpecialsNode():
                chars = node.specials_chars
                literal = self._in_code and chars != "~"  # "--" in an output format is two hyphens
                return escape(chars if literal else vocabulary.SPECIALS.get(chars, chars))
            case tex.LatexMacroNode():
                return self._macro(node)
            case tex.LatexEnvironmentNode():
                return self._environment(node)
        return ""

    def _macro(self, node: Node) -> str:
        name, arguments = node.macroname, _arguments(node)
        last = arguments[-1] if arguments else []
        self._captions += name == "caption"
        if name in vocabulary.FIXED:
            return vocabulary.FIXED[name]
        if name in vocabulary.WRAPPERS:
            numbered = f"Figure {self._captions}: {{}}" if name == "caption" else "{}"
            return self._wrap(vocabulary.WRAPPERS[name].format(numbered), last)
        match name, arguments:
            case "verbatimpiece", [index]:
                piece = self._pieces[int(_source(index))]
                return ("<pre>{}</pre><p>" if piece.block else "<code>{}</code>").format(escape(piece.text))
            case "includegraphics", [options, file]:
                return f'<img class="{_width(_source(options))}" src="{_address(file)}" alt="">'
            case "illustration", [share, file, caption]:
                width = _width(rf"width={_source(share)}\textwidth")
                return (
                    f'<figure class="aside {width}">'
                    f'<img src="{_address(file)}" alt="">'
                    f"<figcaption>{self.nodes(caption)}</figcaption></figure><p>"
                )
            case "url", [address]:
                return f'<a href="{_address(address)}">{_address(address)}</a>'
            case "href", [address, words]:
                return f'<a href="{_address(address)}">{self.nodes(words)}</a>'
            case "epigraph", [words, author]:
                return f'<blockquote class="right">{self.nodes(words)}<p>{self.nodes(author)}</blockquote><p>'
            case "footnote", _:
                self.footnotes.append(self.nodes(last))
                return f'<sup><a href="#fn{len(self.footnotes)}">{len(self.footnotes)}</a></sup>'
            case "label", _:
                self.labels[_address(last)] = str(self._captions or "")
                return ""
            case (("ref" | "autoref" | "cref" | "Cref" | "eqref"), _):  # its label may be yet to come
                return f"\0{_address(last)}\0"
            case (("^" | "~"), [[]]):  # an accent over nothing is how the character itself is written
                return str(name)
            case "ensuremath", _:
                return mathml(_source(last))
        if _SYMBOLS.get_macro_spec(name):
            return escape(LatexNodes2Text(_SYMBOLS).node_to_text(node))
        # It may stand for a bound, and a reader must be able to tell that something is missing.
        return f'<span class="missing">{escape(node.latex_verbatim())}</span>'

    def _environment(self, node: Node) -> str:
        name, body = node.environmentname.removesuffix("*"), node.nodelist or []
        if name in vocabulary.FORMULAS:
            lone = name in ("equation", "displaymath")
            return mathml(_source(body) if lone else node.latex_verbatim(), display=True)
        if name in ("itemize", "enumerate", "description"):
            tag = "ol" if name == "enumerate" else "ul"
            items = _split(body, lambda node: _macro_name(node) == "item")[1:]
            return f"<{tag}>{''.join(self._item(*item) for item in items)}</{tag}><p>"
        if name in ("tabular", "tabularx", "longtable"):
            return self._table(body, _source(_arguments(node)[-1]))
        return self._wrap(vocabulary.ENVIRONMENTS.get(name, "{}") + "<p>", body)

    def _item(self, item: Node, body: Nodes) -> str:
        label = self.nodes(_arguments(item)[0])
        return (f'<li class="labelled"><b>{label}</b> ' if label else "<li>") + self.nodes(body) + "</li>"

    def _table(self, body: Nodes, columns: str) -> str:
        aligns = [{"c": "center", "r": "right"}.get(c, "left") for c in re.sub(r"\{[^{}]*\}|\W", "", columns)]
        rows = []
        for _, row in _split(body, lambda node: _macro_name(node) in ("\\", "tabularnewline")):
            cells, column, filled = [], 0, False
            for _, cell in _split(row, lambda node: getattr(node, "specials_chars", "") == "&"):
                spans = (_source(_arguments(n)[0]) for n in cell if _macro_name(n) == "multicolumn")
                span, content = int(next(spans, 1)), self.nodes(cell).replace("<p>", " ").strip()
                align = aligns[column] if span == 1 and column < len(aligns) else "center"
                cells.append(f'<td colspan="{span}" align="{align}">{content}</td>')
                column, filled = column + span, filled or bool(content)
            if filled or column > 1:
                rows.append(f"<tr>{''.join(cells)}</tr>")
        return f"<table>{''.join(rows)}</table><p>"


def _macro_name(node: Node) -> str:
    return getattr(node, "macroname", "")


def _arguments(node: Node) -> list[Nodes]:
    given = node.nodeargd.argnlist if node.nodeargd else []
    return [
        [] if one is None else one.nodelist if isinstance(one, tex.LatexGroupNode) else [one] for one in given
    ]


def _split(nodes: Nodes, divides: Callable[[Node], bool]) -> list[tuple[Node, list[Node]]]:
    """Each part, with the node that began it."""
    parts: list[tuple[Node, list[Node]]] = [(None, [])]
    for node in nodes:
        if divides(node):
            parts.append((node, []))
        else:
            parts[-1][1].append(node)
    return parts


def _source(nodes: Nodes) -> str:
    return "".join(node.latex_verbatim() for node in nodes if node).strip()


def _address(nodes: Nodes) -> str:
    return escape(re.sub(r"\\([#%&_])", r"\1", _source(nodes)))


def _width(options: str) -> str:
    """A class for the share of the line, to the nearest tenth, since pages allow no inline style."""
    if not (found := _WIDTH.search(options)):
        return ""
    share = float(found[1] if found[1].strip(".") else 1) / _PER_LINE.get(found[2], 1)
    return f"w{min(10, max(1, round(share * 10)))}0"
