"""The statements of an export: the source in each language, and a PDF of it."""

import io
import re
from pathlib import Path

from msgspec.structs import replace
from PIL import ImageOps

from judged.export.model import Export
from judged.packages.model import Problem, Statement
from judged.source import unmarked
from judged.statements import booklet
from judged.statements.pdf import as_pdf

_NAME = re.compile(rb"(?m)^[ \t]*\\problemname\{(.*)\}")
_IN_TEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}


def add_statements(export: Export, translations: dict[str, Problem], work: Path) -> None:
    """`translations` has the problem with its title and statement in each language, the main one first."""
    folder = "problem_statement" if export.legacy else "statement"
    for language, problem in translations.items():
        statement = problem.statement
        assert statement
        main, stem = Path(statement.files[statement.main].path), f"{folder}/problem.{language}"
        pdf = main if statement.format == "pdf" else as_pdf([booklet.chapter(problem)])
        if not export.domjudge:
            export.files[f"{stem}.pdf"] = pdf
        elif "problem.pdf" not in export.files:  # the only statement that DOMjudge shows
            export.files["problem.pdf"] = pdf
        source = b"" if statement.format == "pdf" else unmarked(main.read_bytes()).replace(b"\r\n", b"\n")
        if _is_portable(export, statement, source):
            export.files[f"{stem}.{statement.format}"] = source
            images = {name: file for name, file in statement.files.items() if name != statement.main}
            export.files |= {f"{folder}/{name}": Path(file.path) for name, file in images.items()}
        # BAPCtools and verifyproblem both want LaTeX.
        tex = export.files.get(f"{stem}.tex")
        tex = tex if isinstance(tex, bytes) else _as_pictures(export, problem, f"{folder}/{language}", work)
        export.files[f"{stem}.tex"] = _named(export, tex, problem.title)


def _is_portable(export: Export, statement: Statement, source: bytes) -> bool:
    if export.domjudge:  # problemtools has none of the commands that other tools added
        return statement.format == "tex" and export.problem.format == "legacy"
    return statement.format == "md" or (statement.format == "tex" and rb"\begin{problem}" not in source)


def _named(export: Export, tex: bytes, title: str) -> bytes:
    """With the \\problemname that the format asks for. In 2025-09, an empty one takes problem.yaml's."""
    own = _NAME.search(tex)
    if own and (export.legacy or b"$" in own[1]):
        return tex
    name = re.sub(r"[\\~^#$%&_{}]", lambda found: _IN_TEX.get(found[0], f"\\{found[0]}"), title)
    head = (
        f"\\problemname{{{name}}}\n%% plainproblemname: {title}\n" if export.domjudge else "\\problemname{}\n"
    )
    return head.encode() + _NAME.sub(b"", tex, count=1)


def _as_pictures(export: Export, problem: Problem, stem: str, work: Path) -> bytes:
    """LaTeX that shows the rendered text, page by page, for a statement that has no LaTeX of its own."""
    chapter = booklet.chapter(replace(problem, samples=()), headed=False)
    pdf = chapter.pdf or work / "text.pdf"
    if chapter.pdf is None:
        pdf.write_bytes(as_pdf([chapter], numbered=False))
    lines = []
    for number, page in enumerate(booklet.page_images(pdf), 1):
        _, top, _, bottom = ImageOps.invert(page.convert("L")).getbbox() or (0, 0, 1, 1)
        png = io.BytesIO()
        page.crop((0, top, page.width, bottom)).save(png, "PNG")
        export.files[f"{stem}-page{number}.png"] = png.getvalue()
        lines.append(
            f"\\noindent\\includegraphics[width=0.9\\textwidth]{{{Path(stem).name}-page{number}.png}}\n\n"
        )
    return "".join(lines).encode()
