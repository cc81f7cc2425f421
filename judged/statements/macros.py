"""What TeX does before it typesets: drop comments, expand macros, and set code and formulas aside."""

import re
from typing import Literal

from msgspec import Struct

_RAW = re.compile(
    r"""\\begin\{(?P<environment>verbatim\*?|Verbatim|lstlisting|minted|comment)\}
            (?:\[[^\]\n]*\])?(?:\{\w+\}(?=\n))?(?P<block>.*?)(?:\\end\{(?P=environment)\}|(?P<open>\Z))
      | \\(?:verb\*?|lstinline)(?P<mark>[^\sA-Za-z{\[])(?P<inline>[^\n]*?)(?P=mark)
      | \\(?:lstinline|mintinline\{\w+\})\{(?P<braced>[^{}\n]*)\}
      | \\(?:url|href)\{[^{}]*\}
      | \\char(?P<character>\d{2,3})\ ?
      | \\iffalse\b(?P<skipped>.*?)(?:\\(?:fi|else)\b|(?P<endless>\Z))
      | \\.
      | (?P<comment>%[^\n]*(?:\n[ \t]*(?![ \t\n]))?)""",
    re.S | re.X,
)
_OPENING = re.compile(
    r"""\\begin\{(?P<environment>(?:displaymath|math|equation|align|alignat|flalign|eqnarray|gather|multline)\*?)\}
      | (?P<delimiter>\$\$?|\\[(\[]) | \\(?:url|href)\{[^{}]*\} | \\.""",
    re.S | re.X,
)
_WITHIN_FORMULA = re.compile(r"\\verb(\W).*?\1|\\end\{[a-z]+\*?\}|\\[\s\S]|[${}]|\n[ \t]*\n")
_COMMAND = re.compile(r"\\(?:(?:begin|end)\{[A-Za-z]+\}|[A-Za-z]+|.)", re.S)
_ENVIRONMENT = re.compile(r"\s*\{([A-Za-z]+)\}\s*(?:\[(\d)\])?\s*(?:\[([^\]]*)\])?")
_LATEX_DEFINITION = re.compile(r"\*?\s*\{?\s*(\\[A-Za-z]+)\s*\}?\s*(?:\[(\d)\])?\s*(?:\[([^\]]*)\])?")
_TEX_DEFINITION = re.compile(r"\s*(\\[A-Za-z]+)\s*(?:#(\d))*")
_OPTIONAL = re.compile(r"\s*\[([^\]]*)\]")
_TOKEN = re.compile(r"\s*(\\[A-Za-z]+|\\.|.|$)", re.S)
_BRACES = re.compile(r"\\.|[{}]", re.S)
_DEFINERS = {
    r"\newcommand": _LATEX_DEFINITION,
    r"\renewcommand": _LATEX_DEFINITION,
    r"\providecommand": _LATEX_DEFINITION,
    r"\DeclareMathOperator": _LATEX_DEFINITION,
    r"\def": _TEX_DEFINITION,
    r"\gdef": _TEX_DEFINITION,
    r"\newenvironment": _ENVIRONMENT,
    r"\renewenvironment": _ENVIRONMENT,
}
_MOST_EXPANSIONS = 20_000
_LONGEST = 1 << 20
_DEEPEST = 50  # braces in a formula


class SetAside(Struct, frozen=True):
    """A part of the source that is not to be parsed as running text."""

    kind: Literal["code", "formula", "unclosed"]
    text: str
    block: bool = False


class _Macro(Struct, frozen=True):
    body: str
    arguments: int
    default: str | None  # of the first argument, which it makes optional


