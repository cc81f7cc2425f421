"""A package's own data/generator.sh. It runs in the sandbox, on a copy of what it may read."""

import os
import posixpath
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from judged.generate.plan import TestPlan, TestRule, content_of, is_present, lacks_scripted_tests
from judged.generate.runner import GenerationFailed, Runner, failure
from judged.languages.cache import Made
from judged.memo import key_of
from judged.packages.reader import MIB, Reader, leaves
from judged.sandbox import Content, Limits
from judged.source import Source

_LIMITS = Limits(
    cpu_ms=1_800_000,
    wall_ms=3_600_000,
    memory_bytes=6144 * MIB,  # files count as memory
    output_bytes=64 * MIB,
    scratch_bytes=4096 * MIB,
    tasks=512,
)
_UNREAD = ("problem_statement", "statement", "solution", "attachments")
_RESULT = re.compile(r"(sample|secret)/.*|test(data|_group)\.yaml")
_TEST = re.compile(r"data/(sample|secret)/.*")
_MOST_TEXT = MIB
_SOURCED = re.compile(r"""(?m)^(?:\.|source) +["']?(\.\./[\w./-]+)""")
_NOT_INSTALLED = re.compile(
    r"\b((python|pypy)[\d.]*|(g|clang)\+\+[\d-]*|javac?|kotlinc?|rustc|ghc|go|node|ruby)"
    r": (command )?not found"
)

# Only regular files come back from the sandbox, so this lists the results with their hashes and links, and
# keeps one file for each hash. Two parts of the address sanitizer need calls that runs may not make.
# The last line names the tools that the script is to be shown.
_RUN = b"""#!/bin/bash
out=$PWD/.out
cd "$1" || exit
export ASAN_OPTIONS=detect_leaks=0:disable_coredump=0 PYTHONHASHSEED=0 PYTHONDONTWRITEBYTECODE=1
"./$2" >&2 || exit
find . -xtype f \\( -path './sample/*' -o -path './secret/*' -o -name '*.yaml' \\) -print0 |
    xargs -0 -r sha256sum -z | while IFS= read -r -d '' line; do
    sum=${line:0:64} path=${line:68} link=
    [ -e "$out/$sum" ] || ln -L "./$path" "$out/$sum"
    [ -L "$path" ] && link=$(realpath --relative-to=. "./$path")
    printf '%s\\t%s\\t%s\\n' "$sum" "$path" "$link"
done >"$out/list"
# pypy3 """


def run_script(runner: Runner, reader: Reader, script: str, twice: bool) -> tuple[TestPlan, list[str]]:
    """The script's tests as rules. With `twice`, also the files that came out differently a second time."""
    _require_tools(reader, script)
    prefix, files = _inputs(reader, script)
    suffixes = {posixpath.splitext(name)[1] for name in files}
    tools = Source({"run": _RUN + b"javac java\n" * (".java" in suffixes)}, name=script)
    program = runner.build(tools).program
    args = (posixpath.join(prefix, "data"), posixpath.basename(script))
    contents = {
        name: content_of(str(file)) if isinstance(file, Path) else file for name, file in files.items()
    }

    def run(again: bool) -> Made:
        command = program.command(_LIMITS, args, {**files, ".out/": b""}, [".out/list" if again else ".out"])
        outcome = runner.run(replace(command, policy="build"))
        if fault := failure(outcome, _LIMITS):
            raise GenerationFailed(f"`{shlex.quote(script)}` {fault}", bool(_NOT_INSTALLED.search(fault)))
        return {name.removeprefix(".out/"): content for name, content in outcome.files.items()}, {}

    def listing(again: bool) -> dict[str, tuple[str, str]]:
        folder = runner.cached(key_of(program.key, args, contents, again), lambda: run(again))
        rows = (line.split("\t") for line in Path(folder, "list").read_text(errors="replace").splitlines())
        return {
            f"data/{row[1]}": (f"{folder}/{row[0]}", row[2] and f"data/{row[2]}")
            for row in rows
            if len(row) == 3 and re.fullmatch("[0-9a-f]{64}", row[0]) and _is_result(row[1])
        }

    def is_held(path: str) -> bool:
        return is_present(reader, path) and content_of(reader.locate(path)) == Path(made[path][0]).name

    # Where the package holds the very same tests, they stand for the second run.
    bare = lacks_scripted_tests(reader, script)
    made, *second = runner.each(listing, [False, True] if twice and bare else [False])
    if twice and not bare and not all(is_held(path) for path in made if path.endswith((".in", ".ans"))):
        second = [listing(True)]
    unsteady = [
        path
        for other in second
        for path in sorted(made)
        if Path(made[path][0]).name != Path(other.get(path, ("",))[0]).name
    ]
    plan = _as_plan(script, made)
    if not any(rule.input.startswith("data/secret/") for rule in plan.rules):
        raise GenerationFailed(f"`{shlex.quote(script)}` made no test in data/secret/")
    return plan, unsteady


