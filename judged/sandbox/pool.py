"""The sandbox as callers see it: a pool of launchers at the best level that the host allows."""

import os
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, Self

from judged.errors import JudgeError
from judged.folders import cache_folder, config_folders, work_folder
from judged.sandbox import delegation, host, identity, machine, seccomp
from judged.sandbox.command import MIB, Command, Content, Conversation, Limits, Outcome, SandboxName
from judged.sandbox.launcher import landlock
from judged.sandbox.secrecy import Loan, SecretFiles
from judged.sandbox.slot import Cancel, Cancelled, LauncherDied, Slot, flatten
from judged.sandbox.view import Mounts, mounts_of

RUNS_PER_LAUNCHER = 5000
_QUIET_SECONDS = 0.2
_MOST_REPAIRS = 4
_EARLY_LAUNCHERS = 4  # started before they are needed, since one takes as long as twenty tests
_ALWAYS_HIDDEN = ("/usr/src", "/usr/local/etc")  # where containers and admins keep their own things
_TRIAL = Command(argv=("/bin/true",), limits=Limits(cpu_ms=20_000, wall_ms=60_000, memory_bytes=16 * MIB))

# Is given a command, the call that runs it, and what cancels it. It makes the call when it sees fit.
Gatekeeper = Callable[[Command, Callable[[Cancel], Any], Cancel], Any]


