"""Run one command under limits. This layer knows nothing of judging.

    judge process        `Sandbox` (pool.py) lends each caller a launcher, a core and room in memory
      | socket           one request, one reply; its closing ends the launcher and all below it
    launcher             a bare, long-lived Python (launcher/), PID 1 of a namespace with no network
      |- init            PID 1 of the run's own namespace; it only sleeps, and its death ends the run
      `- program         confines itself, then becomes the command. Its stdin is a sealed copy of the
                         input; its stdout and stderr are pipes that the launcher drains

The launcher confines a command through a *backend* (launcher/backend.py): native, as drawn, or gVisor. In the
daemon's sandbox a secret command sees only copies of its files (secrecy.py), and the kernel's inode
counters are blurred after it (launcher/inodes.py).

Two parts of the native backend depend on the host. A *cell* confines files and processes: namespaces, or
else Landlock. A *meter* limits and measures the process tree: a cgroup, or else sampling. The full sandbox is
namespaces, a cgroup and a uid of the run's own.
"""

from judged.sandbox.command import (
    MIB,
    SYSTEM_PATH,
    Command,
    Content,
    Conversation,
    ForkServer,
    Limits,
    Outcome,
    SandboxName,
)
from judged.sandbox.launcher.wire import PROGRAM, SUPPORT, WORK
from judged.sandbox.machine import available_memory, default_jobs, reservable_memory
from judged.sandbox.pool import Sandbox
from judged.sandbox.slot import Cancel, Cancelled

__all__ = [
    "MIB",
    "PROGRAM",
    "SUPPORT",
    "SYSTEM_PATH",
    "WORK",
    "Cancel",
    "Cancelled",
    "Command",
    "Content",
    "Conversation",
    "ForkServer",
    "Limits",
    "Outcome",
    "Sandbox",
    "SandboxName",
    "available_memory",
    "default_jobs",
    "reservable_memory",
]
