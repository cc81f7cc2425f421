"""Support files make builds faster, and must make nothing else different."""

import re
import uuid
from pathlib import Path

import pytest
from msgspec import structs

from judged.errors import JudgeError
from judged.folders import cache_folder
from judged.languages import Builder, CompileError, languages, self_test_source, toolchain
from judged.languages.layout import first_headers
from judged.sandbox import MIB, Limits
from tests.languages.tools import build, installed, output, source_of

BITS = "#include <bits/stdc++.h>\n"
PROFILE = """
[support]
wanted_by = "slow"
after = 2
build = "{script}"
variables = { precompiled = "-include {support}/ready.h" }
[variables]
script = "touch {out}/ready.h"
"""
LIMITS = Limits(cpu_ms=10_000, wall_ms=60_000, memory_bytes=256 * MIB)


def numbered(count, word="slow"):
    return [source_of({"a.c": f"int {word}{n}; int main() {{}}"}) for n in range(count)]


def steps(counting):
    """s: the support files were made. +: a build had them. -: it had not."""
    return "".join("+" if c.support else "-" if "a.c" in c.files else "s" for c in counting.builds)


@pytest.mark.parametrize(
    ("word", "count", "foretold", "expected"),
    [
        ("slow", 4, False, "--s++"),
        ("slow", 4, True, "s++++"),
        ("slow", 3, True, "---"),
        ("fast", 4, False, "----"),
    ],
)
def test_support_files_are_made_once_they_pay(add_profile, fresh, counting, word, count, foretold, expected):
    add_profile("c", PROFILE)
    if foretold:
        for language in fresh.expect([*numbered(count, word), source_of({"notes.txt": ""})]):
            fresh.prepare(language)
    for source in numbered(count, word):
        build(fresh, source)
    assert steps(counting) == expected


@pytest.mark.parametrize(("count", "expected"), [(3, "---"), (4, "s++++")])
def test_a_header_set_is_made_first_or_not_at_all_for_foretold_builds(
    add_profile, fresh, counting, count, expected
):
    add_profile("c", PROFILE.replace("after = 2", 'after = 1\nheader_sets = ["stdio.h"]'))
    sources = [source_of({"a.c": f"#include <stdio.h>\nint a{n}; int main() {{}}"}) for n in range(count)]
    assert fresh.expect(sources) == []
    for source in sources:
        build(fresh, source)
    assert steps(counting) == expected


def test_support_files_that_pay_at_once_are_made_for_one_foretold_build(add_profile, fresh):
    add_profile("c", PROFILE.replace("after = 2", "after = 0"))
    assert fresh.expect(numbered(1)) == [languages()["c"]]


def test_builds_go_on_where_support_files_cannot_be_made(add_profile, fresh, counting):
    add_profile("c", PROFILE.replace("touch {out}/ready.h", "sh -c 'echo too old; exit 1'"))
    for source in numbered(4):
        build(fresh, source)
    assert steps(counting) == "--s--"
    with pytest.raises(JudgeError, match="C works without its speed-ups: too old"):
        fresh.prepare(languages()["c"])
    assert steps(counting) == "--s--s"


def test_a_build_cannot_change_the_support_files(add_profile, fresh):
    add_profile("c", "compile = \"sh -c '! rm {support}/ready.h && cp /bin/true {out}/main'\"" + PROFILE)
    fresh.prepare(languages()["c"])
    assert output(fresh, build(fresh, numbered(1)[0])) == ""


@pytest.mark.parametrize(
    "text",
    [
        BITS * 2 + "int main() { std::vector<int> v{2, 1}; std::ranges::sort(v); std::cout << v[0]; }",
        "#define NDEBUG\n" + BITS + "int main() { assert(false); }",
        '#pragma GCC optimize("O0")\n' + BITS + "int main() { std::cout << std::string(2, 'x'); }",
        "#include <iostream>\n#include <vector>\n#include <iostream>\nint main() { std::cout << 1.5; }",
        "#include <vector>\n#include<iostream>\nint main() { std::cout << std::vector{1}[0]; }",
    ],
    ids=["included twice", "after a define", "after a pragma", "iostream", "another order"],
)
def test_the_precompiled_header_gives_the_same_binary(builder, text):
    cpp = installed("cpp")
    builder.prepare(cpp)
    builder._support.make(cpp, toolchain(cpp), "iostream vector")
    source = source_of({"a.cpp": text})
    programs = [builder.build(source, language) for language in (cpp, structs.replace(cpp, support=None))]
    first, second = (Path(program.command(LIMITS).program, "main").read_bytes() for program in programs)
    assert first == second


