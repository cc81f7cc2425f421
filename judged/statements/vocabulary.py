"""The commands that statements use: LaTeX's own, the problem package format's and Polygon's."""

from pylatexenc.latexwalker import get_default_latex_context_db
from pylatexenc.macrospec import EnvironmentSpec, MacroSpec, SpecialsSpec

from judged.statements.model import NEXT_SAMPLE, REMAINING_SAMPLES


def _each(names: str, value: str) -> dict[str, str]:
    return dict.fromkeys(names.split(), value)


def numeral(number: int, numbering: str) -> str:
    """An item's number as an HTML list of this `type` shows it."""
    if numbering in "aA" and 1 <= number <= 26:
        return chr(ord(numbering) + number - 1)
    if numbering in "iI" and 1 <= number < 40:
        roman = (
            "x" * (number // 10) + ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")[number % 10]
        )
        return roman.upper() if numbering == "I" else roman
    return str(number)


# In the HTML, {} stands for the command's last argument.
WRAPPERS = {
    **_each("textbf", "<b>{}</b>"),
    **_each("textit textsl emph", "<i>{}</i>"),
    **_each("texttt t lstinline", "<code>{}</code>"),
    **_each("underline uline", "<u>{}</u>"),
    **_each("sout", "<s>{}</s>"),
    **_each("textsc", '<span class="caps">{}</span>'),
    **_each("textsuperscript", "<sup>{}</sup>"),
    **_each("textsubscript", "<sub>{}</sub>"),
    **_each("section chapter", "<h2>{}</h2><p>"),
    **_each("subsection subsubsection", "<h3>{}</h3><p>"),
    **_each("paragraph subparagraph", "<p><b>{}</b> "),
    **_each("centerline", '<div class="center">{}</div><p>'),
    **_each("enquote", "“{}”"),
    **_each("text textrm textsf textmd textup textnormal mbox fbox makebox parbox resizebox scalebox", "{}"),
    **_each("raisebox rotatebox colorbox framebox hbox vbox vtop num numprint shortstack makecell", "{}"),
    **_each("multicolumn multicol multirow", "{}"),
}
# These hold to the end of their group.
SWITCHES = {
    **_each("bf bfseries", "<b>{}</b>"),
    **_each("it itshape sl em", "<i>{}</i>"),
    **_each("tt ttfamily", "<code>{}</code>"),
    **_each("sc scshape", '<span class="caps">{}</span>'),
    **_each("tiny scriptsize footnotesize small", "<small>{}</small>"),
    **_each("large Large LARGE huge Huge", "<big>{}</big>"),
}
FIXED = {
    **_each("\\ newline linebreak", "<br>"),
    **_each("par", "<p>"),
    **_each("nextsample", f"{NEXT_SAMPLE}<p>"),
    **_each("remainingsamples Example Examples", f"{REMAINING_SAMPLES}<p>"),
    **_each("InputFile", "<h2>Input</h2><p>"),
    **_each("OutputFile", "<h2>Output</h2><p>"),
    **{name: f"<h2>{name}</h2><p>" for name in ("Interaction", "Scoring", "Note", "Notes", "Explanation")},
    **{name: name for name in ("LaTeX", "TeX")},
    **_each("problemname title author date documentclass usepackage setlength setcounter", ""),
    **_each("vspace hline cline cmidrule rule phantom graphicspath addtolength", ""),
    **_each(
        "noindent center centering hfill vfill smallskip medskip bigskip newpage clearpage pagebreak", ""
    ),
    **_each(
        "toprule midrule bottomrule normalsize normalfont rm sf raggedright raggedleft xspace fi - @ /", ""
    ),
    **_each("nopagebreak nolinebreak indent relax protect leavevmode sloppy maketitle hfil break", ""),
    **_each("rmfamily sffamily upshape mdseries selectfont fontsize rowcolor cellcolor captionsetup", ""),
    **_each("addlinespace endhead endfirsthead thispagestyle pagestyle lstset hyphenation ! nobreak", ""),
    **_each("hspace enspace space", " "),
    **_each("quad", "\N{EM SPACE}"),
    **_each("qquad", "\N{EM SPACE}" * 2),
    **_each(", thinspace", "\N{NARROW NO-BREAK SPACE}"),
    **_each("textquotesingle", "&#39;"),
    **_each("textquotedbl", "&quot;"),
    **_each("backslash", "\\"),
    **_each("textless", "&lt;"),
    **_each("textgreater", "&gt;"),
    **_each("textbar", "|"),
    **_each("textasciicircum", "^"),
    **_each("euro", "€"),
    **_each("S textsection", "§"),
    **_each("P", "¶"),
    **_each("pounds", "£"),
    **_each("textunderscore", "_"),
}
DRAWINGS = ("tikzpicture", "picture")
# What a caption within each is of.
FLOATS = {
    **_each("figure wrapfigure", "Figure"),
    **_each("table wraptable longtable", "Table"),
    **_each("subfigure subtable", "Subfigure"),
}
COLOURS = {
    "red": "#d00000",
    "green": "#008000",
    "blue": "#0050e0",
    "cyan": "#00a0c0",
    "magenta": "#d000d0",
    "gray": "#808080",
    "brown": "#a0602a",
    "olive": "#808000",
    "orange": "#e07800",
    "purple": "#a020a0",
    "teal": "#008080",
}
# In the HTML, {} stands for the body.
ENVIRONMENTS = {
    **_each("center centering", '<div class="center"><p>{}</div>'),
    **_each("flushright", '<div class="right"><p>{}</div>'),
    **_each("quote quotation", "<blockquote><p>{}</blockquote>"),
    **_each("figure table", "<figure>{}</figure>"),
    **_each("wrapfigure wraptable", '<figure class="aside w40">{}</figure>'),
    **_each("minipage subfigure subtable", '<div class="minipage">{}</div>'),
    **_each("example", ""),
    **_each("document problem flushleft multicols samepage sloppypar", "<p>{}"),
    **_each("alltt", "<pre>{}</pre>"),
    **SWITCHES,
    **dict.fromkeys(DRAWINGS, '<p class="missing">[a drawing that only LaTeX can show]'),
    **{name: f"<h2>{name}</h2><p>{{}}" for name in ("Input", "Output", "Interaction")},
}
SPECIALS = {
    "~": "\N{NO-BREAK SPACE}",
    "<<": "«",
    ">>": "»",
    "--": "\N{EN DASH}",
    "---": "—",
    "``": "“",
    "''": "”",
}

# As pylatexenc spells them: a star, an [optional] and a {required} argument.
_ARGUMENTS = {
    **_each("t lstinline uline sout textsuperscript textsubscript textnormal centerline fbox phantom", "{"),
    **_each("problemname verbatimpiece verbatiminput cline cmidrule graphicspath", "{"),
    **_each("enquote subcaption symbol num numprint hbox vbox vtop lstset captionsetup hyphenation", "{"),
    **_each("thispagestyle pagestyle eqref autoref cref Cref textsl textsf textmd textup", "{"),
    **_each("rowcolor cellcolor shortstack makecell color", "[{"),
    **_each("rotatebox textcolor", "[{{"),
    **_each("fontsize addtolength", "{{"),
    **_each("multirow", "[{{{"),
    **_each("lstinputlisting subfloat subfigure", "[{"),
    **_each("href epigraph scalebox raisebox captionof", "{{"),
    **_each("illustration multicolumn multicol resizebox", "{{{"),
    **_each("parbox rule", "[{{"),
    **_each("makebox framebox", "[[{"),
    **_each("paragraph caption", "*[{"),
    "verb": "",  # a whole one has been set aside, and the library's parser fails on a part of one
}
_ENVIRONMENT_ARGUMENTS = {
    **_each("tabular longtable minipage subfigure subtable", "[{"),
    **_each("multicols", "{"),
    **_each("itemize enumerate description", "["),
    **_each("wrapfigure wraptable", "[{[{"),
    **_each("problem", "{{{{{"),
}
CONTEXT = get_default_latex_context_db()
CONTEXT.add_context_category(
    "statements",
    prepend=True,
    macros=[MacroSpec(*spec) for spec in _ARGUMENTS.items()],
    environments=[EnvironmentSpec(*spec) for spec in _ENVIRONMENT_ARGUMENTS.items()],
    specials=[SpecialsSpec("<<"), SpecialsSpec(">>")],
)
