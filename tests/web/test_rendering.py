import asyncio
import io
import re

import pytest
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from judged.packages.model import File, Statement
from judged.statements.convert import convert
from judged.statements.model import Draft
from judged.web.renderer import Converter, statement_html


def html(format, text):
    return convert(Draft(format, text, {"a.png": b"", "img/b c.jpg": b""}, "/own/")).html


def soup(format, text):
    return BeautifulSoup(html(format, text), "html.parser")


@pytest.mark.parametrize(
    ("format", "source", "selector", "texts"),
    [
        ("md", "If $a<b$ and $x_1 * y_2 * z$", "math", ["a<b", "x1*y2*z"]),
        ("md", "$$\n\\frac{a}{b}\n$$\nthen $$c$$", "math[display=block]", ["ab", "c"]),
        ("md", "`$a$` costs \\$5", "p", ["$a$ costs $5"]),
        ("md", "$\\text{<b> \\& co}$", "mtext", ["<b>\xa0&\xa0co"]),
        ("md", "$x^$", "code", ["x^"]),
        ("md", "|a|b|\n|-|-:|\n|1|2|", "td[align=right]", ["2"]),
        ("md", "a[^1]\n\n[^1]: note", "#fn1 p", ["note ↩︎"]),
        ("html", "<title>no</title>$$$a &lt; b$$$", "math, title", ["a<b"]),
        ("txt", "<b>\n  a", "pre", ["<b>\n  a"]),
        ("tex", "\\problemname{No}\r\nOne % no\r\n\r\n50\\% t%\n  wo", "p", ["One", "50% two"]),
        ("tex", r"\"o \ss{} a--b ``c'' \^{} \~{} \ldots", "p", ["ö ß a\u2013b “c” ^ ~ …"]),
        ("tex", r"\texttt{--x 'y'} {\tt a} b \verb|%$\x|", "code", ["--x 'y'", "a", r"%$\x"]),
        ("tex", "\\begin{lstlisting}[x=y]\n a % {\n\\end{lstlisting}", "pre", ["a % {"]),
        ("tex", r"\newcommand{\most}{10^5}\def\n{n} $1\le\n\le\most$", "math", ["1≤n≤105"]),
        ("tex", r"\newcommand\f[2][z]{#1-#2} \f{a} \f[b]{c}", "p", ["z-a b-c"]),
        (
            "tex",
            r"$a \not= 1{,}000$ \[b\] \begin{align}c&=d\label{e}\end{align}",
            "math",
            ["a≠1,000", "b", "c=d"],
        ),
        ("tex", r"\begin{Input}a\end{Input}\section*{Output}b\Note", "h2", ["Input", "Output", "Note"]),
        ("tex", r"\begin{enumerate}\item a\item[x] b\end{enumerate}", "ol li", ["a", "x  b"]),
        ("tex", r"\begin{tabular}{|l|r|}\hline a&b\\c&d\\\hline\end{tabular}", "td[align=right]", ["b", "d"]),
        ("tex", r"\begin{tabular}{ll}\multicolumn{2}{c}{a}\end{tabular}", "td[colspan='2']", ["a"]),
        (
            "tex",
            r"See \ref{f}\begin{figure}\caption{c}\label{f}\end{figure}",
            "p, figure",
            ["See 1", "Figure 1: c"],
        ),
        ("tex", r"a\footnote{b}\iffalse c\fi", "p, #fn1", ["a1", "b"]),
        ("tex", r"\href{https://a.invalid/%20\#b}{c}", "a[href='https://a.invalid/%20#b']", ["c"]),
        ("tex", "a % no\rb\r\rc", "p", ["a b", "c"]),
        ("tex", r"At most \maxn.", ".missing", [r"\maxn"]),
    ],
)
def test_what_statements_say(format, source, selector, texts):
    assert [element.text.strip() for element in soup(format, source).select(selector)] == texts


def test_only_the_statements_own_images_are_linked():
    tex = r"\includegraphics[width=.5\textwidth]{a}\illustration{0.3}{./img/b c.jpg}{}"
    tex += r"\includegraphics{../a.png}"
    assert [image.get("src") for image in soup("tex", tex)("img")] == [
        "/own/a.png",
        "/own/img/b%20c.jpg",
        "/static/missing.svg",
    ]
    assert soup("tex", tex).select("img.w50, figure.aside.w30 img") == soup("tex", tex)("img")[:2]
    markdown = (
        "![](a.png) ![](https://a.invalid/a.png) ![](//a.invalid/a.png) ![](/logout) <img srcset=a.png>"
    )
    assert [image.get("src") for image in soup("md", markdown)("img")] == [
        "/own/a.png",
        *["/static/missing.svg"] * 3,
        None,
    ]
    assert "srcset" not in html("md", markdown)


PIECES = [
    *(
        "<script>a</script>",
        "<img src=a.png onerror=a>",
        "<a href='javascript:a'>",
        "[a](javascript:a)",
        "<style>",
    ),
    *(
        "<p style=a id=main class=error data-poll>",
        "<form><input><button>",
        "<svg><a>",
        "<iframe src=/>",
        "<base>",
    ),
    *(
        "<math><mtext><table><mglyph>",
        "$",
        r"\text{",
        "}",
        r"\href{javascript:a}{a}",
        r"\style{a}{b}",
        '"',
        "<",
        "\n\n",
    ),
]


@given(st.sampled_from(["md", "html", "tex"]), st.lists(st.sampled_from(PIECES), max_size=8))
def test_nothing_active_survives(format, pieces):
    for element in soup(format, "".join(pieces))():
        assert element.name not in (
            "script",
            "style",
            "form",
            "input",
            "button",
            "svg",
            "iframe",
            "base",
            "mglyph",
        )
        assert not [name for name in element.attrs if re.match("on|style|data-|id", name)]
        assert "error" not in element.get("class", ()) and "javascript" not in element.get("href", "")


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