def _require_tools(reader: Reader, script: str) -> None:
    """Fails by name for a script whose tools did not come with it. They are often a git submodule."""
    for named in _SOURCED.findall(reader.text(script)):
        folder = Path(os.path.normpath(Path(reader.folder, "data", named))).parent
        if not (folder.is_relative_to(reader.bound) and any(folder.glob("*"))):
            advice = "if that is a submodule, run `git submodule update --init`"
            raise GenerationFailed(
                f"it needs {named}, which is not in the repository; {advice}", untried=True
            )


def _is_result(path: str) -> bool:
    plain = path == posixpath.normpath(path) and path.isprintable() and "/." not in path
    return plain and bool(_RESULT.fullmatch(path))


def _as_plan(script: str, made: dict[str, tuple[str, str]]) -> TestPlan:
    others: dict[str, bytes | str] = {path: file for path, (file, _) in sorted(made.items())}
    rules = []
    for path in [path for path in others if path.endswith(".in") and ".files/" not in path]:
        answer = path.removesuffix("in") + "ans"
        given = {end: others.pop(name) for end, name in ((".in", path), (".ans", answer)) if name in others}
        rules.append(TestRule(input=path, answer=answer, given=given, same_as=made[path][1]))
    return TestPlan(origin=script, rules=tuple(rules), settings=others, script=True)


def _inputs(reader: Reader, script: str) -> tuple[str, dict[str, Content]]:
    """The package's place in its repository, and the files that the script gets, by their paths there.

    Those are the package and the folders outside it that the script names. Statements and the solutions that
    it does not name are left out, so that changing one of them generates nothing again.
    """
    prefix = "" if leaves(inner := os.path.relpath(reader.folder, reader.bound)) or inner == "." else inner
    repository = Reader(Path(reader.bound), reader.bound, None)
    loose = [f"data/{name}" for name in reader.names("data")[0]]
    said = "\n".join(reader.text(path) for path in loose if _is_small(reader, path))
    files: dict[str, Content] = {
        posixpath.join(prefix, "submissions/accepted/"): b""
    }  # paths lead through it
    files |= {
        posixpath.join(prefix, path): _content(reader, path)
        for path in _wanted(reader, said)
        if is_present(reader, path)
    }
    for named in re.findall(r"\.\./[\w./-]+", reader.text(script)) if prefix else ():
        path = posixpath.normpath(f"{prefix}/data/{named}")
        folder = path if repository.is_folder(path) else posixpath.dirname(path)
        if leaves(path) or f"{path}/".startswith(f"{prefix}/"):
            continue
        whole = folder not in ("", ".") and not f"{prefix}/".startswith(f"{folder}/")
        for name in [f"{folder}/{name}" for name in repository.walk(folder)] if whole else [path]:
            if _is_small(repository, name):
                files[name] = _content(repository, name)
    return prefix, files


def _wanted(reader: Reader, said: str) -> Iterator[str]:
    files, folders = reader.names("")
    yield from (name for name in files if name in said)
    solutions = {name.split("/")[1] for name in reader.walk("submissions") if "/" in name}
    named = {name for name in solutions if name in said} or solutions  # it may find them by a pattern
    for folder in folders:
        for name in reader.walk(folder) if folder not in _UNREAD or folder + "/" in said else ():
            parts = name.split("/")
            unnamed = folder == "submissions" and len(parts) > 1 and parts[1] not in named
            if unnamed and not name.endswith((".h", ".hpp")):
                continue
            if "validator" not in folder or folder in said:
                yield f"{folder}/{name}"


def _is_small(reader: Reader, path: str) -> bool:
    return is_present(reader, path) and not reader.is_folder(path) and reader.file(path).size <= _MOST_TEXT


def _content(reader: Reader, path: str) -> Content:
    """A shell takes a CR for part of a word, so scripts are given Unix line ends."""
    if not _TEST.fullmatch(path) and _is_small(reader, path):
        text = reader.read(path).removeprefix(b"\xef\xbb\xbf")
        if text.startswith(b"#!") or path.endswith(".sh"):
            return text.replace(b"\r\n", b"\n")
    return Path(reader.locate(path))
