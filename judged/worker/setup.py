"""What every process of one machine's workers is started with."""

import os
import sys
from pathlib import Path

import msgspec
from msgspec import Struct

from judged.sandbox import Sandbox, SandboxName


class WorkerSetup(Struct, frozen=True, kw_only=True):
    size: int  # how many workers the machine has
    files: bytes  # the folder of test files. Paths are bytes, since a name need not be UTF-8
    hidden: tuple[bytes, ...]  # the folders that no run may see
    backend: SandboxName = "native"
    measured: bool = False  # whether the machine measures its speed, as it must in a fleet

    @classmethod
    def of_this_process(cls) -> "WorkerSetup":
        return msgspec.json.decode(sys.argv[1], type=cls)

    def as_argument(self) -> str:
        return msgspec.json.encode(self).decode()

    @property
    def store(self) -> Path:
        return Path(os.fsdecode(self.files))

    def sandbox(self, jobs: int) -> Sandbox:
        return Sandbox(jobs=jobs, hidden=map(os.fsdecode, self.hidden), full=True, backend=self.backend)
