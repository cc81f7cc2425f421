"""Turns sources into programs, each once."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path

from judged.errors import InputError, JudgeError
from judged.languages import commands, jvm
from judged.languages.cache import Cache, Entry, Made
from judged.languages.compiler import OUT, BuildLimits, Rejected, build_command, run_compiler
from judged.languages.detection import detect
from judged.languages.errors import CompileError
from judged.languages.layout import Layout, check_tree, lay_out
from judged.languages.profile import Language
from judged.languages.program import Program, Recipe
from judged.languages.scripts import build_scripted, has_scripts
from judged.languages.support import SupportFiles
from judged.languages.toolchains import Toolchain, toolchain
from judged.memo import key_of
from judged.sandbox import MIB, Limits, Sandbox
from judged.source import Source

_DEFAULT = BuildLimits()


class Builder:
    """Safe to share between threads, and its cache folder between processes."""

    def __init__(self, sandbox: Sandbox, cache: Path) -> None:
        self.sandbox = sandbox
        self._builds = Cache(cache / "builds", max_bytes=1024 * MIB)
        self._support = SupportFiles(sandbox, cache / "support")

    def build(
        self, source: Source, language: Language, limits: BuildLimits = _DEFAULT, owner: str = ""
    ) -> Program:
        """Raises CompileError for the source's faults, and JudgeError for the host's.

        Owners share no builds: a quick answer would tell one that another has sent the same source.
        """
        tools = toolchain(language)
        layout = lay_out(source, language)
        key = key_of(tools.fingerprint, layout)

        def built() -> Entry:
            make = partial(self._make, language, tools, layout, limits)
            entry = self._builds.get(key_of(key, tools.key, limits, owner), make)
            if "error" in entry.notes:
                raise CompileError(entry.notes["error"])
            return entry

        rule = language.out_of_memory
        recipe = Recipe(
            run=language.run,
            env=language.env,
            variables={**language.variables, **tools.variables},
            toolchain=tools.paths,
            data=layout.data,
            out_of_memory=rule.stderr
            if rule and not (rule.thrown_by and layout.mentions(rule.thrown_by))
            else None,
        )
        if language.support and "{program}" not in language.run.split()[0]:  # a runtime starts it
            return Program(key, tools.fingerprint, recipe, built, partial(self._support.find, tools))
        return Program(key, tools.fingerprint, recipe, built)

    def build_helper(self, source: Source, limits: BuildLimits = _DEFAULT) -> Program:
        """A problem's checker, interactor, validator or grader."""
        if has_scripts(source):
            return build_scripted(self.sandbox, self._builds, source, limits)
        return self.build(source, detect(source, jury=True), limits)

    def prepare(self, language: Language) -> None:
        """Makes the language's support files now, so that no build waits for them or goes without."""
        tools = toolchain(language)
        if language.support:
            self._support.make(language, tools)

    def expect(self, sources: Iterable[Source]) -> list[Language]:
        """Tells of builds to come, and returns the languages that it pays to `prepare` first.

        From now on no build in the sources' languages makes support files of its own accord.
        """
        worthwhile = {}
        for source in sources:
            with suppress(InputError, CompileError):  # its build will say so
                language = detect(source)
                if language.support and self._support.expect(
                    language, toolchain(language), lay_out(source, language)
                ):
                    worthwhile[language.id] = language
        return list(worthwhile.values())

    def _make(self, language: Language, tools: Toolchain, layout: Layout, limits: BuildLimits) -> Made:
        support = self._support.want(language, tools, layout)
        try:
            files = self._compile(language, tools, layout, limits, support)
        except Rejected as error:
            prove = partial(self._prove_toolchain, language, tools, support)
            if error.doubtful or not _points_at_a_line(error.message, layout):
                prove()
                raise
            self._builds.get(key_of("proof", tools.key, self.sandbox.level, bool(support)), prove)
            return {}, {"error": error.message}  # it would say the same again
        if not (files or language.interpreted):
            raise CompileError("The compiler made no program. Does the source have a main function?")
        entry = jvm.main_class(files, layout.entry) if language.entry == "class" else layout.entry
        kept = layout.files if language.interpreted else {name: layout.files[name] for name in layout.data}
        added = {name: text.encode() for name, text in language.files.items()}
        program = kept | files | added
        check_tree(program)
        return program, {"entry": entry or ""}

    def _compile(
        self, language: Language, tools: Toolchain, layout: Layout, limits: BuildLimits, support: Entry | None
    ) -> dict[str, bytes]:
        variables = {
            **language.variables,
            **tools.variables,
            **commands.variables_for(limits.memory_mib),
            **(support.notes if support else {}),
            "out": (OUT,),
            "sources": layout.sources,
            "entry": (layout.entry or "",),
        }
        command = build_command(
            commands.argv(language.compile, variables),
            layout.files,
            limits,
            env=commands.environment(language.build_env, variables),
            toolchain=tools.paths,
            support=support.folder if support else None,
        )
        return run_compiler(self.sandbox, command)

    def _prove_toolchain(self, language: Language, tools: Toolchain, support: Entry | None) -> Made:
        """A compiler's no is the source's fault only if it says yes to the profile's own program."""
        try:
            self._compile(language, tools, lay_out(self_test_source(language), language), _DEFAULT, support)
        except CompileError as error:
            raise _broken(language, "its compiler fails in the sandbox", error.message) from None
        return {}, {}


def self_test(language: Language, builder: Builder) -> None:
    """Builds and runs the profile's own program. Raises JudgeError with the cause."""
    try:
        program = builder.build(self_test_source(language), language)
    except CompileError as error:
        raise _broken(language, "its self-test does not compile", error.message) from None
    limits = Limits(cpu_ms=10_000, wall_ms=60_000, memory_bytes=256 * MIB)
    outcome = builder.sandbox.run(program.command(limits), stdin=b"echo 42\n")
    if outcome.exit_code != 0:
        ending = f"signal {outcome.signal}" if outcome.signal else f"exit code {outcome.exit_code}"
        printed = (outcome.stderr or outcome.stdout).decode(errors="replace")
        raise _broken(language, f"its self-test ended with {ending}", printed)
    if outcome.stdout.split() != [b"echo", b"42"]:
        raise _broken(
            language, "its self-test printed the wrong text", outcome.stdout.decode(errors="replace")
        )


def self_test_source(language: Language) -> Source:
    """A program that copies one line from its input to its output."""
    return Source({f"main{language.extensions[0]}": language.self_test.encode()}, language.id)


def _points_at_a_line(message: str, layout: Layout) -> bool:
    return any(re.search(re.escape(name) + r'(:|\(|", line )\d', message) for name in layout.sources)


def _broken(language: Language, what: str, printed: str) -> JudgeError:
    detail = " ".join(printed.split())[:300]
    return JudgeError(f"{language.name} does not work: {what}" + (f": {detail}" if detail else "."))
