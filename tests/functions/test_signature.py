import pytest

from judged.errors import InputError
from judged.functions.signature import Signature, ValueType, parse_signature


@pytest.mark.parametrize(
    "text",
    [
        "f(grid: list[list[float]], name: str) -> bool",
        "def f(grid:List[List[double]],name:String,)->boolean:",
        " f (grid: list[list[float]],\r\n\N{NO-BREAK SPACE}name: str) -> bool\n",
    ],
)
def test_a_signature_is_read_as_people_write_it(text):
    parameters = {"grid": ValueType("float", 2), "name": ValueType("str")}
    assert parse_signature(text) == Signature("f", parameters, ValueType("bool"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "write it like 'mean("),
        ("double mean(double[] values)", "write it like 'mean("),
        ("f(a: int) -> int: pass # and more", "cannot read"),
        ("f(a: int\0) -> int", "cannot read"),
        ("f(a) -> int", "a has no type"),
        ("f(a: int)", "what is returned"),
        ("f(a: int) -> None", "the return type cannot be None"),
        ("f(a: list) -> int", "such as list[int]"),
        ("f(a: dict[str, int]) -> int", "the type of a cannot be dict[str, int]"),
        ("f(a: int = 1) -> int", "default values"),
        ("f(*a: int) -> int", "default values, *"),
        ("f(a: int, a: int) -> int", "two parameters are called a"),
        ("f(new: int) -> int", "new is a reserved word in Java"),
        ("union(a: int) -> int", "union is a reserved word in C++"),
        ("größe(a: int) -> int", "cannot be a name"),
        (f"f() -> {'list[' * 9}int{']' * 9}", "more than 8 deep"),
        (f"f() -> {'-' * 900}1", "cannot"),
        ("f" * 2000, "longer than 1000"),
    ],
)
def test_a_bad_signature_is_refused_with_its_cause(text, cause):
    with pytest.raises(InputError) as refusal:
        parse_signature(text)
    assert cause in str(refusal.value)
