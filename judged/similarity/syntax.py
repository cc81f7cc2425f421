"""The little that must be known about a language: its comments, literals, keywords and block style.

Every pattern that can run long ends at the end of the line or file if it is never closed. So none fails
after reading far ahead, and hostile text is split in linear time.
"""

from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Literal


def _quoted(quote: str, stop: str = r"\n") -> str:
    return rf"{quote}(?:[^{quote}\\{stop}]+|\\.)*{quote}?"


def _until(opening: str, closing: str) -> str:
    return rf"{opening}.*?(?:{closing}|\Z)"


def _nested(opening: str, closing: str, depth: int = 3) -> str:
    inner = _nested(opening, closing, depth - 1) + "|" if depth else ""
    return rf"{opening}(?:{inner}(?!{closing}).)*(?:{closing})?"


_SLASHES = r"//[^\n]*|" + _until(r"/\*", r"\*/")
_NESTED_SLASHES = r"//[^\n]*|" + _nested(r"/\*", r"\*/")
_STRING = _quoted('"')
_STRINGS = _STRING + "|" + _quoted("'")
_TEXT_BLOCK = _until('"""', '"""')
_CHARACTER = r"'(?:\\.[^'\n]{0,8}|[^\\'\n])'"  # where a lone quote is a lifetime or a prime
_DIRECTIVE = r"#[ \t]*(?:include|pragma|if|else|elif|endif|undef)[^\n]*"
_REGEX = r"(?:(?<=[(=,~])|(?<=[(=,~] ))" + _quoted("/")

# Headers are matched against tokens' roles (see tokens.py), and capture the name that they define.
_GENERIC = r"(?:k?<[^(){]*>)?"
# `def f`, `class C`, `fun <T> List<T>.f`
_KEYWORD = _GENERIC + r"m*d+(?:<[^>]*>)?(?:[nt](?:<[^>]*>)?\.)?(n)"
# `int f(...) {` or a prototype, but not `Solver s(n);`, which runs code
_TYPED = _GENERIC + r"m*[ntd<][ntm<>\[\],.:*&?]*(?<=[nt>\]*&])(?:n:)?(n)\((?:.*\{|\)|[^)]*(?:t|n[n&*]))"
# `x = ...` where the value is a lambda or calls nothing
_VALUE = (
    r"[ntm<>\[\]*&:]*?(n)(?:\[[nl]?\])*(?::[nt])?="
    r"(?:[^(,]*(?:(?<!n)\{|[;\n\t])|f|\[[&=]?\]\(|\([n,]*\)f)"
)


@dataclass(frozen=True)
class Syntax:
    """How to split one language into tokens, and how its definitions start."""

    name: str
    extensions: str
    comments: str
    literals: str
    keywords: str
    noise: str = "(?!)"  # text that is passed over, such as annotations
    types: str = ""
    modifiers: str = ""  # words that can come and go without changing the algorithm
    definers: str = ""
    imports: str = "import"
    headers: tuple[str, ...] = (_KEYWORD, _VALUE)
    statements: Literal["semicolons", "lines", "indentation"] = "semicolons"
    word: str = r"(?:[^\W\d]|\$)[\w$\u0300-\u036f]*"  # with combining accents
    macros: bool = False
    script: bool = False  # runs from the top of the file, with no `main`, and may call any method


_CONTROL = "if else for while do switch case default break continue return try catch finally throw "
_NUMBERS = "void int long short char float double "

