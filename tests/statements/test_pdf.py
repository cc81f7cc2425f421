import pypdfium2
from hypothesis import given, settings
from hypothesis import strategies as st

from judged.statements.booklet import Chapter
from judged.statements.convert import convert
from judged.statements.model import Draft
from judged.statements.pdf import as_pdf, unprintable

LATEX = [
    r"$\frac{a}{b}^2_{i} \binom nk \sqrt[3]{x} \not\le \hat a \overline{ab} \underbrace{a}_k$",
    r"$$\sum_{\substack{i\\j}}^n \left( a \middle| b \right. \big[ \boxed{x} \cancel y \xrightarrow{f}$$",
    r"\begin{align}a&=\text{if $b$}\\&c\end{align}",
    r"$\begin{array}{|l|r|}\hline a&b\\\hline c\\\hline\end{array} \begin{cases}\end{cases} {}^a \mathrm{}$",
    r"$\textcolor{red}{x} \phantom{a} \! \mathring a \check b \overleftrightarrow{ab} \prescript{a}{b}{c}$",
    r"\begin{tabular}{ll}\multirow{9}{*}{a}&b\\\multicolumn{3}{c}{c}\end{tabular}\begin{tabular}{}\end{tabular}",
    r"\begin{enumerate}[(i)]\item\item[x] b\end{enumerate}\begin{itemize}\end{itemize}",
    r"\illustration{0.3}{none}{c} \footnote{f} \url{http://a.invalid/} \section{s}",
    r"\textbf{",
    r"\begin{center}",
    r"\begin{figure}\caption{",
    "}",
    "\\\\",
    "\n\n",
]
HTML = [
    "<table><tr><td rowspan=0 colspan=999>a<tr><td>b",
    "<math><mfrac><mi>a</mi></mfrac><msub></msub><mo minsize='1em'>ab</mo><mtable><mtr></mtr></mtable>",
    "<math><mover accent=true><mi>a</mi><mo>x</mo></mover><mspace width='1em) #panic('>",
    "<font color='\") #panic(\"'>a",
    "<ol start=x type='\"'><li>",
    "<a href='http://\"]#panic()'>a",
    "<h1>",
    "<pre>",
]


def text_of(format, source):
    pdf = as_pdf([Chapter("T", convert(Draft(format, source, {}, "")).html)])
    return pypdfium2.PdfDocument(pdf)[0].get_textpage().get_text_range()


def test_text_is_never_taken_for_typst_code():
    code = '"]#panic()[ $x$ *a* _b_ // c /* @d \\u{41} = e'
    assert code in text_of("html", f"<p>{code}") and code in text_of("txt", code)


def test_every_kind_of_formula_and_table_can_be_set():
    assert "\\" not in text_of("tex", " ".join(LATEX[:8]))


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(LATEX), max_size=6), st.lists(st.sampled_from(HTML), max_size=6))
def test_whatever_converts_can_be_set(latex, html):
    assert text_of("tex", "Start " + "".join(latex)).startswith("Start")
    assert text_of("html", "Start " + "".join(html)).startswith("Start")


def test_a_character_that_no_font_has_is_noticed():
    assert unprintable([Chapter("\U0003134a")]) and not unprintable([Chapter("é я \u211d ế")])
