"""The nats-server that the daemon runs for its fleet, and the permissions that any NATS server must give."""

import asyncio
import ctypes
import json
import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path

from judged.errors import InputError, JudgeError
from judged.fleet import wire
from judged.log import log, log_sparingly

CERTIFICATE_NAME = "judge-fleet"
_START_SECONDS = 60
_PR_SET_PDEATHSIG = 1


def user_of(machine: str) -> str:
    return f"judge-worker-{machine}"


def users(daemon_password: str, machines: Mapping[str, str]) -> str:
    """The `users` of an account in a server's configuration. `machines` gives each one's password.

    No user may use JetStream. The server sends its answer to any subject that a request names, whatever the
    permissions, so a machine could write to another's subjects and over stored files.
    """

    def user(name: str, password: str, publish: list[str], subscribe: list[str]) -> str:
        permissions = {"publish": {"allow": publish}, "subscribe": {"allow": subscribe}}
        return "  " + json.dumps({"user": name, "password": password, "permissions": permissions})

    lines = [user(wire.DAEMON_USER, daemon_password, _down("*"), [wire.from_machine("*")])]
    lines += [
        user(user_of(name), word, [wire.from_machine(name)], _down(name)) for name, word in machines.items()
    ]
    return "users = [\n" + ",\n".join(lines) + "\n]\n"


def _down(name: str) -> list[str]:
    return [wire.to_machine(name), wire.files_to_machine(name)]


def new_certificate() -> tuple[str, str]:
    """A certificate that signs itself, and its key, as PEM. Each invitation names this very certificate."""
    command = (
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes"
        f" -days 36500 -subj /CN={CERTIFICATE_NAME} -addext subjectAltName=DNS:{CERTIFICATE_NAME}"
        " -keyout key -out certificate"
    )
    with tempfile.TemporaryDirectory() as folder:
        made = subprocess.run(
            [_program("openssl"), *command.split()], cwd=folder, capture_output=True, text=True
        )
        if made.returncode:
            raise JudgeError(f"openssl could not make the fleet's certificate: {made.stderr.strip()}")
        return Path(folder, "certificate").read_text(), Path(folder, "key").read_text()


class NatsServer:
    """It is started again if it dies, and ends with the daemon, however that ends."""

    def __init__(self, folder: Path, host: str, port: int, certificate: str, key: str) -> None:
        self._program = _program("nats-server")
        self._folder, self._host, self._port = folder, host, port
        self._process: asyncio.subprocess.Process | None = None
        self._write("certificate.pem", certificate)
        self._write("key.pem", key)

    def configure(self, users: str) -> None:
        """Sets the users. A running server hangs up on those who are no longer among them."""
        self._write(
            "nats.conf",
            f"host: {json.dumps(self._host)}\nport: {self._port}\n"
            "max_subscriptions: 8\n"  # a machine needs two, and each one more costs a copy of every file
            'tls { cert_file: "certificate.pem", key_file: "key.pem", timeout: 10 }\n'
            f"authorization {{\ntimeout: 10\n{users}}}\n",
        )
        if self._process:
            with suppress(ProcessLookupError):
                self._process.send_signal(signal.SIGHUP)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Raises InputError if the server cannot start, as when its port is taken."""
        keeper = asyncio.create_task(self._keep(await self._start()))
        try:
            yield
        finally:
            keeper.cancel()
            await asyncio.wait([keeper])

    async def _start(self) -> asyncio.subprocess.Process:
        process = await asyncio.create_subprocess_exec(
            self._program,
            "--config=nats.conf",
            cwd=self._folder,
            stdin=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            process_group=0,  # Ctrl-C is the daemon's to act on: it drains first
            preexec_fn=partial(ctypes.CDLL(None).prctl, _PR_SET_PDEATHSIG, int(signal.SIGKILL)),
        )
        assert process.stderr
        last = "it said nothing"
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(_START_SECONDS):
                    async for line in process.stderr:
                        if b"Listening for client connections" in line:
                            log("nats_ready", pid=process.pid, port=self._port)
                            self._process = process
                            return process
                        last = line.decode(errors="replace").rpartition("] ")[2].strip()
            raise InputError(f"nats-server cannot serve the fleet on {self._host}:{self._port}: {last}")
        except BaseException:
            await _stop(process)
            raise

    async def _keep(self, process: asyncio.subprocess.Process) -> None:
        try:
            while True:
                assert process.stderr
                while chunk := await process.stderr.read(1 << 16):
                    for line in chunk.decode(errors="replace").splitlines():
                        if "[ERR]" in line or "[FTL]" in line:
                            log_sparingly("nats_error", None, reason=line.split("] ", 2)[-1])
                self._process = None
                log("nats_lost", pid=process.pid, status=await process.wait())
                while self._process is None:
                    try:
                        process = await self._start()
                    except (InputError, OSError) as error:
                        log("nats_failed", reason=error)
                        await asyncio.sleep(1)
        finally:
            await _stop(process)

    def _write(self, name: str, text: str) -> None:
        draft = self._folder / f"{name}.new"
        with open(draft, "w", opener=partial(os.open, mode=0o600)) as file:
            file.write(text)
        draft.replace(self._folder / name)


async def _stop(process: asyncio.subprocess.Process) -> None:
    with suppress(ProcessLookupError):
        process.kill()  # it keeps nothing that could be lost
    await process.communicate()


def _program(name: str) -> str:
    if found := shutil.which(name) or shutil.which(name, path="/usr/sbin:/usr/local/sbin"):
        return found
    raise InputError(f"--fleet needs {name} on PATH; Debian and Ubuntu have a package of that name")
