"""A booklet as a PDF: its HTML and MathML are written out for Typst, which sets the pages.

A statement's text reaches Typst only within string literals, so it can never be code.
"""

import re
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal

import typst
from bs4 import BeautifulSoup
from bs4.element import NavigableString, PageElement, Tag

from judged.errors import InputError
from judged.folders import work_folder
from judged.statements.booklet import MARK, Chapter, page_sizes
from judged.statements.pdf_maths import MathsWriter, children_of, classes_of, quoted, tinted

# In each, {} stands for the element's content.
_TAGS = {
    **dict.fromkeys(("b", "strong", "dt", "summary"), "#strong[{}]"),
    **dict.fromkeys(("i", "em", "var"), "#emph[{}]"),
    **dict.fromkeys(("code", "tt", "kbd", "samp"), '#text(font: "DejaVu Sans Mono", 0.82em)[{}]'),
    **dict.fromkeys(("s", "del"), "#strike[{}]"),
    **dict.fromkeys(("h1", "h2"), "#heading(level: 2)[{}]"),
    **dict.fromkeys(("h3", "h4", "h5", "h6"), "#heading(level: 3)[{}]"),
    **dict.fromkeys(("p", "div", "section", "details"), "#parbreak(){}#parbreak()"),
    **dict.fromkeys(("blockquote", "dd"), "#pad(x: 2em)[{}]"),
    **dict.fromkeys(("figcaption", "caption"), "#caption[{}]"),
    "u": "#underline[{}]",
    "sub": "#sub[{}]",
    "sup": "#super[{}]",
    "small": "#text(0.85em)[{}]",
    "big": "#text(1.2em)[{}]",
    "br": "#linebreak()",
    "hr": "#line(length: 100%, stroke: 0.4pt)",
    "center": "#centred[{}]",
    "figure": "#block(breakable: false, centred[{}])",
}
_CLASSES = {
    "title": "#heading[{}]",
    "section-title": "#heading(level: 2)[{}]",
    "facts": "#facts[{}]",
    "center": "#centred[{}]",
    "right": "#block(width: 100%, align(right)[{}])",
    "caps": "#smallcaps[{}]",
    "missing": "#missing[{}]",
    "minipage": "#box[{}]",
    "footnotes": "#line(length: 30%, stroke: 0.4pt)#text(9pt)[{}]",
}
_HALF_LINE = 42  # characters of a sample
_SHORT_SAMPLE = 25  # lines, which are kept on one page
_CHARACTERS_BESIDE = 600  # of the text beside a figure


def as_pdf(chapters: Sequence[Chapter], contest: str | None = None, numbered: bool = True) -> bytes:
    """The PDF, with pages that are `numbered`. A contest's name gives it a cover, and heads each page."""
    with work_folder() as work:
        parts = [f"#set document(title: {quoted(contest or chapters[0].title)}, date: none)"]
        parts.append(Path(__file__).with_name("booklet.typ").read_text())
        if not numbered:
            parts.append("#set page(numbering: none)")
        if contest is not None:
            parts.append(f"#set page(header: running({quoted(contest)}))\n#cover({quoted(contest)})")
        for number, chapter in enumerate(chapters):
            parts += ["#pagebreak(weak: true)", _TypstWriter(chapter, work, number).whole()]
        (work / "main.typ").write_text("\n".join(parts), "utf-8", "replace")
        try:
            return typst.compile(work / "main.typ", root=work) + f"\n% {MARK}\n".encode()
        except typst.TypstError as error:
            reason = error.message
    for path in (figure.path for chapter in chapters for figure in chapter.figures.values()):
        if not _compiles({"main.typ": b'#image(read("it", encoding: none))', "it": path.read_bytes()}):
            raise InputError(f"{path} is not a PNG, JPEG, GIF, WebP, SVG or PDF image that can be read")
    raise InputError(f"the PDF cannot be set ({reason}); HTML may still work")


def unprintable(chapters: Sequence[Chapter]) -> bool:
    """True if some character is in no font, and would be an empty box."""
    rare = {c for one in chapters for c in one.title + one.html if c > "\u052f" and c.isalpha()}
    source = f'#set text(font: "New Computer Modern Math")\n#{quoted(" ".join(sorted(rare)))}'
    return bool(rare) and not _compiles({"main.typ": source.encode()}, "a-2b")  # which allows no such box


def _compiles(files: dict[str, bytes], standard: Literal["1.7", "a-2b"] = "1.7") -> bool:
    with work_folder() as work:
        for name, content in files.items():
            (work / name).write_bytes(content)
        try:
            typst.compile(work / "main.typ", root=work, pdf_standards=standard)
        except typst.TypstError:
            return False
    return True


