"""Keeps an input that stress testing found: in the cache, or in the package as a test."""

import hashlib
import json
import posixpath
import re
from pathlib import Path
from typing import Any

from judged.errors import InputError
from judged.generate.plan import TestPlan
from judged.generate.stress import Counterexample
from judged.packages.model import Package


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
    if package.problem.format == "polygon":
        raise InputError("--add cannot change a Polygon package; add the command to its script in Polygon")
    if plan and plan.script:
        raise InputError(f"--add cannot change {plan.origin}; add the command that is found to it yourself")


def add_test(found: Counterexample, package: Package, plan: TestPlan | None) -> Path:
    """Adds it as a rule if one for secret tests made it, or else as files. Returns the file that changed."""
    if plan and found.rule.place and found.rule.input.startswith("data/secret/"):
        rules = Path(package.folder, plan.origin)
        if edited := _with_rule(rules.read_bytes().decode(errors="surrogateescape"), found):
            rules.write_bytes(edited.encode(errors="surrogateescape"))
            return Path(package.path, plan.origin)
    if found.answer is None:
        raise InputError(f"the test was not added: {found.source} gave no answer to it")
    paths = _free_paths(found, package)
    try:
        for path, content in zip(paths, (found.input, found.answer), strict=True):
            Path(package.folder, path).parent.mkdir(parents=True, exist_ok=True)
            with Path(package.folder, path).open("xb") as file:
                file.write(content)
    except OSError as error:
        raise InputError(f"cannot write {error.filename}: {error.strerror}") from None
    return Path(package.path, paths[0])


def _name(found: Counterexample) -> str:
    return f"stress-{hashlib.sha256(found.input).hexdigest()[:8]}"


def _free_paths(found: Counterexample, package: Package) -> tuple[str, str]:
    """Where its input and answer go: beside its rule's test or the last test, and named as those are."""
    last = package.origins[list(package.problem.root.tests())[-1].name]
    if package.problem.format != "plain":
        folder = posixpath.dirname(found.rule.input or last.input).replace("data/sample", "data/secret")
        return f"{folder}/{_name(found)}.in", f"{folder}/{_name(found)}.ans"
    numbers = [int(number) for at in package.origins.values() for number in re.findall(r"\d+", at.input)]
    given, answer = (
        re.sub(r"\d+(?=\D*$)", lambda old: str(max(numbers) + 1).zfill(len(old[0])), path)
        for path in (last.input, last.answer)
    )
    return (given, answer) if given != last.input else (f"{_name(found)}.in", f"{_name(found)}.ans")


def _with_rule(text: str, found: Counterexample) -> str | None:
    """generators.yaml with the command at the end of its rule's folder. None unless that is in block style.

    Only the parser's nodes tell where a value is, and editing the text there keeps the file's comments.
    """
    import yaml

    try:
        node: Any = yaml.compose(text, yaml.BaseLoader)
    except yaml.YAMLError:  # it is not UTF-8
        return None
    for step in found.rule.place:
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
    command = json.dumps(found.rule.command(found.seed), ensure_ascii=False)
    line = f"{indent}{dash}{_name(found)}: {command}" + ("\r\n" if first.endswith("\r\n") else "\n")
    lines.insert(last.end_mark.line + (last.end_mark.column > 0), line)
    return "".join(lines)
