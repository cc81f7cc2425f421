import asyncio
import io

from bs4 import BeautifulSoup
from PIL import Image

from judged.packages.model import File, Statement
from judged.web.renderer import Converter, statement_html


def rendered(folder, *statements, figures=(), seconds=10):
    """Through one real converter process."""

    async def run():
        converter, results = Converter(seconds), []
        for text in statements:
            (folder / "main").write_text(text)
            files = {
                name: File(path=name, size=(folder / name).stat().st_size) for name in ("main", *figures)
            }
            results.append(
                await statement_html(
                    converter, "p", Statement(format="tex", main="main", files=files), folder
                )
            )
        await converter.close()
        return results

    return asyncio.run(run())


def test_latex_reads_no_file(tmp_path):
    (secret := tmp_path / "secret.tex").write_text("MARKER")
    commands = (
        "input",
        "include",
        "verbatiminput",
        "lstinputlisting",
        "includegraphics",
        "usepackage",
        "subfile",
    )
    text = "".join(rf"\{command}{{{secret}}} " for command in commands)
    (result,) = rendered(tmp_path, text + rf"$\input{{{secret}}}$ \openin1={secret} \read1 to\x \x")
    assert "is not shown" in result.html and "MARKER" not in result.html


def test_a_statement_that_cannot_be_converted_is_shown_as_written_and_the_next_one_works(tmp_path):
    endless = (r"\def\a{\a\a}\a <b>", "{" * 5000, r"\begin{verbatim}" * 60_000, "x" * (1 << 20) + "y")
    *failed, fine = rendered(tmp_path, *endless, r"\emph{fine}", seconds=2)
    for text, result in zip(endless, failed, strict=True):
        shown = BeautifulSoup(result.html, "html.parser")
        assert "could not be formatted" in shown.p.text and shown.pre.text == text[: 1 << 20]
    assert fine.html == "<p><i>fine</i></p>"


def test_a_pdf_figure_becomes_a_png(tmp_path):
    Image.new("RGB", (40, 20), "red").save(tmp_path / "good.pdf")
    (tmp_path / "bad.pdf").write_text("%PDF-")
    (result,) = rendered(tmp_path, r"\includegraphics{good}", figures=("good.pdf", "bad.pdf"))
    assert 'src="/problems/p/statement/good.pdf"' in result.html and list(result.figures) == ["good.pdf"]
    image = Image.open(io.BytesIO(result.figures["good.pdf"]))
    red, green, _ = image.convert("RGB").getpixel((5, 5))
    assert (image.format, image.size) == ("PNG", (160, 80)) and red > 200 > green
