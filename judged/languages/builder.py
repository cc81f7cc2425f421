"""Turns sources into programs, each once."""

import re
import shutil
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path

from msgspec import structs

from judged.errors import InputError, JudgeError
from judged.images.roots import landmarks
from judged.languages import commands, jvm
from judged.languages.cache import CachedFolder, FolderCache, Made
from judged.languages.compiler import (
    OUT,
    BuildLimits,
    CompileError,
    CompilerRefusal,
    build_command,
    run_compiler,
)
from judged.languages.detection import detect
from judged.languages.inventory import Inventory
from judged.languages.layout import Layout, check_tree, lay_out
from judged.languages.profile import Language, Profiles, languages, sanitized
from judged.languages.program import Program, Recipe
from judged.languages.scripts import build_scripted, has_scripts
from judged.languages.support import SupportFiles
from judged.languages.toolchains import Toolchain, toolchain
from judged.languages.warm import compile_warm
from judged.memo import key_of
from judged.sandbox import MIB, Limits, Sandbox
from judged.source import Source

_DEFAULT = BuildLimits()


class Builder:
    """Builds programs and caches them. Threads may share it, and processes its cache folder.

    `profiles` take the place of this machine's with the same ids, as those of a contest's image do.
    """

    def __init__(self, sandbox: Sandbox, cache: Path, profiles: Profiles | None = None) -> None:
        self.sandbox = sandbox
        self._given = profiles or {}
        self._builds = FolderCache(cache / "builds", max_bytes=_room_for_builds(cache))
        self._support = SupportFiles(sandbox, cache / "support")

    def detect(self, source: Source, jury: bool = False) -> Language:
        """The source's language, as this builder has it."""
        if source.language and source.language in self._given:  # this machine may have no such profile
            return self._given[source.language]
        return self._placed(detect(source, jury, self.toolchain))

    def toolchain(self, language: Language) -> Toolchain:
        """The tools that this builder uses for the language. Raises MissingToolchain."""
        return toolchain(self._placed(language), self.sandbox)

    def image_of(self, id: str) -> str:
        """The digest of the image that the language with this id is built and run in; empty for the host."""
        language = self._given.get(id) or languages().get(id)
        with suppress(InputError, JudgeError):
            return self.toolchain(language).image if language and language.image else ""
        return ""

    def build(
        self,
        source: Source,
        language: Language,
        limits: BuildLimits = _DEFAULT,
        owner: str = "",
        sanitize: bool = False,
    ) -> Program:
        """The source as a program. Raises CompileError for its faults, and JudgeError for the host's.

        Owners share no builds: a quick answer would tell one that another has sent the same source.
        """
        language = sanitized(self._placed(language)) if sanitize else self._placed(language)
        tools = toolchain(language, self.sandbox)
        layout = lay_out(source, language)
        key = key_of(tools.fingerprint, layout)

        def built() -> CachedFolder:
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
            tools=tools,
            data={name: layout.files[name] for name in layout.data},
            out_of_memory=rule.stderr
            if rule and not (rule.thrown_by and layout.mentions(rule.thrown_by))
            else None,
        )
        built()  # which may make the support files
        has_runtime = language.support and "{program}" not in language.run.split()[0]
        support = self._support.find(tools) if has_runtime else None
        return Program(key, recipe, built, support, partial(self._support.get, language, tools))

    def build_helper(self, source: Source, limits: BuildLimits = _DEFAULT) -> Program:
        """A problem's checker, interactor, validator or grader."""
        if has_scripts(source):
            return build_scripted(self.sandbox, self._builds, {**languages(), **self._given}, source, limits)
        return self.build(source, self.detect(source, jury=True), limits)

    def prepare(self, language: Language, header_sets: bool = False) -> None:
        """Makes the language's support files now, so that no build waits for them or goes without."""
        language = self._placed(language)
        tools = toolchain(language, self.sandbox)
        Inventory(language, tools)
        if language.support:
            self._support.make(language, tools)
            for headers in reversed(language.support.header_sets if header_sets else ()):
                self._support.make(language, tools, headers)

    def expect(self, sources: Iterable[Source]) -> list[Language]:
        """Tells of builds to come, and returns the languages that it pays to `prepare` first.

        Their builds then make only those support files that pay within them.
        """
        worthwhile = {}
        for source in sources:
            with suppress(InputError, CompileError):  # its build will say so
                language = self.detect(source)
                pays = language.support and self._support.expect(language, lay_out(source, language))
                # Finding a toolchain for the first time is slow, and is best left to the builds' threads.
                if pays and not self._support.tried(toolchain(language, self.sandbox)):
                    worthwhile[language.id] = language
        return list(worthwhile.values())

    def _placed(self, language: Language) -> Language:
        """The given profile for this machine's. A variant, such as one with other flags, only moves there."""
        given = self._given.get(language.id)
        if given is None or language is languages().get(language.id):
            return given or language
        return structs.replace(language, image=given.image, archive=given.archive)

    def _make(self, language: Language, tools: Toolchain, layout: Layout, limits: BuildLimits) -> Made:
        inventory = Inventory(language, tools)
        support = self._support.want(language, tools, layout)
        marks = landmarks(tools.root())

        def disturbed() -> bool:
            """Whether files that the compiler reads were damaged or deleted under it."""
            return bool(support and support.changed()) or marks != landmarks(tools.root())

        try:
            try:
                files = self._compile(language, tools, layout, limits, support)
            except (CompileError, JudgeError):
                if not disturbed():
                    raise
            if disturbed():
                support = None
                files = self._compile(language, tools, layout, limits, None)
        except CompilerRefusal as error:
            inventory.check(error.message)
            prove = partial(self._prove_toolchain, language, tools, support)
            message = _explained(error.message, language)
            names_unlisted_file = "reads" not in tools.variables and re.search(r"(?<![\w.])/\w+/", message)
            if error.doubtful or names_unlisted_file or not _points_at_a_line(error.message, layout):
                prove()
                raise CompileError(message) from None
            self._builds.get(key_of("proof", tools.key, self.sandbox.level, bool(support)), prove)
            return {}, {"error": message}  # it would say the same again
        return _assemble(language, layout, files)

    def _compile(
        self,
        language: Language,
        tools: Toolchain,
        layout: Layout,
        limits: BuildLimits,
        support: CachedFolder | None,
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
            tools=tools,
            support=support.path if support else None,
        )
        if layout.runs_code:
            return run_compiler(self.sandbox, structs.replace(command, trusted=False))
        command = structs.replace(command, reads_proc=False)  # a source could include a clock from there
        return compile_warm(self.sandbox, language, variables, command) or run_compiler(self.sandbox, command)

    def _prove_toolchain(self, language: Language, tools: Toolchain, support: CachedFolder | None) -> Made:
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
    outcome = builder.sandbox.run(structs.replace(program.command(limits), secret=True), stdin=b"echo 42\n")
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


