r"""LaTeX as HTML, parsed by pylatexenc. Nothing here runs TeX or opens a file, so \input has nothing to read.

Paragraphs are only ever opened: the sanitiser's HTML parser closes them where HTML says that they end.
"""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from html import escape
from typing import Any

from pylatexenc import latexwalker as tex
from pylatexenc.latex2text import LatexNodes2Text, get_default_latex_context_db

from judged.statements import vocabulary
from judged.statements.macros import Preprocessor
from judged.statements.maths import BadFormula, Formulas
from judged.statements.model import Flaw

Node = Any  # pylatexenc has no type annotations
Nodes = Sequence[Node]

_SYMBOLS = get_default_latex_context_db()
_WIDTH = re.compile(r"width\s*=\s*(\d{0,9}(?:\.\d*)?)\s*(\\[a-z]+width|cm|mm|in|pt)")
_PER_LINE = {"cm": 16, "mm": 160, "in": 6.3, "pt": 455}
_NUMBERINGS = {"alph": "a", "Alph": "A", "roman": "i", "Roman": "I"}


class LatexWriter:
    """Writes the HTML of one statement's LaTeX: all of it, or just the formulas. `finish` comes last."""

    def __init__(self) -> None:
        self.flaws: list[Flaw] = []
        self._source = Preprocessor()
        self._formulas = Formulas(self._fragment)
        self._footnotes: list[str] = []
        self._counts: Counter[str] = Counter()
        self._float = "Figure"  # what a caption here is of
        self._target = "", ""  # the kind and the number of what a label here would name
        self._labels: dict[str, tuple[str, str]] = {}
        self._in_code = False

    def document(self, text: str) -> str:
        html = "<p>" + self._fragment(self._source.prepare(text))
        notes = "".join(f'<li id="fn{number}">{note}' for number, note in enumerate(self._footnotes, 1))
        return html + (f'<section class="footnotes"><ol>{notes}</ol></section>' if notes else "")

    def formula(self, source: str, display: bool) -> str:
        """A formula from a Markdown or HTML statement, where a per cent sign starts no comment."""
        return self._formula(self._source.prepare(re.sub(r"(\\verb(.).*?\2|\\.)|%", _kept, source)), display)

    def finish(self, html: str, problems: dict[str, str]) -> str:
        """Fills in the references, whose labels may have come after them."""
        labels = self._labels | {
            escape(label): ("Equation", number) for label, number in self._formulas.numbers.items()
        }

        def reference(found: re.Match[str]) -> str:
            command, label = found.groups()
            if label not in labels and label.startswith("problem:"):  # BAPCtools labels every problem so
                name = label.removeprefix("problem:")
                return escape(problems[name]) if name in problems else name
            if label not in labels:
                return self._missing("??", "bad-reference", rf"\{command}{{{label}}} names no \label")
            kind, number = labels[label]
            return {"ref": number, "eqref": f"({number})"}.get(command, f"{kind} {number}".strip())

        return re.sub("\0(\\w+) (.*?)\0", reference, html, flags=re.S)

    def _fragment(self, text: str) -> str:
        walker = tex.LatexWalker(self._source.without_formulas(text), vocabulary.CONTEXT)
        return self._nodes(walker.get_latex_nodes()[0])

    def _formula(self, source: str, display: bool) -> str:
        try:
            return self._formulas.mathml(source, display)
        except BadFormula as error:
            shown = " ".join(source.split())
            message = f"${shown[:60]}{'…' * (len(shown) > 60)}$ is shown as it was typed: {error}"
            self.flaws.append(Flaw("broken-formula", message, error.malformed))
            return f'<code class="missing">{escape(source)}</code>'

    def _missing(self, shown: str, code: str, message: str) -> str:
        """Marks a gap. It may stand for a bound, so a reader must be able to tell that it is there."""
        self.flaws.append(Flaw(code, message))
        return f'<span class="missing">{escape(shown)}</span>'

    def _nodes(self, nodes: Nodes) -> str:
        parts = []
        for at, node in enumerate(nodes):
            name = _macro_name(node)
            if (
                switch := _in_colour(_arguments(node)[-1])
                if name == "color"
                else vocabulary.SWITCHES.get(name)
            ):
                parts.append(self._wrap(switch, nodes[at + 1 :]))
                break
            parts.append(self._node(node))
        return "".join(parts)

    def _wrap(self, html: str, nodes: Nodes) -> str:
        before = self._in_code
        self._in_code |= html.startswith("<code>")
        inner = self._nodes(nodes)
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
                return self._nodes(node.nodelist)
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
        last = arguments[-1]
        if name in vocabulary.FIXED:
            return vocabulary.FIXED[name]
        if name in vocabulary.WRAPPERS:
            if name.endswith("section"):  # headings are not numbered
                self._target = "", escape(_source(last))
            return self._wrap(vocabulary.WRAPPERS[name], last)
        match name, arguments:
            case "verbatimpiece", [index] if (at := _number(index)) in range(len(self._source.pieces)):
                return self._piece(at)
            case "includegraphics", [options, file]:
                return f'<img class="{_width(_source(options))}" src="{_address(file)}" alt="">'
            case "illustration", [share, file, caption]:
                width = _width(rf"width={_source(share)}\textwidth")
                return (
                    f'<figure class="aside {width}">'
                    f'<img src="{_address(file)}" alt="">'
                    f"<figcaption>{self._nodes(caption)}</figcaption></figure><p>"
                )
            case "caption", [star, _, words]:
                return self._caption("" if star else self._float, words)
            case "captionof", [kind, words]:
                return self._caption(_source(kind).title(), words)
            case "subcaption", [words]:
                return self._caption("Subfigure", words)
            case (("subfloat" | "subfigure"), [words, body]):
                caption = self._caption("Subfigure", words) if words else ""
                return f'<div class="minipage">{self._nodes(body)}{caption}</div>'
            case "textcolor", [*_, colour, words]:
                return self._wrap(_in_colour(colour), words)
            case "url", [address]:
                return f'<a href="{_address(address)}">{_address(address)}</a>'
            case "href", [address, words]:
                return f'<a href="{_address(address)}">{self._nodes(words)}</a>'
            case "epigraph", [words, author]:
                return (
                    f'<blockquote class="right">{self._nodes(words)}<p>{self._nodes(author)}</blockquote><p>'
                )
            case "footnote", _:
                self._footnotes.append(self._nodes(last))
                return f'<sup><a href="#fn{len(self._footnotes)}">{len(self._footnotes)}</a></sup>'
            case "label", _:
                self._labels[_address(last)] = self._target
                return ""
            case (("ref" | "autoref" | "cref" | "Cref" | "eqref"), _):
                return f"\0{name} {_address(last)}\0"
            case (("^" | "~"), [[]]):  # an accent over nothing is how the character itself is written
                return str(name)
            case "symbol", [number] if (code := _number(number)) in range(0xD800):
                return escape(chr(code or 32))
            case "ensuremath", _:
                return self._formula(_source(last), display=False)
            case (("input" | "include" | "verbatiminput" | "lstinputlisting"), _):
                message = rf"\{name}{{{_source(last)}}} is left out: it is no file in the statement's folder"
                return self._missing(f"[{_source(last)} is not shown]", "unknown-macro", message)
        with suppress(LookupError, TypeError, AttributeError):  # the library's, for a missing argument
            if _SYMBOLS.get_macro_spec(name) and (symbol := LatexNodes2Text(_SYMBOLS).node_to_text(node)):
                return escape(symbol)
        message = rf"\{name} is not known, and is shown as it was typed; define it with \newcommand"
        return self._missing(node.latex_verbatim(), "unknown-macro", message)

    def _piece(self, index: int) -> str:
        piece = self._source.pieces[index]
        if piece.kind == "unclosed":
            self.flaws.append(Flaw("broken-formula", f"a formula is never closed: {piece.text}", True))
            return escape(piece.text.split()[0])
        if piece.kind == "formula":
            return self._formula(piece.text, piece.block)
        return ("<pre>{}</pre><p>" if piece.block else "<code>{}</code>").format(escape(piece.text))

    def _caption(self, kind: str, words: Nodes) -> str:
        self._counts[kind] += 1
        count, lead = self._counts[kind], ""
        if kind == "Subfigure":
            letter = chr(ord("a") + (count - 1) % 26)
            self._target, lead = ("Figure", f"{self._counts['Figure'] + 1}{letter}"), f"({letter}) "
        elif kind:
            self._target, lead = (escape(kind), str(count)), f"{escape(kind)} {count}: "
            self._counts["Subfigure"] = 0
        return f"<figcaption>{lead}{self._nodes(words)}</figcaption>"

    def _environment(self, node: Node) -> str:
        name, body = node.environmentname.removesuffix("*"), node.nodelist or []
        if name in ("itemize", "enumerate", "description"):
            return self._list(name == "enumerate", _source(_arguments(node)[0]), body)
        outer, self._float = self._float, vocabulary.FLOATS.get(name, self._float)
        if name in ("tabular", "tabularx", "longtable"):
            html = self._table(body, _source(_arguments(node)[-1]))
        else:
            if name not in vocabulary.ENVIRONMENTS:
                message = f"the environment {name} is not known, so its content is shown as plain text"
                self.flaws.append(Flaw("unknown-macro", message))
            elif name in vocabulary.DRAWINGS:
                self.flaws.append(Flaw("unknown-macro", f"a {name} is not shown; include it as an image"))
            shown = "{}" in (wrapper := vocabulary.ENVIRONMENTS.get(name, "{}"))
            html = self._wrap(wrapper + "<p>", body if shown else [])
        self._float = outer
        return html

    def _list(self, numbered: bool, options: str, body: Nodes) -> str:
        style = re.search(r"\\([aA]lph|[rR]oman)\b|^\W*([aAiI])\W*$", options)
        numbering = style[2] or _NUMBERINGS[style[1]] if style else "1"
        start = int(found[1]) if (found := re.search(r"start\s*=\s*(\d{1,9})", options)) else 1
        items = []
        for number, (item, content) in enumerate(_split(body, lambda n: _macro_name(n) == "item")[1:], start):
            if numbered:
                self._target = "Item", vocabulary.numeral(number, numbering)
            label = self._nodes(_arguments(item)[0])
            opening = f'<li class="labelled"><b>{label}</b> ' if label else "<li>"
            items.append(f"{opening}{self._nodes(content)}</li>")
        if numbered:
            return f'<ol type="{numbering}" start="{start}">{"".join(items)}</ol><p>'
        return f"<ul>{''.join(items)}</ul><p>"

    def _table(self, body: Nodes, columns: str) -> str:
        aligns, rows = _alignments(columns), []
        covered: Counter[int] = Counter()  # by column: the rows to come that a cell above it fills
        for _, row in _split(body, lambda node: _macro_name(node) in ("\\", "tabularnewline")):
            cells, column, filled = [], 0, False
            for _, cell in _split(row, lambda node: getattr(node, "specials_chars", "") == "&"):
                content = self._nodes(cell).replace("<p>", " ").strip()
                wide = re.search(r"\\multicol(?:umn)?\s*\{(\d{1,9})\}\s*\{\W*(\w)", _source(cell))
                tall = re.search(r"\\multirow\s*(?:\[\w\])?\{(\d{1,9})\}", _source(cell))
                span, height = int(wide[1]) if wide else 1, int(tall[1]) if tall else 1
                align = _alignments(wide[2])[0] if wide else aligns[min(column, len(aligns) - 1)]
                if covered[column] > 0 and not content:
                    covered[column] -= 1
                else:
                    cells.append(f'<td colspan="{span}" rowspan="{height}" align="{align}">{content}</td>')
                    covered[column] = height - 1
                column, filled = column + span, filled or bool(content)
            if filled or column > 1:
                rows.append(f"<tr>{''.join(cells)}</tr>")
        return f"<table>{''.join(rows)}</table><p>"


