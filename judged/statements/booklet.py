"""Problems as they are handed out, each with its limits, statement and samples, on one page of HTML."""

import base64
import io
import mimetypes
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import closing
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from msgspec import Struct
from msgspec.structs import replace

from judged.errors import InputError
from judged.packages.model import File, Finding, Package, Problem, Sample, Statement
from judged.statements.convert import convert
from judged.statements.model import (
    LONGEST_STATEMENT_BYTES,
    NEXT_SAMPLE,
    Flaw,
    Rendered,
    draft_of,
    turns,
    with_samples,
)
from judged.statements.sanitiser import NO_IMAGE

if TYPE_CHECKING:
    from PIL.Image import Image

MARK = "Made by judge statement"  # in every output, so that the next one may replace it
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
_SAMPLE_BYTES = 16 << 10
_PAGE_PIXELS = 1600


class Illustration(Struct, frozen=True):
    """An image, and for a PDF also what a browser is shown in its place."""

    path: Path
    png: bytes = b""


class Chapter(Struct, frozen=True):
    """One problem of a booklet."""

    title: str  # with its label
    html: str = ""
    figures: dict[str, Illustration] = {}  # by their `src` in the HTML
    pdf: Path | None = None  # a statement that is a PDF already stands in for all the rest


def findings(package: Package) -> list[Finding]:
    """What readers of the package's statement would miss."""
    statement = package.problem.statement
    if statement is None or statement.format == "pdf":
        return []
    rendered = _rendered(statement, "", {})
    flaws = list(rendered.flaws)
    if (asked := rendered.html.count(NEXT_SAMPLE)) > len(package.problem.samples):
        message = f"it places {asked} samples, but there are {len(package.problem.samples)}"
        flaws.append(Flaw("missing-sample", message))
    path = os.path.relpath(statement.files[statement.main].path, package.folder)
    path = "" if path.startswith("..") else path  # a copy, with its constants filled in
    return [
        Finding(level="error" if flaw.certain else "warning", code=flaw.code, path=path, message=flaw.message)
        for flaw in flaws
    ]


def chapter(problem: Problem, labels: dict[str, str] | None = None, headed: bool = True) -> Chapter:
    """A problem, under its title and limits if it is `headed`. `labels` are a booklet's, by name."""
    label = (labels or {}).get(problem.slug, "")
    title, statement = f"{label}. {problem.title}" if label else problem.title, problem.statement
    if statement is None:
        raise InputError(f"{problem.slug} has no statement; add one, such as statement/problem.en.md")
    if statement.format == "pdf":
        return Chapter(title, pdf=Path(statement.files[statement.main].path))
    folder = f"{quote(label)}/"
    rendered = _rendered(statement, folder, labels or {})
    samples = (_sample(sample, number, problem.function) for number, sample in enumerate(problem.samples, 1))
    html = re.sub(r'(id="|href="#)fn', rf"\1fn{quote(label)}", with_samples(rendered.html, samples))
    html = re.sub(
        f'<img [^>]*src="{NO_IMAGE}"[^>]*>', '<span class="missing">[an image is missing]</span>', html
    )
    figures = {
        folder + quote(name): Illustration(Path(file.path), rendered.figures.get(name, b""))
        for name, file in statement.files.items()
        if name != statement.main
    }
    if headed:
        facts = escape(" · ".join(_facts(problem)))
        html = f'<h1 class="title">{escape(title)}</h1><p class="facts">{facts}</p>{html}'
    return Chapter(title, html, figures)


def as_html(chapters: Sequence[Chapter], contest: str | None = None) -> bytes:
    """One file that needs no other. A contest's name gives it a cover."""
    articles = [f'<article id="p{n}">{_with_images(one)}</article>' for n, one in enumerate(chapters)]
    if contest is not None:
        rows = "".join(f'<li><a href="#p{n}">{escape(one.title)}</a>' for n, one in enumerate(chapters))
        articles.insert(0, f'<nav><h1 class="title">{escape(contest)}</h1><ul>{rows}</ul></nav>')
    style = Path(__file__).with_name("booklet.css").read_text()
    return f"""<!doctype html>
<meta charset="utf-8">
<meta name="generator" content="{MARK}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<title>{escape(contest or chapters[0].title)}</title>
<style>{style}</style>
{"".join(articles)}
""".encode(errors="replace")