_C = Syntax(
    "C and C++",
    ".c .h .cc .cpp .cxx .c++ .hh .hpp .hxx",
    comments=_SLASHES,
    noise="|".join([_until(r"#if 0\b", "#e(?:lse|ndif)"), _DIRECTIVE, r"\bstd::"]),
    literals=_until(r'R"\w{0,16}\(', r'\)\w{0,16}"') + "|" + _STRINGS,
    keywords=_CONTROL + "goto new delete sizeof template operator this",
    types=_NUMBERS + "bool auto unsigned signed size_t int32_t int64_t uint32_t uint64_t __int128",
    modifiers="static const constexpr inline register volatile extern public private protected typename",
    definers="struct class union enum",
    imports="using typedef",
    headers=(_TYPED, _KEYWORD, _VALUE, "#n(n)"),
    macros=True,
)
_JAVA = Syntax(
    "Java",
    ".java",
    comments=_SLASHES,
    noise=r"@\w+|\bthrows\s[\w\s,.]*",
    literals=_TEXT_BLOCK + "|" + _STRINGS,
    keywords=_CONTROL + "new this super instanceof extends implements assert",
    types=_NUMBERS + "boolean byte var Integer Long Double Character Boolean",
    modifiers="public private protected static final abstract synchronized volatile",
    definers="class interface enum",
    imports="import package",
    headers=(_KEYWORD, _TYPED, _VALUE),
)
_CSHARP = Syntax(
    "C#",
    ".cs",
    comments=_SLASHES,
    noise=r"#[^\n]*",
    literals=_TEXT_BLOCK + r'|@\$?"(?:[^"]+|"")*"?|\$?' + _STRINGS,
    keywords=_CONTROL + "foreach in is as new this base goto yield await operator namespace",
    types=_NUMBERS + "bool byte uint ulong decimal string var",
    modifiers="public private protected internal static const readonly sealed override virtual partial",
    definers="class struct interface enum",
    imports="using",
    headers=(_KEYWORD, _TYPED, _VALUE),
    script=True,
)
_KOTLIN = Syntax(
    "Kotlin",
    ".kt .kts",
    comments=_NESTED_SLASHES,
    noise=r"@\w+",
    literals=_TEXT_BLOCK + "|" + _STRINGS,
    keywords=_CONTROL + "when in is as this super until downTo operator",
    types="Int Long Short Byte Char Float Double Boolean String Unit",
    modifiers="val var const private public internal protected inline tailrec lateinit data open override",
    definers="fun class object interface",
    imports="import package",
    statements="lines",
)
_GO = Syntax(
    "Go",
    ".go",
    comments=_SLASHES,
    literals=_until("`", "`") + "|" + _STRINGS,
    keywords=_CONTROL + "range go defer select chan map struct interface",
    types="int int8 int16 int32 int64 uint uint8 uint32 uint64 byte rune float32 float64 bool string",
    modifiers="var const",
    definers="func type",
    headers=(r"d\(n?\*?(n)\)n\(", _KEYWORD, _VALUE),  # `func (t *T) f(` belongs to T
    imports="import package",
    statements="lines",
)
_RUST = Syntax(
    "Rust",
    ".rs",
    comments=_NESTED_SLASHES,
    noise=r"#!?\[[^\]\n]*\]?",
    literals="|".join([_until('b?r#+"', '"#+'), _until('b?r"', '"'), _quoted('"', ""), _CHARACTER]),
    keywords="if else for while loop match break continue return in as self move dyn",
    types="i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize f32 f64 bool char str",
    modifiers="let mut pub const static unsafe where",
    definers="fn struct enum trait mod impl",
    imports="use extern",
    headers=(r"d[nt<>:,&]+k&?([nt])", _KEYWORD, _VALUE),  # `impl Trait for T` belongs to T
)
_JAVASCRIPT = Syntax(
    "JavaScript",
    ".js .mjs .cjs",
    comments=_SLASHES + r"|#![^\n]*",
    literals="|".join([_STRINGS, _quoted("`", ""), _REGEX]),
    keywords=_CONTROL + "new this super of in typeof instanceof delete yield await extends",
    modifiers="var let const async static export",
    definers="function class",
    headers=(_KEYWORD, _VALUE, r"m*(n)(?:=d|\([^()]*\)\n*\{)"),
    statements="lines",
    script=True,
)
_PYTHON = Syntax(
    "Python",
    ".py .py2 .py3 .pypy",
    comments=r"#[^\n]*",
    literals="[rRbBfFuU]{0,2}(?:" + "|".join([_TEXT_BLOCK, _until("'''", "'''"), _STRINGS]) + ")",
    keywords="if elif else for while break continue return try except finally raise with as in is not and or "
    "yield del assert global nonlocal",
    modifiers="pass async",
    definers="def class",
    imports="import from",
    statements="indentation",
    script=True,
)
_RUBY = Syntax(
    "Ruby",
    ".rb",
    comments=r"#[^\n]*|" + _until(r"(?<![^\n])=begin", r"\n=end") + "|" + _until(r"\n__END__\b", r"\Z"),
    literals="|".join([_STRINGS, _REGEX, _until("<<[~-][A-Z_]+", r"\n[ \t]*+[A-Z_]++(?=\n)")]),
    keywords="if elsif else unless for while until case when break next return begin rescue ensure in not "
    "and or yield self",
    modifiers="do then end",
    definers="def class module",
    imports="require require_relative",
    headers=(r"d(?:k\.)?(n)", _VALUE),
    statements="indentation",
    word=r"(?:[^\W\d]|[$@])[\w@]*",
    script=True,
)
_HASKELL = Syntax(
    "Haskell",
    ".hs",
    comments=r"--[^\n]*|" + _nested(r"\{-", r"-\}"),
    literals=_STRING + "|" + _CHARACTER,
    keywords="if then else case of let in where do otherwise deriving instance class",
    types="Int Integer Int64 Double Bool Char String",
    definers="data newtype type",
    imports="import module",
    headers=(r"(?<![^\n])(n)(?![o*&<>.,])",),  # an equation or a signature in the first column
    statements="indentation",
    word=r"[^\W\d][\w']*",
)
OTHER = Syntax("other", "", _SLASHES, _STRINGS, _CONTROL + "begin end then", headers=(), script=True)

_BY_EXTENSION = {
    extension: syntax
    for syntax in (_C, _JAVA, _CSHARP, _KOTLIN, _GO, _RUST, _JAVASCRIPT, _PYTHON, _RUBY, _HASKELL)
    for extension in syntax.extensions.split()
}


def syntax_of(file_name: str) -> Syntax | None:
    """The syntax that a file's extension stands for."""
    return _BY_EXTENSION.get(PurePosixPath(file_name).suffix.lower())
