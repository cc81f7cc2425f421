"""Find a cgroup that this process may make groups in. That is only ever its own."""

import atexit
import os
import subprocess
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from judged.folders import locked_folder

_V1_CONTROLLERS = ("memory", "pids", "cpuacct")
_ENABLE = "+memory +pids"
_LEAF = "judge-leaf"


class NoCgroup(Exception):
    """No cgroup can be made. The message says why, and what would give one."""


def own_groups(proc: Path = Path("/proc/self")) -> dict[str, Path]:
    """This process's cgroup folder by v1 controller, and under "" for v2."""
    paths: dict[str, Path] = {}
    for line in (proc / "cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        paths |= dict.fromkeys(controllers.split(","), Path(path))
    groups = {}
    for line in (proc / "mountinfo").read_text(errors="replace").splitlines():
        mount, _, filesystem = line.partition(" - ")
        if filesystem.startswith("cgroup"):
            root, point = mount.split()[3:5]
            for controller in [""] if filesystem.startswith("cgroup2") else filesystem.split()[-1].split(","):
                if controller in paths and paths[controller].is_relative_to(root):
                    groups[controller] = point / paths[controller].relative_to(root)
    return groups


def parent_groups(holder: ExitStack) -> dict[str, str]:
    """Make the groups that hold this sandbox's runs, keyed like `own_groups`."""
    own = own_groups()
    try:
        if all(controller in own for controller in _V1_CONTROLLERS):
            bases = {controller: own[controller] for controller in _V1_CONTROLLERS}
        elif "" in own:
            bases = {"": _base(own[""])}
        else:
            raise NoCgroup("no cgroup is mounted; mount cgroup2 at /sys/fs/cgroup")
        made = {base: holder.enter_context(locked_folder(base, _remove)) for base in set(bases.values())}
        if "" in bases:
            (made[bases[""]] / "cgroup.subtree_control").write_text(_ENABLE)
        else:  # runs inherit these: never swap, and kill rather than pause at the limit
            (made[bases["memory"]] / "memory.swappiness").write_text("0")
            (made[bases["memory"]] / "memory.oom_control").write_text("0")
    except OSError as error:
        raise NoCgroup(
            f"cannot make a cgroup below {own.get('memory') or own['']} ({error.strerror}); run as "
            "root, under a systemd unit with Delegate=yes, or in a container with a writable /sys/fs/cgroup"
        ) from None
    return {controller: str(made[base]) for controller, base in bases.items()}


def _base(own: Path) -> Path:
    """The v2 group to work below, with its controllers handed down."""
    if own.name == _LEAF:
        own = own.parent
    elif not _ours(own):
        own = _transient_scope() or own
    if not {"memory", "pids"} <= set((own / "cgroup.controllers").read_text().split()):
        raise NoCgroup(
            f"the cgroup {own} lacks the memory or pids controller; delegate them (systemd: Delegate=yes), "
            "or boot with cgroup_enable=memory"
        )
    if (own / "cgroup.type").exists() and not (own / "cgroup.subtree_control").read_text().strip():
        # Except at the root, a group that hands controllers down may hold no process itself.
        if not _ours(own):
            raise NoCgroup(
                f"the cgroup {own} is not delegated to this process, and systemd gave no scope; log in "
                "through systemd (`loginctl enable-linger`), or run under a unit with Delegate=yes"
            )
        (own / _LEAF).mkdir(exist_ok=True)
        while pids := _processes(own):
            for pid in pids:
                with suppress(ProcessLookupError):
                    (own / _LEAF / "cgroup.procs").write_text(pid)
            if "0" in pids:
                break  # of another PID namespace, so it cannot be moved, and the next step says so
        atexit.register(_restore, own)
    (own / "cgroup.subtree_control").write_text(_ENABLE)
    return own


def _ours(group: Path) -> bool:
    """Whether the group may be rearranged: systemd owns every group that it has not delegated."""
    if not os.access(group / "cgroup.subtree_control", os.W_OK):
        return False
    if not (group / "cgroup.type").exists() or not os.path.exists("/run/systemd/system"):
        return True
    programs = {os.path.realpath(f"/proc/{pid}/exe") for pid in ["self", *_processes(group)]}
    return len(programs) == 1 or "user.delegate" in os.listxattr(group)


def _transient_scope() -> Path | None:
    """Ask systemd, the user's own unless we are root, to move this process to a group of its own."""
    unit = f"judge-{os.getpid()}-{os.urandom(4).hex()}.scope"
    manager = ["org.freedesktop.systemd1", "/org/freedesktop/systemd1", "org.freedesktop.systemd1.Manager"]
    properties = f"3 PIDs au 1 {os.getpid()} Delegate b true CollectMode s inactive-or-failed".split()
    request = ["StartTransientUnit", "ssa(sv)a(sa(sv))", unit, "fail", *properties, "0"]
    bus = "--user" if os.geteuid() else "--system"
    with suppress(OSError, subprocess.SubprocessError):
        subprocess.run(
            ["busctl", bus, "call", *manager, *request], capture_output=True, check=True, timeout=20
        )
        deadline = time.monotonic() + 20
        while time.monotonic() < deadline:
            if (own := own_groups()[""]).name == unit:
                return own
            time.sleep(0.002)
    return None


def _processes(group: Path) -> list[str]:
    return (group / "cgroup.procs").read_text().split()


def _restore(group: Path) -> None:
    """The last process to leave puts the group back as it was."""
    with suppress(OSError):
        if _processes(group / _LEAF) == [str(os.getpid())]:
            (group / "cgroup.subtree_control").write_text(_ENABLE.replace("+", "-"))
            (group / "cgroup.procs").write_text("0")
            (group / _LEAF).rmdir()


def _remove(group: Path) -> None:
    for child in group.iterdir():
        if child.is_dir():
            child.rmdir()
    group.rmdir()
