"""A worker process: it takes one self-contained job at a time, and sends events back.

Arguments: the seconds between heartbeats, the folder of test files, then the folders to hide from runs.
"""

import gc
import os
import sys
import threading
import time
from contextlib import suppress
from functools import lru_cache

import msgspec

from judged.errors import InputError, JudgeError
from judged.folders import cache_folder
from judged.judging.engine import Engine
from judged.judging.results import Judgement
from judged.languages import Language, MissingToolchain, detect, reload_languages, toolchain
from judged.packages import map_files
from judged.packages.model import File, Problem
from judged.sandbox import Sandbox
from judged.worker.link import Link
from judged.worker.messages import Failed, Heartbeat, Held, Job, Judged, Ready


def main(link: Link) -> None:
    interval, snapshots, *hidden = sys.argv[1:]
    busy = threading.Event()
    threading.Thread(target=_beat, args=(link, busy, float(interval)), daemon=True).start()
    try:
        with Sandbox(jobs=1, hidden=hidden, full=True) as sandbox:
            engine = Engine(sandbox, cache_folder())
            gc.freeze()
            link.send(Ready(sandbox.level))
            while isinstance(job := link.receive(), Job):
                busy.set()
                reply = _judge(engine, link, job, snapshots)
                busy.clear()
                link.send(reply)
    except (JudgeError, OSError) as error:
        link.send(Failed(str(error)))


def _beat(link: Link, busy: threading.Event, interval: float) -> None:
    while busy.wait():
        time.sleep(interval)
        link.send(Heartbeat())


def _judge(engine: Engine, link: Link, job: Job, snapshots: str) -> Judged | Held:
    try:
        if job.toolchain and _fingerprint(detect(job.source)) != job.toolchain:
            with suppress(InputError):  # the pin may be of a profile that is newer than this worker
                reload_languages()
            if _fingerprint(language := detect(job.source)) != job.toolchain:
                return Held(f"the {language.id} toolchain has changed since the contest started")
        return Judged(engine.judge(_problem(job.problem, snapshots), job.source, job.options, link.send))
    except InputError as error:  # the request was checked on arrival, so the problem or the host has changed
        return Judged(Judgement(verdict="IE", message=str(error)))


def _fingerprint(language: Language) -> str | None:
    try:
        return toolchain(language).fingerprint
    except MissingToolchain:  # as in the middle of an upgrade
        return None


@lru_cache(maxsize=32)
def _problem(encoded: bytes, snapshots: str) -> Problem:
    problem = msgspec.msgpack.decode(encoded, type=Problem)
    return map_files(problem, lambda file: File(path=os.path.join(snapshots, file.path), size=file.size))


if __name__ == "__main__":
    Link().run(main)
