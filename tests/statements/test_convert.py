import re

import pytest
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st

from judged.statements.convert import convert
from judged.statements.model import Draft


def html(format, text):
    return convert(Draft(format, text, {"a.png": b"", "img/b c.jpg": b""}, "/own/")).html


def soup(format, text):
    return BeautifulSoup(html(format, text), "html.parser")


@pytest.mark.parametrize(
    ("format", "source", "selector", "texts"),
    [
        ("md", "If $a<b$ and $x_1 * y_2 * z$", "math", ["a<b", "x1\u2217y2\u2217z"]),
        ("md", "$$\n\\frac{a}{b}\n$$\nthen $$c$$", "math[display=block]", ["ab", "c"]),
        ("md", "`$a$` costs \\$5", "p", ["$a$ costs $5"]),
        ("md", "$\\text{<b> \\& co}$", "mtext", ["<b> & co"]),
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
            ["a≠1,000", "b", "c=d(1)"],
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
        ("tex", r"$\verb|9/2|$ is $\texttt{a\_b}$", "math code", ["9/2", "a_b"]),
        (
            "tex",
            r"$f = \text{if $n>0$} \mbox{a--b}$ then",
            "p > span > math, p > math",
            ["f=if\xa0n>0a\u2013b"],
        ),
        ("tex", r"$a \not\le b \not\in \mathbb N \textless \lfloor c$", "math", ["a≰b∉\u2115<⌊c"]),
        (
            "tex",
            r"\eqref{b}, \ref{a}\begin{align}x\label{a}\\[2pt]y\label{b}\end{align}",
            "p",
            ["(2), 1x(1)y(2)"],
        ),
        ("tex", r"$$a \tag{*}$$ \[b \\ c\]", "mtr", ["a(*)", "b", "c"]),
        (
            "tex",
            r"\begin{eqnarray*}a&=&b\end{eqnarray*}$\sum_{\substack{c\\d}}$",
            "mtd",
            ["a", "=b", "c", "d"],
        ),
        (
            "tex",
            r"\autoref{t}, \ref{s}\begin{figure}\subfloat[s\label{s}]{}\caption{f}\end{figure}"
            r"\begin{table}\caption{t}\label{t}\caption*{u}\end{table}",
            "p, figcaption",
            ["Table 1, 1a", "(a) s", "Figure 1: f", "Table 1: t", "u"],
        ),
        (
            "tex",
            r"\ref{i}\begin{enumerate}[(i)]\item a\item b\label{i}\end{enumerate}",
            "p, [type=i]",
            ["ii", "ab"],
        ),
        (
            "tex",
            r"\begin{tabular}{*{2}{r}}\multirow{2}{*}{a}&b\\&c\end{tabular}",
            "[align=right]",
            ["a", "b", "c"],
        ),
        ("tex", r"\newenvironment{say}[1]{\textbf{#1}: }{!}\begin{say}{A}b\end{say}", "p", ["A: b!"]),
        ("tex", r"\textcolor{red}{a} b {\color{blue}c} d", "font", ["a", "c"]),
        ("tex", r"\lstinline{a_b} \texttt{\char92 n}", "code", ["a_b", r"\n"]),
        ("tex", r"a $\frac{1}{$ and $b$$c$ end", "p", [r"a \frac{1}{ and bc end"]),
        ("md", "costs $5 and a pass costs $10.", "p", ["costs $5 and a pass costs $10."]),
        ("md", "$5-$10, US$5 or 7$, 5 $ or 10 $.", "p", ["$5-$10, US$5 or 7$, 5 $ or 10 $."]),
        ("md", "Pay $5 for $n$ of $ x $, $2n$ or $1$ `$a` $50%$", "math", ["n", "x", "2n", "1", "50%"]),
        ("md", r"$\newcommand{\N}{10}$ $\text{if $n<\N$}$ x", "mtext", ["if\xa0n<10"]),
        ("html", r"$$$\text{if $n$}$$$", "mtext", ["if\xa0n"]),
        ("tex", r"At most \maxn.", ".missing", [r"\maxn"]),
    ],
)
def test_what_statements_say(format, source, selector, texts):
    assert [element.text.strip() for element in soup(format, source).select(selector)] == texts


@pytest.mark.parametrize(
    ("format", "source", "code", "certain", "words"),
    [
        ("tex", r"$\frac{1}{$", "broken-formula", True, r"\frac{1}{"),
        ("md", r"so $\frac{1}{$ it", "broken-formula", True, r"\frac{1}{"),
        ("tex", "It costs $5.\n\nThen $n$", "broken-formula", True, "never closed"),
        ("tex", r"$\begin{CD}a\end{CD}$", "broken-formula", False, "CD"),
        ("tex", r"At most \maxn, or $\maxn$", "unknown-macro", False, r"\maxn"),
        ("md", r"$1 \le \maxn$", "unknown-macro", False, r"\maxn"),
        ("tex", r"\begin{strange}a\end{strange}", "unknown-macro", False, "strange"),
        ("tex", r"\input{more}", "unknown-macro", False, "more"),
        ("md", b"caf\xe9".decode(errors="replace"), "not-utf8", False, "UTF-8"),
        ("tex", r"\ref{nowhere}", "bad-reference", False, "nowhere"),
        ("tex", r"\includegraphics{absent}", "missing-image", False, "absent"),
        ("md", "![b](b.png 'B') <!-- ![d](d.png) --> `e![e](e)`", "missing-image", False, "b.png"),
    ],
)
def test_what_readers_would_miss_is_a_flaw(format, source, code, certain, words):
    (flaw,) = convert(Draft(format, source, {}, "")).flaws
    assert (flaw.code, flaw.certain) == (code, certain) and words in flaw.message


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
