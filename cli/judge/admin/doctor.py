"""`judge doctor`: tries the sandbox and every language."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Annotated, Literal

import typer
from msgspec import Struct

from judge.options import JsonFlag, SandboxOption
from judge.terminal import plain, print_json, styled
from judged.errors import JudgeError
from judged.folders import cache_folder
from judged.languages import (
    Builder,
    Language,
    MissingToolchain,
    language_named,
    languages,
    self_test,
    toolchain,
)
from judged.sandbox import Sandbox, SandboxName
from judged.sandbox.health import host_warnings, measure_noise

_NOISY_PERCENT = 10  # the margin within which a run is repeated
_COLOURS = {"ok": "green", "warning": "yellow", "missing": "dim", "failed": "red"}


def doctor(
    language: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Try only this language, which must then work.")
    ] = None,
    sandbox: SandboxOption = None,
    json: JsonFlag = False,
) -> None:
    """Try the sandbox and every language for real, and name the fix for whatever fails."""
    raise typer.Exit(0 if examine(language or [], sandbox or "native", json) else 1)


class Diagnosis(Struct, frozen=True):
    subject: str
    status: Literal["ok", "warning", "missing", "failed"]
    message: str


def examine(wanted: list[str], backend: SandboxName, json: bool) -> bool:
    """Try everything and print the results. Returns whether all that is installed or wanted works."""
    chosen = [language_named(name) for name in wanted] or list(languages().values())
    findings = []

    def report(finding: Diagnosis) -> None:
        findings.append(finding)
        if not json:
            status = styled(f"{finding.status:8}", _COLOURS[finding.status])
            print(f"{status} {finding.subject:11} {plain(finding.message)}", flush=True)

    with Sandbox(backend=backend) as sandbox:
        report(Diagnosis("sandbox", "ok", sandbox.level.removeprefix("Sandbox: ").partition(";")[0]))
        for part, reason in sandbox.missing.items():
            report(Diagnosis(part, "warning", f"The daemon needs this, but {reason}"))
        with ThreadPoolExecutor(sandbox.jobs) as threads:
            for finding in threads.map(partial(_try_language, Builder(sandbox, cache_folder())), chosen):
                report(finding)
        noise = measure_noise(sandbox)
    message = (
        f"A fixed loop's time varies by {noise.spread_percent:.0f}%, "
        f"and changes by {noise.slowdown_percent:+.0f}% with every core busy"
    )
    noisy = max(noise.spread_percent, noise.slowdown_percent) > _NOISY_PERCENT
    report(Diagnosis("timing", "warning" if noisy else "ok", message))
    for warning in host_warnings():
        report(Diagnosis("host", "warning", warning))
    ok = not any(found.status == "failed" or (wanted and found.status == "missing") for found in findings)
    if json:
        print_json({"ok": ok, "findings": findings, "noise": noise})
    return ok


def _try_language(builder: Builder, language: Language) -> Diagnosis:
    try:
        builder.prepare(language)
        self_test(language, builder)
        return Diagnosis(language.id, "ok", toolchain(language).version)
    except MissingToolchain as error:
        return Diagnosis(language.id, "missing", str(error))
    except JudgeError as error:
        return Diagnosis(language.id, "failed", str(error))
