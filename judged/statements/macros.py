"""What TeX does before it typesets: drop comments, set verbatim text aside, and expand macros."""

import re

from msgspec import Struct

_RAW = re.compile(
    r"""\\begin\{(?P<environment>verbatim\*?|Verbatim|lstlisting|comment)\}
            (?:\[[^\]\n]*\])?(?P<block>.*?)\\end\{(?P=environment)\}
      | \\(?:verb\*?|lstinline)(?P<mark>[^\sA-Za-z{\[])(?P<inline>[^\n]*?)(?P=mark)
      | \\(?:url|href)\{[^{}]*\}
      | \\iffalse\b(?P<skipped>.*?)\\(?:fi|else)\b
      | \\.
      | (?P<comment>%[^\n]*(?:\n[ \t]*(?![ \t\n]))?)""",
    re.S | re.X,
)
_COMMAND = re.compile(r"\\(?:[A-Za-z]+|.)", re.S)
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
}
_MOST_EXPANSIONS = 20_000
_LONGEST = 1 << 20


class Verbatim(Struct, frozen=True):
    text: str
    block: bool


class _Macro(Struct, frozen=True):
    body: str
    arguments: int
    default: str | None  # of the first argument, which it makes optional


def set_aside(text: str) -> tuple[str, list[Verbatim]]:
    r"""Each piece of verbatim text becomes \verbatimpiece{its index}."""
    pieces: list[Verbatim] = []

    def replace(found: re.Match[str]) -> str:
        if found["comment"] or found["skipped"] is not None or found["environment"] == "comment":
            return ""
        if found["environment"]:
            pieces.append(Verbatim(found["block"].rstrip().lstrip("\n"), block=True))
        elif found["mark"]:
            pieces.append(Verbatim(found["inline"], block=False))
        else:  # an escaped character, or an address, in which a per cent sign starts no comment
            return re.sub(r"(?<!\\)%", r"\%", found[0])
        return rf"\verbatimpiece{{{len(pieces) - 1}}}"

    return _RAW.sub(replace, text), pieces


def expand(text: str) -> str:
    """Raises ValueError for macros that never finish."""
    macros: dict[str, _Macro] = {}
    at = expansions = 0
    while command := _COMMAND.search(text, at):
        name, at = command[0], command.end()
        if name in _DEFINERS and (head := _DEFINERS[name].match(text, at)):
            body, end = _argument(text, head.end())
            if name == r"\DeclareMathOperator":
                body = rf"\operatorname{{{body}}}"
            macros[head[1]] = _Macro(body, int(head[2] or 0), None if name == r"\def" else head[3])
            result = ""
        elif name in macros:
            result, end = _apply(macros[name], text, at)
        else:
            continue
        at = command.start()
        # Braces keep a command that now stands before a letter from taking it into its name.
        before = "{}" if result[:1].isalpha() and _ends_in_command(text[max(0, at - 40) : at]) else ""
        after = "{}" if text[end : end + 1].isalpha() and _ends_in_command(result[-40:]) else ""
        text = text[:at] + before + result + after + text[end:]
        expansions += 1
        if expansions > _MOST_EXPANSIONS or len(text) > _LONGEST:
            raise ValueError(f"the macro {name} never finishes expanding")
    return text


def _ends_in_command(text: str) -> bool:
    return re.search(r"\\[A-Za-z]+\Z", text) is not None


def _apply(macro: _Macro, text: str, at: int) -> tuple[str, int]:
    given = []
    if macro.default is not None:
        optional = _OPTIONAL.match(text, at)
        given.append(optional[1] if optional else macro.default)
        at = optional.end() if optional else at
    while len(given) < macro.arguments:
        argument, at = _argument(text, at)
        given.append(argument)
    by_mark = {f"#{number}": argument for number, argument in enumerate(given, 1)}
    return re.sub(r"\\#|#\d", lambda mark: by_mark.get(mark[0], mark[0]), macro.body), at


def _argument(text: str, at: int) -> tuple[str, int]:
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
