"""The files of a new function exercise: drivers, starter code, validators and first tests."""

import json
from importlib.resources import files
from string import Template
from typing import NamedTuple

from judged.functions.signature import Signature, ValueType

REFERENCE = "submissions/accepted/solution.py"


class _Scalar(NamedTuple):
    """How each language spells a type, and values of it for the first tests. None of those is `empty`."""

    python: str
    java: str
    cpp: str
    empty: object
    examples: tuple[object, ...]


_SCALARS = {
    "int": _Scalar("int", "int", "int", 0, (3, 1, 4, 2, 5)),
    "long": _Scalar("int", "long", "long long", 0, (3, 1, 4, 2, 5)),
    "float": _Scalar("float", "double", "double", 0.0, (1.5, 2.0, 4.0, 0.25, 8.0)),
    "bool": _Scalar("bool", "boolean", "bool", False, (True, False, False, True, True)),
    "str": _Scalar("str", "String", "std::string", "", ("apple", "pear", "fig", "two words", "plum")),
}
_TEST_NOTES = """\
# At the feedback level `hints`, a student who fails this test is shown these two, but not the test.
description: A call like the sample's, with other values.
hint: Try your function on some values of your own.
"""


def exercise_files(signature: Signature) -> dict[str, str]:
    """The package's files by path. In problem.yaml, $title and $uuid are still to be filled in."""
    words = _words(signature)

    def filled(template: str, **others: str) -> str:
        text = (files("judged.functions") / "template" / f"{template}.txt").read_text(encoding="utf-8")
        return Template(text).safe_substitute(words | others)

    made = {
        "problem.yaml": filled("problem.yaml"),
        "statement/problem.en.md": filled("problem.en.md"),
        "include/python3/__main__.py": filled("driver.py"),
        "include/java/Main.java": filled("driver.java"),
        "include/cpp/main.cpp": filled("driver.cpp"),
        "input_validators/call/__main__.py": filled("input_validator.py"),
        "output_validator/__main__.py": filled("output_validator.py"),
        REFERENCE: filled("reference.py"),
        "data/secret/test_group.yaml": filled("test_group.yaml"),
        "data/secret/1.yaml": _TEST_NOTES,
    }
    for folder in ("include/python3", "input_validators/call", "output_validator"):
        made[f"{folder}/function_call.py"] = filled("function_call.py")
    for language, name in (("python3", "solution.py"), ("java", "Solution.java"), ("cpp", "solution.cpp")):
        starter = filled(f"starter.{name.rpartition('.')[2]}")
        # As a wrong solution, it has `judge check` try the language's driver, and see that it does not pass.
        made[f"attachments/templates/{language}/{name}"] = made[f"submissions/wrong_answer/{name}"] = starter
    for start, test in enumerate(("sample/1", "secret/1")):
        values = (_example(kind, start + place) for place, kind in enumerate(signature.parameters.values()))
        made[f"data/{test}.in"] = f"{signature.name}({', '.join(map(json.dumps, values))})\n"
        made[f"data/{test}.ans"] = json.dumps(_example(signature.returns, 0)) + "\n"
    return made


def _words(signature: Signature) -> dict[str, str]:
    """What the templates' $words stand for."""
    name, parameters, returns = signature.name, signature.parameters.items(), signature.returns
    python = ", ".join(f"{each}: {_python(kind)}" for each, kind in parameters)
    java = ", ".join(f"{_java(kind)} {each}" for each, kind in parameters)
    cpp = ", ".join(f"{_cpp(kind)} {each}" for each, kind in parameters)
    empty = [] if returns.depth else _SCALARS[returns.scalar].empty
    has_floats = returns.scalar == "float"
    return {
        "name": name,
        "call": f"{name}({', '.join(signature.parameters)})",
        "parameters": json.dumps({each: str(kind) for each, kind in parameters}),
        "returns": str(returns),
        "tolerance": " An absolute or relative error of $10^{-6}$ is allowed." * has_floats,
        "python_head": f"def {name}({python}) -> {_python(returns)}",
        "python_empty": '""' if empty == "" else repr(empty),
        "python_example": repr(_example(returns, 0)),
        "java_head": f"static {_java(returns)} {name}({java})",
        "java_types": ", ".join(f"{_java(kind)}.class" for _, kind in parameters),
        "java_empty": f"new {_java(returns)} {{}}" if returns.depth else json.dumps(empty),
        "cpp_head": f"{_cpp(returns)} {name}({cpp})",
        "cpp_types": ", ".join(_cpp(kind) for _, kind in parameters),
        "cpp_returns": _cpp(returns),
        "cpp_arguments": ", ".join(f"std::get<{place}>(arguments_)" for place in range(len(parameters))),
        "cpp_empty": "{}" if returns.depth else json.dumps(empty),
    }


def _python(kind: ValueType) -> str:
    return str(ValueType(_SCALARS[kind.scalar].python, kind.depth))


def _java(kind: ValueType) -> str:
    return _SCALARS[kind.scalar].java + "[]" * kind.depth


def _cpp(kind: ValueType) -> str:
    return "std::vector<" * kind.depth + _SCALARS[kind.scalar].cpp + ">" * kind.depth


def _example(kind: ValueType, start: int) -> object:
    if not kind.depth:
        examples = _SCALARS[kind.scalar].examples
        return examples[start % len(examples)]
    length = {1: 3, 2: 2}.get(kind.depth, 1)
    return [_example(ValueType(kind.scalar, kind.depth - 1), start + place) for place in range(length)]
