"""Made-up programs in every language, and the disguises that a copier would put on them."""

import random
import re
from dataclasses import dataclass
from pathlib import Path

from pygments.lexers import get_lexer_for_filename
from pygments.token import Comment, Name, Number

from judged.similarity.model import HandIn


@dataclass(frozen=True)
class Style:
    function: str
    main: str
    comment: str = "//"
    assign: str = "{} = {};"
    branch: str = "if ({}) {{"
    loop: str = "while ({}) {{"
    end: str = "}"
    call: str = "{}(a, b);"
    file: str = "{}"


_C = Style("int {}(int a, int b) {{", "int main() {", file="#include <stdio.h>\n\n{}")
_CLASS = "class Program {{\n\n{}\n}}\n"
_BARE = {"assign": "{} = {}", "call": "{}(a, b)"}
_UNBRACKETED = {"branch": "if {} {{", "loop": "while {} {{"}
STYLES = {
    "c": _C,
    "cpp": _C,
    "java": Style("static int {}(int a, int b) {{", "public static void main(String[] s) {", file=_CLASS),
    "cs": Style("static int {}(int a, int b) {{", "static void Main() {", file=_CLASS),
    "kt": Style("fun {}(a: Int, b: Int): Int {{", "fun main() {", **_BARE),
    "go": Style("func {}(a, b int) int {{", "func main() {", branch="if {} {{", loop="for {} {{", **_BARE),
    "rs": Style("fn {}(a: i64, b: i64) -> i64 {{", "fn main() {", **_UNBRACKETED),
    "js": Style("function {}(a, b) {{", "if (require.main) {"),
    "py": Style("def {}(a, b):", "if __name__:", "#", branch="if {}:", loop="while {}:", end="", **_BARE),
    "rb": Style("def {}(a, b)", "begin", "#", branch="if {}", loop="while {}", end="end", **_BARE),
    "hs": Style(
        "{} a b = do", "main = do", "--", "let {} = {}", "when ({}) $ do", "unless ({}) $ do", "", "{} a b"
    ),
}


def _expression(rng, depth=2):
    kind = rng.random()
    if not depth or kind < 0.25:
        return rng.choice(["a", "b", "i", "j", "total", "best", str(rng.randrange(99))])
    if kind < 0.45:
        return f"{rng.choice(['dp', 'cost'])}[{_expression(rng, depth - 1)}]"
    return f"{_expression(rng, depth - 1)} {rng.choice('+-*/%^')} {_expression(rng, depth - 1)}"


def function(rng, extension, name, statements=8):
    style = STYLES[extension]
    lines = [style.function.format(name)]
    for _ in range(statements):
        step = style.assign.format(f"dp[{_expression(rng, 1)}]", _expression(rng))
        if rng.random() < 0.4:
            test = f"{_expression(rng, 1)} {rng.choice(['<', '>', '==', '<='])} {_expression(rng, 1)}"
            opening = rng.choice([style.branch, style.loop]).format(test)
            lines += [f"    {opening}", f"        {step}", f"    {style.end}"]
        else:
            lines.append(f"    {step}")
    return "\n".join(line for line in [*lines, style.end] if line.strip())


def functions(seed, extension, count=3, statements=8):
    rng = random.Random(seed)
    names = [f"step_{seed}_{number}" for number in range(count)]
    return {name: function(rng, extension, name, statements) for name in names}


def program(extension, used, unused=None):
    style = STYLES[extension]
    main = "\n".join([style.main, *(f"    {style.call.format(name)}" for name in used), style.end])
    return style.file.format("\n\n".join([*(unused or {}).values(), *used.values(), main]) + "\n")


def solution(seed, extension="cpp", **size):
    return program(extension, functions(seed, extension, **size))


def hand_ins(sources, extension="cpp", problem="p"):
    return [
        HandIn(problem, str(author), f"{problem}/{author}", {f"a.{extension}": text.encode()})
        for author, text in sources.items()
    ]


def write(folder: Path, sources):
    for name, text in sources.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder


def disguise(text, extension, seed=0, junk=0.0):
    """Renames, changes numbers, comments and layout, reorders blocks and adds unused functions.

    `junk` is the chance of a new statement before each simple one. Pygments splits the text, so that the
    disguise does not share the detector's idea of a token. The result need not compile.
    """
    rng = random.Random(seed)
    style = STYLES[extension]
    names = {}
    pieces = []
    for kind, word in get_lexer_for_filename(f"a.{extension}").get_tokens(text):
        if kind in (Comment.Single, Comment.Multiline):
            word = "\n" * word.endswith("\n")
        elif kind in Number.Integer:
            word = str(rng.randrange(1000))
        elif kind in (Name, Name.Function, Name.Class, Name.Variable) and word.isidentifier():
            names.setdefault(word, f"{word[0]}{rng.randrange(10**6)}")
        pieces.append(word)
    names = {old: new for old, new in names.items() if not re.fullmatch("[mM]ain|std|__.*", old)}
    text = re.sub(r"\w+", lambda word: names.get(word[0], word[0]), "".join(pieces))

    lines = []
    for line in text.expandtabs(4).split("\n"):
        indent = re.match(" *", line)[0] * 2
        if indent and re.fullmatch(r" *[\w\[\] ]+ [-+]?= .*[^,({\[]", line) and rng.random() < junk:
            lines.append(indent + style.assign.format("spare", f"spare + probe({rng.randrange(9)})"))
        if line.strip() and rng.random() < 0.2:
            lines.append(f"{indent}{style.comment} it's step {rng.randrange(99)} {{")
        lines.append(indent + line.strip().replace(", ", " ,  "))
    blocks = re.split(r"\n\n+(?=[^\s}])", "\n".join(lines))
    padding = list(functions(rng.randrange(10**9), extension).values())
    middle = blocks[1:-1] + padding
    rng.shuffle(middle)
    return "\n\n".join([blocks[0], *middle, *blocks[1:][-1:]])