def test_the_precompiled_header_is_read_and_offers_nothing_unasked(builder, counting):
    builder.prepare(installed("cpp"))
    with pytest.raises(CompileError, match="map"):
        build(builder, {"a.cpp": "#include <iostream>\nstd::map<int, int> m; int main() {}"})
    build(Builder(counting, cache_folder()), {"a.cpp": f"{BITS}int main() {{}} // {uuid.uuid4()}"})
    [command] = counting.builds
    listed = builder.sandbox.run(structs.replace(command, argv=(*command.argv, "-H")))
    assert re.match(rb"! \S*stdc\+\+\.h\.gch", listed.stderr)


@pytest.mark.parametrize("id", ["java", "kotlin", "go"])
def test_programs_build_and_run_with_their_support_files(builder, id):
    language = installed(id)
    builder.prepare(language)
    program = builder.build(self_test_source(language), language, owner="prepared")
    assert output(builder, program, "hi\n") == "hi"
    if id != "go":  # the JVM would quietly do without an archive that does not fit
        command = program.command(LIMITS)
        assert any("SharedArchiveFile" in word for word in command.argv)
        strict = structs.replace(command, argv=(command.argv[0], "-Xshare:on", *command.argv[1:]))
        assert builder.sandbox.run(strict, stdin=b"hi\n").stdout == b"hi\n"


def test_go_builds_with_a_package_that_its_support_files_may_lack(builder):
    builder.prepare(installed("go"))
    text = 'package main\nimport ("fmt"; "encoding/hex")\nfunc main() { fmt.Print(hex.EncodedLen(2)) }'
    assert output(builder, build(builder, {"a.go": text})) == "4"


@pytest.mark.parametrize(
    ("package", "cause"), [('_ "internal/cpu"', "internal/cpu"), ('"fmtt"', "^a.go.*fmtt"), ('"C"', "cgo")]
)
def test_go_names_an_import_that_it_refuses(builder, package, cause):
    builder.prepare(installed("go"))
    with pytest.raises(CompileError, match=cause):
        build(builder, {"a.go": f"package main\nimport {package}\nfunc main() {{}}"})


def test_go_embeds_no_file_with_or_without_its_support_files(builder):
    go = installed("go")
    builder.prepare(go)
    text = 'package main\nimport _ "embed"\n//go:embed a.go\nvar own string\nfunc main() { print(own) }\n'
    for language in (go, structs.replace(go, support=None)):
        with pytest.raises(CompileError, match="go:embed"):
            builder.build(source_of({"a.go": text}), language)


def test_damaged_support_files_are_never_given_to_a_build(add_profile, fresh, tmp_path):
    add_profile("c", PROFILE.replace("touch {out}/ready.h", "sh -c 'echo int x\\\\; > $0/ready.h' {out}"))
    fresh.prepare(languages()["c"])
    [header] = (tmp_path / "cache").rglob("ready.h")
    header.write_text("int ?;\n")
    assert output(fresh, build(fresh, numbered(1)[0])) == ""
    fresh.prepare(languages()["c"])
    assert header.read_text() == "int x;\n"


def test_support_files_that_go_in_mid_build_cause_no_compile_error(add_profile, fresh, counting, tmp_path):
    add_profile("c", PROFILE)
    fresh.prepare(languages()["c"])
    [header], run = (tmp_path / "cache").rglob("ready.h"), counting.run
    counting.run = lambda command, **options: (header.unlink(missing_ok=True), run(command, **options))[1]
    assert output(fresh, build(fresh, numbered(1)[0])) == ""
    assert steps(counting) == "s+-"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("/* a\n*/ #include <vector> // b\r\n# include<stdio.h>\n#include <map>\n", "map stdio.h vector"),
        ("#include <vector>\n#define _GLIBCXX_DEBUG\n#include <map>\n", "vector"),
        ("#include <curses.h>\n#include <vector>\n", ""),
        ("// continued \\\n#include <vector>\n", ""),
        ("/* #include <map>\n*/\n#if 0\n#include <vector>\n#endif\n", ""),
    ],
)
def test_only_headers_that_nothing_can_have_changed_count_as_first(text, expected):
    assert sorted(first_headers(text.encode())) == expected.split()


def test_a_header_set_serves_only_sources_that_include_all_of_it(builder, counting):
    cpp = installed("cpp")
    builder._support.make(cpp, toolchain(cpp), "iostream vector")
    own = Builder(counting, cache_folder())
    uses = f"std::vector<int> v; // {uuid.uuid4()}\n"
    both = "#include <vector>\n#include <iostream>\n" + uses + "int main() {}"
    build(own, {"a.cpp": both})
    [command] = counting.builds
    assert Path(command.support, "first.h").read_text().split()[1::2] == ["<iostream>", "<vector>"]
    preprocess = (*command.argv[: command.argv.index("-o")], "-E", "-fpch-preprocess", "a.cpp")
    assert b"pch_preprocess" in builder.sandbox.run(structs.replace(command, argv=preprocess)).stdout
    for files in ({"a.cpp": "#include <iostream>\n" + uses}, {"a.cpp": both, "b.cpp": "static " + uses}):
        with pytest.raises(CompileError, match="vector"):
            build(own, files)
