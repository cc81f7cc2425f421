import pytest

from judged.errors import InputError, JudgeError
from judged.languages import detect, languages, self_test, toolchain
from tests.languages.tools import build, output, source_of

SHELL = """
name = "Shell"
extensions = [".sh"]
tools = { sh = "sh" }
interpreted = true
entry = "file"
compile = "{sh} -n {entry}"
run = "{sh} {program}/{entry}"
self_test = "head -n 1"
"""


def test_the_twelve_languages_are_shipped():
    assert " ".join(languages()) == "c cpp csharp go haskell java javascript kotlin pypy3 python3 ruby rust"


def test_a_dropped_file_adds_a_language(add_profile, fresh):
    add_profile("shell", "\ufeff" + SHELL.replace("\n", "\r\n"))
    self_test(languages()["shell"], fresh)
    assert output(fresh, build(fresh, {"a.sh": "echo hi"})) == "hi"


def test_a_dropped_file_changes_only_what_it_names(add_profile, fresh):
    add_profile("c", 'time_multiplier = 1.5\n[variables]\nflags = "-DANSWER=7"')
    assert languages()["c"].time_multiplier == 1.5
    assert (
        output(fresh, build(fresh, {"a.c": '#include <stdio.h>\nint main() { printf("%d", ANSWER); }'}))
        == "7"
    )


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("c", "probe = 'echo linker=; echo unmapped=; echo static='"),
        ("java", """probe = 'j=$(realpath "$javac"); echo "java=${j%c}"'"""),
        ("java", '[variables]\njvm = "-XX:+UseSerialGC"'),
    ],
    indirect=["language"],
)
def test_a_probe_or_options_of_ones_own_need_not_know_of_the_speed_ups(language, add_profile, fresh, text):
    add_profile(language.id, text)
    self_test(languages()[language.id], fresh)


@pytest.mark.parametrize(
    ("text", "changes"), [('[variables]\nflags = "-O0"', True), ("time_multiplier = 9", False)]
)
def test_the_fingerprint_follows_the_flags(request, text, changes):
    before = toolchain(languages()["c"]).fingerprint
    request.getfixturevalue("add_profile")("c", text)
    assert (toolchain(languages()["c"]).fingerprint != before) == changes


def test_a_variant_does_not_take_over_its_parents_files(add_profile):
    add_profile(
        "cpp23", 'extends = "CPP"\nentry = "Linker"\nname = "C++23"\n[variables]\nflags = "-std=gnu++23"'
    )
    assert detect(source_of({"a.cpp": ""})).id == "cpp"
    assert detect(source_of({"a.cpp": ""}, language="cpp23")).extensions == languages()["cpp"].extensions


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("time_multiplier = ", "Invalid value"),
        ("time_multiplyer = 2", "unknown field `time_multiplyer`"),
        ("time_multiplier = 0", "time_multiplier"),
        ('extends = "c"', "no other profile"),
        ('extends = "cpp"', "no other profile"),
        ('extensions = ["c"]', "starts with a dot"),
        ('compile = "gcc \'"', "No closing quotation"),
        ('run = ""', "cannot be empty"),
        (f"name = {10**30}", "name"),
        ('main_pattern = "("', "missing \\)"),
    ],
)
def test_a_bad_profile_is_one_line_that_names_its_file(add_profile, text, cause):
    add_profile("c", text)
    with pytest.raises(InputError, match=f"config/judge/languages/c.toml: .*{cause}"):
        languages()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (("head -n 1", "echo nonsense"), "printed the wrong text: nonsense"),
        (("head -n 1", "echo no runtime >&2; exit 9"), "exit code 9: no runtime"),
        (("{sh} -n", "{shell} -n"), "uses {shell}, which nothing defines"),
    ],
)
def test_a_failed_self_test_gives_the_cause(add_profile, fresh, change, cause):
    add_profile("shell", SHELL.replace(*change))
    with pytest.raises(JudgeError, match=cause):
        self_test(languages()["shell"], fresh)
