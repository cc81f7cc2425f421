"""Compile the policies of profiles/seccomp to BPF, once: loading libseccomp costs more than many runs."""

import errno
import itertools
import os
from pathlib import Path
from typing import Any

from judged.errors import JudgeError
from judged.memo import key_of, remembered
from judged.sandbox.launcher.linux import memory_file
from judged.sandbox.launcher.wire import OWN_PID

_POLICIES = Path(__file__).parents[1] / "profiles" / "seccomp"
_NAMESPACE_FLAGS = (0x20000, 0x2000000, 0x4000000, 0x8000000, 0x10000000, 0x20000000, 0x40000000)
_USER_NOTIF = 0x7FC00000
_CLONE_PARENT = 0x8000  # would hand the launcher a child that it does not know of
_CLONE_PIDFD = 0x1000  # its inode number counts every process and thread that the machine has started


def filters(namespaces: bool) -> dict[str, bytes]:
    """The BPF for each `Command.policy` and "counters" and "server", and the profile for "gvisor"."""
    run, build, landlock, counters, server = (
        (_POLICIES / f"{name}.toml").read_bytes()
        for name in ("run", "build", "landlock", "counters", "server")
    )
    stricter = [] if namespaces else [landlock]
    layers = {"run": [run, *stricter], "build": [run, build, *stricter], "counters": [counters]}
    layers["server"] = [run, server]
    key = key_of("seccomp", layers, Path(__file__).read_bytes(), os.uname().machine)

    def make() -> dict[str, bytes]:
        return {name: _compile(layers[name]) for name in layers} | {"gvisor": _for_gvisor(run)}

    return remembered(key, dict[str, bytes], make)


def _for_gvisor(policy: bytes) -> bytes:
    """The calls that kill or are refused, as an OCI profile. gVisor's own kernel serves all the others."""
    import json
    import tomllib

    lists = tomllib.loads(policy.decode())
    clones = [
        {"index": 0, "op": "SCMP_CMP_MASKED_EQ", "value": bit, "valueTwo": bit} for bit in _NAMESPACE_FLAGS
    ]
    rules = [
        {"names": lists["kill"], "action": "SCMP_ACT_KILL"},
        {"names": lists["refuse"], "action": "SCMP_ACT_ERRNO"},
        *({"names": ["clone"], "action": "SCMP_ACT_KILL", "args": [flag]} for flag in clones),
    ]
    return json.dumps({"defaultAction": "SCMP_ACT_ALLOW", "syscalls": rules}).encode()


def _compile(layers: list[bytes]) -> bytes:
    """A later layer's rule for a call replaces an earlier one's."""
    import tomllib

    try:
        import pyseccomp as seccomp
    except (RuntimeError, OSError):
        raise JudgeError("libseccomp is missing; install it (Debian and Ubuntu: libseccomp2)") from None

    def choices(argument: tuple[str, list[Any]]) -> list[Any]:
        index = int(argument[0].removeprefix("arg"))
        return [
            seccomp.Arg(index, seccomp.MASKED_EQ, value["mask"], value["is"])
            if isinstance(value, dict)
            else seccomp.Arg(index, seccomp.EQ, OWN_PID if value == "self" else value)
            for value in argument[1]
        ]

    actions = {
        "allow": seccomp.ALLOW,
        "kill": seccomp.KILL_PROCESS,
        "refuse": seccomp.ERRNO(errno.EPERM),
        "pretend": seccomp.ERRNO(0),
        "answer": _USER_NOTIF,
    }
    rules: dict[str, list[tuple[int, list[Any]]]] = {}
    policies = [tomllib.loads(layer.decode()) for layer in layers]
    for policy in policies:
        for name, action in actions.items():
            rules |= {call: [(action, [])] for call in policy.get(name, ())}
        for call, forms in policy.get("only", {}).items():
            rules[call] = [
                (seccomp.ALLOW, list(arguments))
                for form in forms
                for arguments in itertools.product(*map(choices, form.items()))
            ]
    allow_list = "allow" in policies[0]
    barred = sum(_NAMESPACE_FLAGS) | _CLONE_PARENT | _CLONE_PIDFD
    clone = [
        (seccomp.ALLOW, [seccomp.Arg(0, seccomp.MASKED_EQ, barred, 0)]),
        *((seccomp.KILL_PROCESS, [seccomp.Arg(0, seccomp.MASKED_EQ, bit, bit)]) for bit in _NAMESPACE_FLAGS),
    ]

    rules |= {"clone": clone} if allow_list else {}
    program = seccomp.SyscallFilter(seccomp.ERRNO(errno.ENOSYS) if allow_list else seccomp.ALLOW)
    program.set_attr(seccomp.Attr.ACT_BADARCH, seccomp.KILL_PROCESS)
    program.set_attr(seccomp.Attr.CTL_OPTIMIZE, 2)  # a tree, which the kernel also loads faster
    for call, forms in rules.items():
        if seccomp.resolve_syscall(seccomp.Arch.NATIVE, call) >= 0:  # else this architecture lacks it
            for action, arguments in forms:
                program.add_rule(action, call, *arguments)
    with open(memory_file(), "w+b") as file:
        program.export_bpf(file)
        file.seek(0)
        return file.read()