class Preprocessor:
    r"""Keeps one statement's macros and pieces. In the text, a piece becomes \verbatimpiece{its index}."""

    def __init__(self) -> None:
        self.pieces: list[SetAside] = []
        self._macros: dict[str, _Macro] = {}

    def prepare(self, text: str) -> str:
        """Drops comments, sets code aside and expands macros. Raises ValueError if those never finish."""
        return self._expand(_RAW.sub(self._raw, text))

    def without_formulas(self, text: str) -> str:
        """Sets the formulas aside, so that a broken one cannot swallow the text after it."""
        parts, at, done = [], 0, 0
        absent: set[str] = set()  # closing marks that the rest of the text lacks
        while opening := _OPENING.search(text, at):
            at, name, mark = opening.end(), opening["environment"], opening["delimiter"]
            if not (name or mark):
                continue
            closing = rf"\end{{{name}}}" if name else {r"\(": r"\)", r"\[": r"\]"}.get(mark, mark)
            end = None if closing in absent else formula_end(text, at, closing)
            if end is None:
                absent |= {closing} - {"$"}  # a dollar is looked for only within its paragraph
                piece = SetAside("unclosed", " ".join([opening[0], *text[at : at + 40].split()[:5]]))
            else:
                whole = name and "math" not in name
                source = text[opening.start() : end + len(closing)] if whole else text[at:end]
                piece = SetAside("formula", source, block=(name or mark) not in ("$", r"\(", "math"))
                at = end + len(closing)
            parts += [text[done : opening.start()], self._set_aside(piece)]
            done = at
        return "".join(parts) + text[done:]

    def _set_aside(self, piece: SetAside) -> str:
        self.pieces.append(piece)
        return rf"\verbatimpiece{{{len(self.pieces) - 1}}}"

    def _raw(self, found: re.Match[str]) -> str:
        if found["open"] is not None or found["endless"] is not None:
            raise ValueError(f"{found[0][:40].split()[0]} is never closed")
        if found["comment"] or found["skipped"] is not None or found["environment"] == "comment":
            return ""
        if found["environment"]:
            return self._set_aside(
                SetAside("code", re.sub(r"\A\s*\n", "", found["block"].rstrip()), block=True)
            )
        if found["character"]:
            return rf"\symbol{{{found['character']}}}"
        if found["mark"] or found["braced"]:
            return self._set_aside(SetAside("code", found["braced"] or found["inline"]))
        # An escaped character, or an address, in which a per cent sign starts no comment.
        return re.sub(r"(?<!\\)%", r"\%", found[0])

    def _expand(self, text: str) -> str:
        at = expansions = written = 0
        while command := _COMMAND.search(text, at):
            name, at = command[0], command.end()
            if name in _DEFINERS and (head := _DEFINERS[name].match(text, at)):
                result, end = "", self._define(name, head)
            elif name in self._macros:
                result, end = _apply(self._macros[name], text, at)
            else:
                continue
            at = command.start()
            # Braces keep a command that now stands before a letter from taking it into its name.
            before = "{}" if result[:1].isalpha() and _ends_in_command(text[max(0, at - 40) : at]) else ""
            after = "{}" if text[end : end + 1].isalpha() and _ends_in_command(result[-40:]) else ""
            text = text[:at] + before + result + after + text[end:]
            expansions, written = expansions + 1, written + len(result)
            if expansions > _MOST_EXPANSIONS or max(len(text), written) > _LONGEST:
                raise ValueError(f"the macro {name} never finishes expanding")
        return text

    def _define(self, definer: str, head: re.Match[str]) -> int:
        """Records a definition, and returns where it ends."""
        name, (body, end) = head[1], argument(head.string, head.end())
        if definer == r"\DeclareMathOperator":
            body = rf"\operatorname{{{body}}}"
        elif head.re is _ENVIRONMENT:
            closing, end = argument(head.string, end)
            self._macros[rf"\end{{{name}}}"] = _Macro(closing + "}", 0, None)
            name, body = rf"\begin{{{name}}}", "{" + body
        default = None if head.re is _TEX_DEFINITION else head[3]
        self._macros[name] = _Macro(body, int(head[2] or 0), default)
        return end


def formula_end(text: str, start: int, closing: str) -> int | None:
    r"""Where a formula ends within its paragraph: outside braces, as in \text{if $n$}, or else at once."""
    depth, first = 0, None
    for token in _WITHIN_FORMULA.finditer(text, start):
        if closing == "$" and (token[0].isspace() or depth > _DEEPEST):
            break
        if text.startswith(closing, token.start()):
            if depth <= 0 or closing != "$":
                return token.start()
            first = token.start() if first is None else first
        depth += {"{": 1, "}": -1}.get(token[0], 0)
    return first


def _ends_in_command(text: str) -> bool:
    return re.search(r"\\[A-Za-z]+\Z", text) is not None


def _apply(macro: _Macro, text: str, at: int) -> tuple[str, int]:
    given = []
    if macro.default is not None:
        optional = _OPTIONAL.match(text, at)
        given.append(optional[1] if optional else macro.default)
        at = optional.end() if optional else at
    while len(given) < macro.arguments:
        value, at = argument(text, at)
        given.append(value)
    by_mark = {f"#{number}": value for number, value in enumerate(given, 1)}
    return re.sub(r"\\#|#\d", lambda mark: by_mark.get(mark[0], mark[0]), macro.body), at


def argument(text: str, at: int) -> tuple[str, int]:
    """One token, or what a pair of braces holds, and where it ends."""
    token = _TOKEN.match(text, at)
    assert token
    if token[1] != "{":
        return token[1], token.end()
    depth = 1
    for brace in _BRACES.finditer(text, token.end()):
        depth += {"{": 1, "}": -1}.get(brace[0], 0)
        if not depth:
            return text[token.end() : brace.start()], brace.end()
    raise ValueError("a brace is never closed")
