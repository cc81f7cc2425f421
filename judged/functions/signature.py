"""A function's signature, written as in Python: `mean(values: list[float]) -> float`."""

import ast
import re
import warnings

from msgspec import Struct

from judged.errors import InputError

EXAMPLE = "mean(values: list[float]) -> float"
SCALARS = ("int", "long", "float", "bool", "str")
_MOST_CHARACTERS = 1000
_MOST_DEPTH = 8
_NAME = re.compile(r"(?!.*__)[A-Za-z][A-Za-z0-9_]*")
_SPELLINGS = {"double": "float", "boolean": "bool", "string": "str", "integer": "int"}
_RESERVED = {
    "Java": """abstract boolean byte case catch char const default do double enum extends false final float
        goto implements instanceof int interface long native new null package private protected public short
        static strictfp super switch synchronized this throw throws transient true void volatile""",
    "C++": """alignas alignof and_eq asm auto bitand bitor bool char8_t char16_t char32_t co_await co_return
        co_yield compl concept const_cast consteval constexpr constinit decltype delete dynamic_cast errno
        explicit export extern friend inline linux main mutable namespace noexcept not_eq nullptr operator
        or_eq register reinterpret_cast requires signed sizeof static_assert static_cast std struct template
        thread_local typedef typeid typename typeof union unix unsigned using virtual wchar_t xor xor_eq
        EOF NULL""",
}


class ValueType(Struct, frozen=True):
    """One of the SCALARS, inside `depth` lists."""

    scalar: str
    depth: int = 0

    def __str__(self) -> str:
        return "list[" * self.depth + self.scalar + "]" * self.depth


class Signature(Struct, frozen=True):
    """A function's name, what it takes and what it returns."""

    name: str
    parameters: dict[str, ValueType]
    returns: ValueType


def parse_signature(text: str) -> Signature:
    """Reads a signature, with or without Python's `def` and colon. Raises InputError."""
    if len(text) > _MOST_CHARACTERS:
        raise InputError(f"the signature is longer than {_MOST_CHARACTERS} characters")
    line = " ".join(text.split()).removeprefix("def ").removesuffix(":")
    code = f"def {line}: pass"
    try:
        with warnings.catch_warnings(action="ignore"):
            [function] = ast.parse(code).body
    except (SyntaxError, ValueError, MemoryError, RecursionError):
        function = None
    if not isinstance(function, ast.FunctionDef) or "#" in line or getattr(function, "type_params", None):
        raise InputError(f"cannot read the signature {line[:80]!r}; write it like '{EXAMPLE}'")
    given = function.args
    if given.vararg or given.kwarg or given.kwonlyargs or given.posonlyargs or given.defaults:
        raise InputError("a signature cannot have default values, * or /, which Java lacks")
    parameters = {}
    for parameter in given.args:
        if (name := _checked(parameter.arg)) in parameters:
            raise InputError(f"two parameters are called {name}")
        if parameter.annotation is None:
            raise InputError(f"the parameter {name} has no type; write it like '{name}: int'")
        parameters[name] = _type(code, parameter.annotation, f"the type of {name}")
    if function.returns is None:
        raise InputError("the signature does not say what is returned; end it like '-> int'")
    return Signature(_checked(function.name), parameters, _type(code, function.returns, "the return type"))


def _checked(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise InputError(f"{name} cannot be a name; start with a letter, and use A-Z, a-z, 0-9 and single _")
    for language, words in _RESERVED.items():
        if name in words.split():
            raise InputError(f"{name} is a reserved word in {language}; choose another name")
    return name


def _type(code: str, written: ast.expr, what: str) -> ValueType:
    inner, depth = written, 0
    while isinstance(inner, ast.Subscript) and getattr(inner.value, "id", "") in ("list", "List"):
        inner, depth = inner.slice, depth + 1
    name = inner.id.lower() if isinstance(inner, ast.Name) else ""
    if (scalar := _SPELLINGS.get(name, name)) not in SCALARS:
        known = f"{', '.join(SCALARS)}, or a list such as list[int]"
        raise InputError(f"{what} cannot be {ast.get_source_segment(code, written):.80}; use {known}")
    if depth > _MOST_DEPTH:
        raise InputError(f"{what} nests lists more than {_MOST_DEPTH} deep")
    return ValueType(scalar, depth)
