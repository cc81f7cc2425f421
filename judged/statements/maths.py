"""TeX formulas as MathML, which browsers draw with no script. The math-core library does the parsing."""

import re
from collections.abc import Callable

from math_core import LatexError, LatexToMathML

from judged.statements.macros import argument

# What LaTeX or MathJax knows and the library does not, in terms that it does.
_MACROS = {
    **dict.fromkeys(("ensuremath", "smash", "mathnormal", "mathclap", "mathllap", "mathrlap"), "{#1}"),
    **dict.fromkeys(("rlap", "llap", "vcenter", "num", "numprint"), "{#1}"),
    **dict.fromkeys(("allowbreak", "nobreak", "boldmath", "protect", "strut", "mit", "hfil"), "{}"),
    **{name: rf"\operatorname{{{name}}}" for name in ("lcm", "sgn")},
    "dotsb": r"\cdots",
    "dotsm": r"\cdots",
    "dotsc": r"\ldots",
    "mathds": r"\mathbb{#1}",
    "pmb": r"\boldsymbol{#1}",
    "substack": r"\begin{subarray}{c}#1\end{subarray}",
    "C": r"\mathbb{C}",
    "Q": r"\mathbb{Q}",
}
_RESPELLINGS = (
    (r"\\\\\*?\[-?[\d.]+ *[a-z]{2}\]|\\cr\b|\\newline\b", r"\\\\"),
    (r"\\textcolor\s*(\{\w+\})\s*\{", r"{\\color\1 "),
    (r"\\(begin|end)\{(?:split|alignedat)\}(?:\{\d\})?", r"\\\1{aligned}"),
    (r"\\(begin|end)\{(?:alignat|flalign)(\*?)\}(?:\{\d\})?", r"\\\1{align\2}"),
    (r"\\(begin|end)\{smallmatrix\}", r"\\\1{matrix}"),
    (r"\\(begin|end)\{dcases\}", r"\\\1{cases}"),
    (r"@\{[^{}]*\}", ""),
)
_TEXT = re.compile(
    r"\\(?:text(?:rm|tt|bf|it|sf|sc|sl|up|md|normal)?|[mhf]box|emph|(?:eq)?ref|verbatimpiece)\b|\\."
)
_WORDS = re.compile("\ue000(\\d+)\ue001")  # stands for text while the library is at work
_NUMBER = re.compile(r'<mtd style="width: [\d.]+%;[^"]*"(?: id="(\d+)")?><mtext>(.*?)</mtext>')
_MOST_UNKNOWN = 100  # commands in one formula, each of which has it parsed again
# Pages allow no inline style.
_CLASSES = {
    "border-top": "rule-above",
    "border-right": "rule-after",
    "border-left": "rule-before",
    "border:": "boxed",
    "padding-left: 0": "tight-before",
    "padding-right: 0": "tight-after",
}


class BadFormula(Exception):
    """The formula cannot be converted. The message says why."""

    @property
    def malformed(self) -> bool:
        """True if TeX would refuse it too, and False if it may only be beyond the library."""
        return str(self).startswith(("Expected closing", "Expected argument", "Unmatched", "Duplicate"))


class Formulas:
    """Converts the formulas of one statement, and numbers its equations.

    `words` turns the text within a formula into HTML. It also gets each command that is not maths.
    """

    def __init__(self, words: Callable[[str], str]) -> None:
        self.numbers: dict[str, str] = {}  # of the equations, by label
        self._words = words
        self._library = LatexToMathML(macros=_MACROS, fancy_error=False, allow_unreliable_rendering=True)

    def mathml(self, tex: str, display: bool) -> str:
        labels: list[str] = []
        texts: list[str] = []

        def label(found: re.Match[str]) -> str:
            labels.append(found[1].strip())
            return rf"\label{{{len(labels) - 1}}}" if r"\begin" in tex else ""

        def text(source: str) -> str:
            html = self._words(source).replace("<p>", " ")
            html = re.sub(r"(^|(?<=>))\s+|(?<!\s)\s++(?=<|$)", "\N{NO-BREAK SPACE}", html)
            # Browsers would give each element within the text a line of its own.
            texts.append(f'<span class="together">{html}</span>' if "<" in html else html)
            return f"\\text{{\ue000{len(texts) - 1}\ue001}}" if html else "{}"

        def number(found: re.Match[str]) -> str:
            if found[1] and int(found[1]) < len(labels):
                self.numbers[labels[int(found[1])]] = found[2].strip("()")
            return f'<mtd columnalign="right"><mspace width="2em"/><mtext>{found[2]}</mtext>'

        tex = _respelled(_without_text(_WORDS.sub("", tex), text), display)
        html = self._convert(re.sub(r"\\label\{([^{}]*)\}", label, tex), display, text)
        html = re.sub(r'<mtd style="width: [\d.]+%"></mtd>', "", _NUMBER.sub(number, html))
        html = re.sub(r' style="([^"]*)"', _attributes, html).replace("<math>", '<math display="inline">')
        return _WORDS.sub(lambda found: texts[int(found[1])], html)

    def _convert(self, tex: str, display: bool, text: Callable[[str], str]) -> str:
        for _ in range(_MOST_UNKNOWN):
            try:
                self._library.convert_with_local_state(tex, displaystyle=display)  # a failure counts nothing
                return self._library.convert_with_global_state(tex, displaystyle=display)
            except LatexError as error:
                place, _, reason = str(error).partition(": ")
            command = re.match(r"\\[A-Za-z]+", tex[int(place) :])
            if not (command and reason.startswith(("Unknown command", "Not valid in math"))):
                raise BadFormula(reason.removesuffix("."))
            tex = tex[: int(place)] + text(command[0]) + tex[int(place) + command.end() :]
        raise BadFormula("it has too many commands that are not maths")


def _without_text(tex: str, text: Callable[[str], str]) -> str:
    at = 0
    while command := _TEXT.search(tex, at):
        at = command.end()
        if len(command[0]) > 2:
            try:
                words, end = argument(tex, at)
            except ValueError as error:
                raise BadFormula(f"Expected closing brace: {error}") from None
            marker = text(f"{command[0]}{{{words}}}")
            tex, at = tex[: command.start()] + marker + tex[end:], command.start() + len(marker)
    return tex


def _respelled(tex: str, display: bool) -> str:
    for pattern, replacement in _RESPELLINGS:
        tex = re.sub(pattern, replacement, tex)
    if "{eqnarray" in tex:
        tex = re.sub(r"&([^&\n]{1,20})&", r"&\1 ", tex.replace("{eqnarray", "{align"))
    if re.search(r"\\tag\b", tex) and not re.match(r"\s*\\begin\{(align|equation|gather|multline)\*?\}", tex):
        return rf"\begin{{equation*}}{tex}\end{{equation*}}"
    if display and "\\\\" in tex and not re.search(r"\\begin|\\substack", tex):
        return rf"\begin{{gathered}}{tex}\end{{gathered}}"
    return tex


def _attributes(style: re.Match[str]) -> str:
    classes = " ".join(name for declaration, name in _CLASSES.items() if declaration in style[1])
    align = re.search(r"text-align: (left|right)", style[1])
    colour = re.search(r"(?<![\w-])color: ?(#\w+)", style[1])
    found = {"class": classes, "columnalign": align and align[1], "mathcolor": colour and colour[1]}
    return "".join(f' {name}="{value}"' for name, value in found.items() if value)
