"""Keeps an input that stress testing found: in the cache, or in the package as a test."""

import hashlib
import json
import posixpath
import re
import shlex
from pathlib import Path
from typing import Any
from xml.sax.saxutils import quoteattr

from judged.errors import InputError
from judged.generate.plan import RECORD, TestPlan
from judged.generate.stress import Counterexample, own_settings
from judged.packages import digest
from judged.packages.loading import open_package
from judged.packages.model import Package
from judged.packages.polygon.manifest import MANIFEST, judging_of, parse, paths_of, safe_path
from judged.yaml import parse_yaml

_KEPT_IN = "generators/stress"  # the tests that a rule or a script copies into data/


def save(found: Counterexample, cache: Path) -> Path:
    """Writes the input below `cache`, and its answer beside it. Returns the input's path."""
    path = cache / "stress" / f"{_name(found)}.in"
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(found.input)
    if found.answer is not None:
        path.with_suffix(".ans").write_bytes(found.answer)
    return path


def refuse_adding(package: Package, plan: TestPlan | None) -> None:
    """Raises InputError for a package that no test can be added to."""
    if package.zipped:
        raise InputError(f"cannot add a test to {package.path}; unzip it first")
    if any(test.files for test in package.problem.root.tests()):
        raise InputError("--add cannot tell which files a new test needs in its .files/ folder")
    if plan and plan.script and re.match(r"#!(?!.*sh\b)", _read(package, plan.origin)):
        raise InputError(f"--add cannot change {plan.origin}, which is not a shell script")


def same_test(found: Counterexample, package: Package) -> str | None:
    """The name of a test in the same folder that has this very input."""
    mark, folder = hashlib.sha256(found.input).hexdigest(), posixpath.dirname(found.like)
    tests = package.problem.root.tests()
    near = (test for test in tests if posixpath.dirname(package.origins[test.name].input) == folder)
    return next((test.name for test in near if digest(test.input) == mark), None)


def add_test(found: Counterexample, package: Package, plan: TestPlan | None) -> Path:
    """Adds it in the way that the package has its tests. Returns the file that lists it, or its input."""
    try:
        if package.problem.format == "polygon":
            changed = _add_to_manifest(found, package)
        elif package.problem.format == "plain" and not plan:
            changed = _add_files(found, package, *_plain_paths(found, package))
        else:
            changed = _add_to_data(found, package, plan)
    except OSError as error:
        raise InputError(f"cannot write {error.filename}: {error.strerror}") from None
    return Path(package.path, changed)


def _name(found: Counterexample) -> str:
    return f"stress-{hashlib.sha256(found.input).hexdigest()[:8]}"


def _add_files(
    found: Counterexample, package: Package, given: str, answer: str, settings: bytes = b""
) -> str:
    if found.answer is None:
        raise InputError(f"the test was not added: {found.source} gave no answer to it")
    files = {given: found.input, answer: found.answer}
    for path, content in (
        files | ({given.removesuffix("in") + "yaml": settings} if settings else {})
    ).items():
        Path(package.folder, path).parent.mkdir(parents=True, exist_ok=True)
        with Path(package.folder, path).open("xb") as file:
            file.write(content)
    return given


def _plain_paths(found: Counterexample, package: Package) -> tuple[str, str]:
    """Where its input and answer go: beside the last test, and named as that is."""
    last = package.origins[list(package.problem.root.tests())[-1].name]
    numbers = [int(number) for at in package.origins.values() for number in re.findall(r"\d+", at.input)]
    given, answer = (
        re.sub(r"\d+(?=\D*$)", lambda old: str(max(numbers) + 1).zfill(len(old[0])), path)
        for path in (last.input, last.answer)
    )
    return (given, answer) if given != last.input else (f"{_name(found)}.in", f"{_name(found)}.ans")


def _add_to_data(found: Counterexample, package: Package, plan: TestPlan | None) -> str:
    """It goes beside the test whose settings it had. One like a sample goes beside the last secret test."""
    inputs = [*(package.origins[test.name].input for test in package.problem.root.tests()), found.like]
    secret = [path for path in inputs if path.startswith("data/secret/")]
    folder, name = posixpath.dirname(secret[-1]) if secret else "data/secret", _name(found)
    settings = _arguments(package, found.like)

    def add_files(to: str) -> str:
        return _add_files(found, package, f"{to}/{name}.in", f"{to}/{name}.ans", settings)

    if plan and plan.script:
        add_files(_KEPT_IN)
        line = f"cp ../{_KEPT_IN}/{name}.* {shlex.quote(folder.removeprefix('data/'))}/"
        _write(package, plan.origin, _with_line(_read(package, plan.origin), line))
        if not package.generated and not Path(package.folder, RECORD).exists():  # its tests are committed
            add_files(folder)
        return plan.origin
    rules = [rule for rule in plan.rules if posixpath.dirname(rule.input) == folder] if plan else []
    if plan and (place := next((rule.place for rule in rules if not rule.same_as), None)):
        entry: str | dict[str, object] = {"copy": posixpath.relpath(f"{_KEPT_IN}/{name}", "generators")}
        remade = found.repeatable and (found.rule.place == place or not (found.rule.input or settings))
        if remade:
            command = found.rule.command(found.seed)
            entry = {"generate": command, **found.rule.entry} if found.rule.entry else command
        if edited := _with_entry(_read(package, plan.origin), place, name, entry):
            if not remade:
                add_files(_KEPT_IN)
            _write(package, plan.origin, edited)
            return plan.origin
    return add_files(folder)