class Sandbox:
    """Runs commands, up to `jobs` at once. Thread-safe.

    `hidden` folders stay out of every run's view. `full` is for the daemon: it refuses any weaker level, and
    gives secret commands files of their own. The `backend` is never swapped for another.

    A `gate`, if one is set, decides when each command runs that could signal to another or listen for one.
    """

    def __init__(
        self,
        jobs: int | None = None,
        hidden: Iterable[Path | str] = (),
        full: bool = False,
        backend: SandboxName = "native",
    ) -> None:
        self.backend = backend
        self.jobs = jobs or machine.default_jobs()
        self.gate: Gatekeeper | None = None
        self._full = full
        folders = (*hidden, *_ALWAYS_HIDDEN, cache_folder(), *config_folders())
        self._hidden = tuple(os.path.realpath(folder) for folder in folders)
        self._settings: dict[str, Any] = {"runsc": host.runsc() if backend == "gvisor" else ""}
        self._settings["blurs"] = full and backend == "native"  # gVisor numbers its own files
        self._missing: dict[str, str] = {}
        self._resources = ExitStack()
        self._secret_files = SecretFiles(cache_folder() / "secret", self._resources) if full else None
        self._turns = threading.Semaphore(self.jobs)
        self._lock = threading.RLock()
        self._idle: list[Slot] = []
        self._busy: set[Slot] = set()
        self._aside: set[Slot] = set()
        self._aside_ended = threading.Condition(self._lock)
        self._last_used = 0.0
        self._tried = self._closed = False
        self._repairs = 0

    def __enter__(self) -> Self:
        try:
            try:
                self._settings["cgroups"] = delegation.parent_groups(self._resources)
            except delegation.NoCgroup as error:
                self._settings["cgroups"] = {}
                self._lacks("cgroup", str(error))
            if not identity.spare_uids():
                self._lacks("uids", host.NO_UIDS)
            self._choose_cell(namespaces=True)  # launchers start while the caller gets on with its work
            if self._full or self.backend == "gvisor":
                self._try_out()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._closed = True
            for slot in (*self._idle, *self._busy, *self._aside):
                slot.hang_up()
            self._aside_ended.wait_for(lambda: not self._aside)
        for _turn in range(self.jobs):  # every caller has given its launcher back
            self._turns.acquire()
        self._turns.release(self.jobs)
        for slot in self._idle:
            slot.close()
        self._resources.close()

    @property
    def missing(self) -> dict[str, str]:
        """The cause and the fix for each part of the full sandbox that is lacking."""
        self._try_out()
        return self._missing

    @property
    def level(self) -> str:
        """One line for a report."""
        missing, cgroups = self.missing, self._settings["cgroups"]
        cell = (
            "gVisor" if self.backend == "gvisor" else "Landlock" if "namespaces" in missing else "namespaces"
        )
        meter = "sampled limits" if not cgroups else "cgroup v2" if "" in cgroups else "cgroup v1"
        if "namespaces" in missing or not cgroups:
            return f"Sandbox: reduced ({cell}, seccomp, {meter}); `judge doctor` says why"
        return f"Sandbox: full ({cell}, seccomp, {meter}{', under your own uid' if missing else ''})"

    def run(self, command: Command, stdin: Content = b"", cancel: Cancel | None = None) -> Outcome:
        """Run one command to its end. Raises JudgeError for a fault of the host."""
        return Outcome(**self._request_intact([command], stdin, cancel or Cancel()))

    def converse(
        self,
        program: Command,
        interactor: Command,
        interactor_accepts: int = 42,
        cancel: Cancel | None = None,
    ) -> Conversation:
        """An interactor that ends first, with any code but `interactor_accepts`, has the program stopped."""
        ours, theirs, *facts = self._request_intact(
            [program, interactor], interactor_accepts, cancel or Cancel()
        )
        return Conversation(Outcome(**ours), Outcome(**theirs), *facts)

    def record(
        self, program: Command, interactor: Command, cancel: Cancel | None = None
    ) -> tuple[list[tuple[bool, bytes]], bool]:
        """Each piece that the two write to each other, and whether it is the program's.

        It is slower than `converse`, and is cut short when the program's wall time is up. The second value
        says whether the interactor had ended by then.
        """
        specs = [flatten(command, self._mounts(command)[0]) for command in (program, interactor)]
        said, whole = self._gated(
            program, partial(self._request, specs, None, whole=True), cancel or Cancel()
        )
        return said, whole

    @property
    def can_run_aside(self) -> bool:
        """Whether `run_aside` is on offer, as it is in a daemon's native sandbox."""
        return self._full and self.backend == "native"

    def run_aside(self, command: Command, cancel: Cancel) -> Outcome:
        """Run a command that gets ready and then mostly waits, such as a compiler that is started ahead.

        It starts once this sandbox has been quiet for a moment and a core is free. It claims neither.
        """
        while True:
            time.sleep(_QUIET_SECONDS / 2)
            cancel.check()
            with self._lock, ExitStack() as claims:
                self._check_open()
                if self._busy or time.monotonic() < self._last_used + _QUIET_SECONDS:
                    continue
                if machine.available_memory() < 2 * command.limits.memory_bytes:
                    raise JudgeError("the machine has no memory to spare")
                if (
                    core := machine.claim(
                        "core", map(machine.nth_core, range(machine.default_jobs())), claims
                    )
                ) is not None:
                    self._aside.add(slot := Slot(self._settings, core))
                    break
        try:
            return Outcome(**slot.request(core, [flatten(command, self._mounts(command)[0])], b"", cancel))
        finally:
            slot.close()
            with self._aside_ended:
                self._aside.remove(slot)
                self._aside_ended.notify_all()

    def trim(self) -> None:
        """Close all idle launchers but one."""
        with self._lock:
            spare, self._idle = self._idle[:-1], self._idle[-1:]
        for slot in spare:
            slot.close()

    def _request_intact(self, commands: list[Command], argument: Content | int | None, cancel: Cancel) -> Any:
        """As `_request`, but no result or failure counts if a command's files changed meanwhile."""
        for _ in range(_MOST_REPAIRS):
            loans: dict[int, Loan] = {}
            try:
                specs = []
                for index, command in enumerate(commands):
                    mounts, loan = self._mounts(command)
                    specs.append(flatten(command, mounts, self._repairs))
                    loans |= {index: loan} if loan else {}
                result = self._gated(commands[0], partial(self._request, specs, argument), cancel)
            except JudgeError:
                if not self._repaired(commands, loans, [None] * len(commands)):
                    raise
            else:
                if not self._repaired(commands, loans, [result] if len(commands) == 1 else result):
                    return result
        raise JudgeError("a program's files in the cache folder keep changing while it runs")

    def _gated(self, command: Command, call: Callable[[Cancel], Any], cancel: Cancel) -> Any:
        """Makes the call, through the gate if the command is a contestant's or cannot be kept from /proc."""
        proc_stays_open = not command.reads_proc and self.backend == "native" and not landlock.available()
        if self.gate and (proc_stays_open or not command.trusted):
            return self.gate(command, call, cancel)
        return call(cancel)

    def _mounts(self, command: Command) -> tuple[Mounts, Loan | None]:
        """The files that a command gets: copies, if it is secret and this sandbox keeps secrets."""
        shared = mounts_of(command, self._hidden)
        loan = self._secret_files.lend(command, shared) if command.secret and self._secret_files else None
        return loan.mounts if loan else shared, loan

    def _repaired(self, commands: list[Command], loans: dict[int, Loan], results: Sequence[Any]) -> bool:
        repairs = [command.repair() for command in commands if command.repair]
        for index, loan in loans.items():
            assert self._secret_files
            repairs.append(self._secret_files.mended(loan, results[index] and Outcome(**results[index])))
        self._repairs += any(repairs)
        return any(repairs)

    def _request(
        self, specs: list[dict[str, Any]], argument: Content | int | None, cancel: Cancel, whole: bool = False
    ) -> Any:
        """Where memory is short, the commands may first be tried with less, unless they need it `whole`."""

        def check() -> None:
            cancel.check()
            self._check_open()

        self._try_out()
        with self._turns, ExitStack() as claims:
            check()
            size = sum(spec["memory_bytes"] + spec["output_bytes"] for spec in specs)
            if (granted := machine.claim_memory(size, claims, check, less_may_do=not whole)) == size:
                return self._on_launcher(specs, argument, cancel, claims)
            each = granted // len(specs)
            smaller = [spec | {"memory_bytes": min(spec["memory_bytes"], each)} for spec in specs]
            result = self._on_launcher(smaller, argument, cancel, claims)
        outcomes = [result] if len(specs) == 1 else result[:2]
        if any(one["out_of_memory"] or one["memory_kb"] << 10 > each * 3 // 4 for one in outcomes):
            return self._request(specs, argument, cancel, whole=True)
        return result

    def _on_launcher(
        self, specs: list[dict[str, Any]], argument: Content | int | None, cancel: Cancel, claims: ExitStack
    ) -> Any:
        with self._lock:
            self._check_open()
            while self._idle and not self._idle[-1].alive():  # killed while it waited: no run's fault
                self._idle.pop().close()
            slot = self._idle.pop() if self._idle else self._new_slot()
            self._busy.add(slot)
        reusable = False
        try:
            result = slot.request(machine.claim_core(slot.core, claims), specs, argument, cancel)
            reusable = True
            return result
        except Cancelled:
            reusable = True
            raise
        finally:
            with self._lock:
                self._busy.remove(slot)
                self._last_used = time.monotonic()
                if reusable := reusable and slot.runs < RUNS_PER_LAUNCHER:
                    self._idle.append(slot)
            if not reusable:
                slot.close()

    def _check_open(self) -> None:
        if self._closed:
            raise Cancelled

    def _new_slot(self) -> Slot:
        return Slot(self._settings, machine.nth_core(len(self._busy)))

    def _choose_cell(self, namespaces: bool) -> None:
        on_host = not namespaces or self.backend == "gvisor"
        scratch = str(self._resources.enter_context(work_folder())) if on_host else ""
        self._settings |= {
            "namespaces": namespaces,
            "filters": seccomp.filters(namespaces),
            "scratch": scratch,
        }
        while self._idle:
            self._idle.pop().close()
        for index in range(1 if self._full else min(self.jobs, _EARLY_LAUNCHERS)):
            self._idle.insert(0, Slot(self._settings, machine.nth_core(index)))

    def _try_out(self) -> None:
        """Settle the level by a real run, since a host may allow `unshare` and refuse the next step."""
        with self._lock:
            if self._tried:
                return
            self._check_open()
            if "namespaces" not in self._missing and (cause := self._trial()):
                if self.backend == "gvisor":
                    raise JudgeError(f"gVisor cannot start here: {cause}")
                if isinstance(cause, LauncherDied) and self._full:
                    raise cause
                fix = "" if isinstance(cause, LauncherDied) else f"; {host.namespace_fix()}"
                self._lacks("namespaces", f"{cause}{fix}")
            if "namespaces" in self._missing:
                self._choose_cell(namespaces=False)
                if isinstance(cause := self._trial(), LauncherDied):
                    raise cause
                if cause:
                    raise JudgeError(
                        f"refusing to run anything unconfined. Namespaces: {self._missing['namespaces']}. "
                        f"Landlock: {cause}; it needs Linux 5.13 with `landlock` in the `lsm=` boot option"
                    )
            self._tried = True

    def _trial(self) -> JudgeError | None:
        """Why /bin/true does not run, if it does not."""
        slot = self._idle.pop() if self._idle else self._new_slot()
        spec = flatten(_TRIAL, mounts_of(_TRIAL, self._hidden))
        try:
            outcome = Outcome(**slot.request(slot.core, [spec], b"", Cancel()))
            if outcome.exit_code != 0:
                raise JudgeError(f"/bin/true failed in it: {outcome.stderr.decode(errors='replace').strip()}")
        except JudgeError as error:
            slot.close()
            return error
        self._idle.append(slot)
        return None

    def _lacks(self, part: str, reason: str) -> None:
        if self.backend == "gvisor":
            raise JudgeError(f"gVisor needs namespaces, a cgroup and spare uids, but {reason}")
        if self._full:
            raise JudgeError(f"the daemon serves only with the full sandbox, but {reason}")
        self._missing[part] = reason