def _room_for_builds(cache: Path) -> int:
    """A tenth of the free disk, within 1 to 32 GiB, so that a rejudge still finds a contest's builds."""
    free = 0
    with suppress(OSError):
        free = shutil.disk_usage(cache).free
    return min(max(free // 10, 1024 * MIB), 32 * 1024 * MIB)


def _assemble(language: Language, layout: Layout, made: dict[str, bytes]) -> Made:
    """The program's folder: what the compiler made, what it needs of the source, and the profile's files."""
    kept = layout.files if language.interpreted else {name: layout.files[name] for name in layout.data}
    added = {name: text.encode() for name, text in language.files.items()}
    started = set(re.findall(r"\{program\}/([\w.-]+)(?!\S)", language.run))
    if not (language.interpreted or made) or not started <= {*made, *added, *layout.sources}:
        raise CompileError("The compiler made no program. Does the source have a main function?")
    program = kept | made | added
    check_tree(program)
    entry = (jvm.main_class(made, layout.entry) if language.entry == "class" else layout.entry) or ""
    had_choice = language.entry != "linker" and len(layout.sources) > 1
    return program, {"entry": entry, "chosen": entry if had_choice else ""}


def _explained(message: str, language: Language) -> str:
    """The compiler's message, or the profile's plain words for one that would leave its reader at a loss."""
    return next((text for pattern, text in language.explain.items() if re.search(pattern, message)), message)


def _points_at_a_line(message: str, layout: Layout) -> bool:
    return any(re.search(re.escape(name) + r'(:|\(|", line )\d', message) for name in layout.sources)


def _broken(language: Language, what: str, printed: str) -> JudgeError:
    detail = " ".join(printed.split())[:300]
    return JudgeError(f"{language.name} does not work: {what}" + (f": {detail}" if detail else "."))