def _arguments(package: Package, like: str) -> bytes:
    """The keys of a test's own .yaml file that change how it is judged, as such a file."""
    values = parse_yaml(own_settings(package, like))
    pairs = values.items() if isinstance(values, dict) else ()
    return "".join(f"{key}: {json.dumps(value)}\n" for key, value in pairs if key.endswith("args")).encode()


def _add_to_manifest(found: Counterexample, package: Package) -> str:
    """As a Polygon package's last test, a manual one, in the group of the test whose settings it had."""
    reader = open_package(Path(package.folder), Path(package.folder))
    testset = judging_of(reader, parse(reader))[1]
    inputs, elements = paths_of(reader, testset, "input"), testset.findall("tests/test")
    text, number = _read(package, MANIFEST), len(inputs) + 1
    opening = rf"""<testset\s+name=["']{re.escape(testset.get("name", ""))}["']"""
    block = re.search(rf"(?s)<judging\b.*?({opening}.*?)(\s*)</tests>", text)
    if not block or len(elements) != len(inputs):
        raise InputError(f"the test was not added: {MANIFEST} does not have a <test> for each of its tests")
    group = elements[inputs.index(found.like)].get("group")
    described = quoteattr(f"judge stress: {found.rule.command(found.seed)}")
    test = f'<test description={described}{f" group={quoteattr(group)}" if group else ""} method="manual"/>'
    counted = re.sub(r"(<test-count>\s*)\d+", rf"\g<1>{number}", block[1])
    patterns = ((testset.findtext(f"{kind}-path-pattern") or "").strip() for kind in ("input", "answer"))
    given, answer = (safe_path(reader, pattern % number) for pattern in patterns)
    _add_files(found, package, given, answer)
    indent = block[2] and block[2] + "    "
    _write(package, MANIFEST, text[: block.start(1)] + counted + indent + test + text[block.end(1) :])
    return given


def _read(package: Package, path: str) -> str:
    return Path(package.folder, path).read_bytes().decode(errors="surrogateescape")


def _write(package: Package, path: str, text: str) -> None:
    Path(package.folder, path).write_bytes(text.encode(errors="surrogateescape"))


def _with_line(script: str, line: str) -> str:
    """A shell script with one more command at its end, but before a final `exit`."""
    end = "\r\n" if "\r\n" in script else "\n"
    script += end * (not script.endswith("\n"))
    last = re.search(r"(?m)^exit\b.*\n(?:[ \t\r]*(?:#.*)?\n)*\Z", script)
    at = last.start() if last else len(script)
    return script[:at] + line + end + script[at:]


def _with_entry(text: str, place: tuple[str | int, ...], name: str, entry: object) -> str | None:
    """generators.yaml with an entry at the end of the folder at `place`. None unless that is in block style.

    Only the parser's nodes tell where a value is, and editing the text there keeps the file's comments.
    """
    import yaml

    try:
        node: Any = yaml.compose(text, yaml.BaseLoader)
    except yaml.YAMLError:  # it is not UTF-8
        return None
    for step in place:
        values = node.value if isinstance(step, int) else {key.value: value for key, value in node.value}
        if isinstance(step, str) and step not in values:  # it came by a merge
            return None
        node = values[step]
    if node.flow_style:
        return None
    last = node
    while isinstance(last.value, list) and last.value and not last.flow_style:
        last = last.value[-1][1] if isinstance(last, yaml.MappingNode) else last.value[-1]
    if last.start_mark.index < node.start_mark.index:  # an alias, whose marks are its anchor's
        return None
    lines = re.findall(r".*\n?", text if text.endswith("\n") else text + "\n")
    first = lines[node.start_mark.line]
    dash = "- " * isinstance(node, yaml.SequenceNode)
    indent = " " * (len(first) - len(first.lstrip(" ")))
    value = json.dumps(entry, ensure_ascii=False)
    line = f"{indent}{dash}{name}: {value}" + ("\r\n" if first.endswith("\r\n") else "\n")
    lines.insert(last.end_mark.line + (last.end_mark.column > 0), line)
    return "".join(lines)