class _TypstWriter:
    """Writes one chapter, and copies the files that it shows into `work`."""

    def __init__(self, chapter: Chapter, work: Path, number: int) -> None:
        self._chapter = chapter
        self._work = work
        self._number = number

    def whole(self) -> str:
        if self._chapter.pdf is None:
            return self._nodes(BeautifulSoup(self._chapter.html, "html.parser").contents)
        file, title = self._copied(self._chapter.pdf, "statement.pdf"), quoted(self._chapter.title)
        sizes = enumerate(page_sizes(self._chapter.pdf), 1)
        return "".join(f"#sheet({file}, {n}, {width}pt, {height}pt, {title})" for n, (width, height) in sizes)

    def _copied(self, path: Path, name: str) -> str:
        shutil.copyfile(path, self._work / f"{self._number}-{name}")
        return quoted(f"{self._number}-{name}")

    def _nodes(self, nodes: Iterable[PageElement]) -> str:
        parts, left = [], list(nodes)[::-1]
        while left:
            node = left.pop()
            if not (isinstance(node, Tag) and "aside" in classes_of(node)):
                parts.append(self._node(node))
                continue
            # Typst flows no text round a figure, so the next paragraphs get a column beside it.
            beside: list[PageElement] = []
            while left and getattr(left[-1], "name", None) in ("p", None):
                if sum(len(one.get_text()) for one in beside) > _CHARACTERS_BESIDE:
                    break
                beside.append(left.pop())
            figure, text = self._nodes(node.contents), self._nodes(beside)
            parts.append(f"#beside({min(_share(node) or 40, 60)}%, [{figure}], [{text}])")
        return "".join(parts)

    def _node(self, node: PageElement) -> str:
        if not isinstance(node, Tag):
            return _words(str(node)) if isinstance(node, NavigableString) else ""
        classes = classes_of(node)
        match node.name:
            case "math":
                return MathsWriter(self._nodes).equation(node)
            case "pre":
                return f"#listing({_preformatted(node)})"
            case "img":
                return self._image(node)
            case "ul" | "ol":
                return self._list(node)
            case "table":
                return self._table(node)
            case "section" if "sample" in classes:
                return _sample(node)
            case "section" if "interaction" in classes:
                return _interaction(node)
        inner = self._nodes(node.contents)
        if node.name == "a" and str(node.get("href", "#"))[0] != "#":
            return f"#link({quoted(str(node['href']))})[{inner}]"
        if node.name == "font":
            return tinted(node.get("color"), inner)
        if inner.strip() == '#"↩︎"':  # the way back from a footnote
            return ""
        known = (_CLASSES[name] for name in classes if name in _CLASSES)
        return next(known, _TAGS.get(node.name, "{}")).format(inner)

    def _image(self, node: Tag) -> str:
        source = str(node.get("src"))
        if source not in self._chapter.figures:
            return ""
        file = self._copied(
            self._chapter.figures[source].path, str(list(self._chapter.figures).index(source))
        )
        share = _share(node) or (100 if node.find_parent(class_="aside") else None)
        return f"#picture({file}, {f'{share * 0.99:g}%' if share else 'none'})"

    def _list(self, node: Tag) -> str:
        items = children_of(node)
        contents = "".join(f"[{self._nodes(item.contents)}]," for item in items)
        if all("labelled" in classes_of(item) for item in items):
            return f"#list(marker: none, tight: false, {contents})"
        if node.name == "ul":
            return f"#list(tight: false, {contents})"
        numbering = node["type"] if node.get("type") in ("a", "A", "i", "I") else "1"
        return f'#enum(numbering: "{numbering}.", start: {_count(node, "start")}, tight: false, {contents})'

    def _table(self, node: Tag) -> str:
        rows = [row for row in node("tr") if row.find_parent("table") is node]
        cells, taken = [], set[tuple[int, int]]()
        for y, row in enumerate(rows):
            x = 0
            for cell in children_of(row):
                while (x, y) in taken:
                    x += 1
                wide, tall = _count(cell, "colspan"), min(_count(cell, "rowspan"), len(rows) - y)
                wide = next((n for n in range(wide) if (x + n, y) in taken), wide)
                taken |= {(x + across, y + down) for across in range(wide) for down in range(tall)}
                align = cell["align"] if cell.get("align") in ("center", "right") else "left"
                content = ("#strong[{}]" if cell.name == "th" else "{}").format(self._nodes(cell.contents))
                place = f"x: {x}, y: {y}, colspan: {wide}, rowspan: {tall}"
                cells.append(f"table.cell({place}, align: {align} + horizon)[{content}],")
        columns = max((x for x, _ in taken), default=0) + 1
        caption = self._nodes(node("caption", recursive=False))
        return f"#centred[{caption}#table(columns: {columns}, {''.join(cells)})]"


def _sample(node: Tag) -> str:
    headings = [f"[#strong[{_words(heading.get_text())}]]" for heading in node("b")]
    panes = [f"listing({_preformatted(pane)})" for pane in node("pre")]
    lines = node.get_text("\n").split("\n")
    wide = max(map(len, lines)) > _HALF_LINE
    cells = (
        [cell for pair in zip(headings, panes, strict=True) for cell in pair] if wide else headings + panes
    )
    short = str(len(lines) <= _SHORT_SAMPLE).lower()
    return f"#samples({1 if wide else len(panes)}, {short}, {', '.join(cells)})"


def _interaction(node: Tag) -> str:
    header, *turns = children_of(node)
    heading = "#h(1fr)".join(f"#strong[{_words(part.get_text())}]" for part in children_of(header))
    return f"#block(sticky: true, width: 100%, above: 1.4em)[{heading}]" + "".join(
        f"#turn({'right' if 'writes' in classes_of(turn) else 'left'}, {_preformatted(turn)})"
        if turn.name == "pre"
        else f"#centred[{_words(turn.get_text())}]"
        for turn in turns
    )


def _words(text: str) -> str:
    """Running text. A space at either end is one of Typst's own, which it drops at a paragraph's edge."""
    spaced = re.sub(r"[ \t\n]+", " ", text)
    inner = spaced.strip(" ")
    return " " * spaced.startswith(" ") + f"#{quoted(inner)}" * bool(inner) + " " * spaced.endswith(" ")


def _preformatted(node: Tag) -> str:
    return quoted(node.get_text().removeprefix("\n").rstrip("\n"))


def _share(node: Tag) -> int | None:
    """Of the line's width, in per cent."""
    return next((int(name[1:]) for name in classes_of(node) if re.fullmatch(r"w\d+", name)), None)


def _count(node: Tag, attribute: str) -> int:
    value = str(node.get(attribute))
    return max(1, int(value)) if re.fullmatch("[0-9]{1,3}", value) else 1