def _kept(found: re.Match[str]) -> str:
    return found[1] or r"\%"


def _alignments(columns: str) -> list[str]:
    columns = re.sub(r"\*\s*\{(\d\d?)\}\s*\{([^{}]*)\}", lambda found: found[2] * int(found[1]), columns)
    letters = re.sub(r"\{(?:[^{}]|\{[^{}]*\})*\}|\W", "", columns) or "l"
    return [{"c": "center", "r": "right"}.get(letter, "left") for letter in letters]


def _in_colour(name: Nodes) -> str:
    colour = vocabulary.COLOURS.get(_source(name).partition("!")[0].lower())
    return f'<font color="{colour}">{{}}</font>' if colour else "{}"


def _macro_name(node: Node) -> str:
    return getattr(node, "macroname", "")


def _arguments(node: Node) -> list[Nodes]:
    """The nodes of each argument. A command that has none, or is cut off, gets one that is empty."""
    given = (node.nodeargd and node.nodeargd.argnlist) or [None]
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


def _number(nodes: Nodes) -> int:
    """The whole number that an argument holds, or -1."""
    return int(text) if re.fullmatch(r"\d{1,9}", text := _source(nodes)) else -1


def _address(nodes: Nodes) -> str:
    return escape(re.sub(r"\\([#%&_])", r"\1", _source(nodes)))


def _width(options: str) -> str:
    """A class for the share of the line, to the nearest tenth, since pages allow no inline style."""
    if not (found := _WIDTH.search(options)):
        return ""
    share = float(found[1] if found[1].strip(".") else 1) / _PER_LINE.get(found[2], 1)
    return f"w{min(10, max(1, round(share * 10)))}0"