def page_sizes(pdf: Path) -> list[tuple[float, float]]:
    """The width and height of each page, in points."""
    import pypdfium2

    try:
        with closing(pypdfium2.PdfDocument(pdf)) as document:
            return [document.get_page_size(index) for index in range(len(document))]
    except pypdfium2.PdfiumError as error:
        raise InputError(f"{pdf} cannot be read as a PDF: {error}") from None


def page_images(pdf: Path) -> Iterator["Image"]:
    import pypdfium2

    sizes = page_sizes(pdf)
    with closing(pypdfium2.PdfDocument(pdf)) as document:
        for page, size in zip(document, sizes, strict=True):
            yield page.render(scale=_PAGE_PIXELS / max(size)).to_pil()


def _rendered(statement: Statement, image_url: str, labels: dict[str, str]) -> Rendered:
    draft = replace(draft_of(statement, Path(), image_url), problems=labels)
    try:
        if statement.files[statement.main].size > LONGEST_STATEMENT_BYTES:
            raise ValueError(f"it is over the limit of {LONGEST_STATEMENT_BYTES >> 20} MiB")
        return convert(draft)
    except (ValueError, RecursionError) as error:
        reason = "its braces are nested too deeply" if isinstance(error, RecursionError) else error
        flaw = Flaw("bad-statement", f"is shown as it was typed, since {reason}", certain=True)
        return Rendered(f'<pre class="prose">{escape(draft.text)}</pre>', flaws=(flaw,))


def _facts(problem: Problem) -> Iterator[str]:
    if problem.output_only:
        yield "Submit output files"
        return
    if problem.limits.time_ms:
        yield f"Time limit: {problem.limits.time_ms / 1000:g} s"
    yield f"Memory limit: {problem.limits.memory_mib} MiB"
    files = {"Input file": problem.input_name, "Output file": problem.output_name}
    yield from (f"{heading}: {name}" for heading, name in files.items() if name)
    if problem.interactor:
        yield "Interactive"


def _sample(sample: Sample, number: int, function: bool) -> str:
    if sample.interaction:
        sides = {"<": "reads", ">": "writes"}
        said = "".join(
            f'<pre class="{sides[side]}">\n{escape(text)}</pre>' if side in sides else "<p>The next pass</p>"
            for side, text in turns(_text(sample.interaction))
        )
        heading = f"<span>Read</span><b>Sample interaction {number}</b><span>Write</span>"
        return f'<section class="interaction"><header>{heading}</header>{said}</section>'
    headings = ("call", "value") if function else ("input", "output")
    panes = "".join(
        f"<div><b>Sample {heading} {number}</b><pre>\n{escape(_text(file))}</pre></div>"
        for heading, file in zip(headings, (sample.input, sample.answer), strict=True)
        if file
    )
    return f'<section class="sample">{panes}</section>'


def _text(file: File) -> str:
    with open(file.path, "rb") as opened:
        text = opened.read(_SAMPLE_BYTES).decode(errors="replace").removesuffix("\n")
    return text + f"\n[cut short here; it has {file.size:,} bytes]" * (file.size > _SAMPLE_BYTES)


def _with_images(chapter: Chapter) -> str:
    if chapter.pdf:
        alt, pages = escape(chapter.title), map(_png, page_images(chapter.pdf))
        return "".join(f'<img class="page" alt="{alt}" src="{_inline(png)}">' for png in pages)

    def inline(image: re.Match[str]) -> str:
        figure = chapter.figures[image[2]]
        kind = "image/png" if figure.png else mimetypes.guess_type(image[2])[0] or "image/webp"
        return f'{image[1]}src="{_inline(figure.png or figure.path.read_bytes(), kind)}"'

    return re.sub(r'(<img (?:\w+="[^"]*" )*?)src="([^"]*)"', inline, chapter.html)


def _png(image: "Image") -> bytes:
    png = io.BytesIO()
    image.save(png, "PNG")
    return png.getvalue()


def _inline(image: bytes, kind: str = "image/png") -> str:
    return f"data:{kind};base64,{base64.b64encode(image).decode()}"
