"""A process for a machine's chores: it surveys and tries languages, prepares for jobs, and infers limits."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from judged.errors import InputError, JudgeError
from judged.folders import cache_folder
from judged.judging.engine import Engine
from judged.judging.timelimit import infer_time_limit
from judged.languages import language_named, languages, reload_languages, self_test, toolchain
from judged.packages.model import Problem
from judged.worker import files
from judged.worker.link import Link
from judged.worker.messages import (
    Chore,
    ChoreDone,
    InferLimit,
    Installed,
    PrepareLanguage,
    PrepareProblem,
    Survey,
    TryLanguage,
)
from judged.worker.setup import WorkerSetup


def main(link: Link[Chore]) -> None:
    setup = WorkerSetup.of_this_process()
    while chore := link.receive():
        try:
            link.send(_do(chore, setup))
        except (InputError, JudgeError, OSError) as error:
            link.send(ChoreDone(chore.number, str(error).encode(errors="replace").decode()))


def _do(chore: Chore, setup: WorkerSetup) -> ChoreDone:
    if isinstance(chore.task, Survey):
        return ChoreDone(chore.number, installed=_survey(chore.task.strict))
    with setup.sandbox(jobs=1) as sandbox:
        engine = Engine(sandbox, cache_folder())
        match chore.task:
            case PrepareLanguage(language):
                engine.builder.prepare(language_named(language), header_sets=True)
            case TryLanguage(language, images):
                builder = engine.using(images.located(setup.store)).builder
                self_test(profile := images.profiles.get(language) or language_named(language), builder)
                if profile.image:  # the host's were prepared at the start
                    with suppress(JudgeError):
                        builder.prepare(profile, header_sets=True)
            case PrepareProblem(encoded, images):
                problem = files.located(setup.store, msgspec.msgpack.decode(encoded, type=Problem))
                engine.using(images.located(setup.store)).checker(problem)
            case InferLimit(package, images):
                engine = engine.using(images.located(setup.store))
                located = replace(package, problem=files.located(setup.store, package.problem))
                return ChoreDone(chore.number, time_limit_ms=infer_time_limit(engine, located))
    return ChoreDone(chore.number)


def _survey(strict: bool) -> Installed:
    """Finds every toolchain, by the profiles as they are on the disk now."""
    try:
        reload_languages()
    except InputError:  # a slip in one of them must not keep a contest from starting
        if strict:
            raise
    installed = Installed({}, {}, {})
    with ThreadPoolExecutor(4) as threads:  # a first survey mostly waits for the tools to start
        for id, found in [(one.id, threads.submit(toolchain, one)) for one in languages().values()]:
            try:
                installed.toolchains[id] = found.result().fingerprint
                installed.versions[found.result().fingerprint] = found.result().version[:200]
            except (InputError, JudgeError) as error:
                installed.missing[id] = str(error)[:1000]
    return installed


if __name__ == "__main__":
    Link(msgspec.msgpack.Decoder(Chore).decode).run(main)
