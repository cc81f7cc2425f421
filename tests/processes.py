"""Looks at processes that may end at any moment."""

from contextlib import suppress

import psutil


def busy_seconds():
    """For how long the machine's cores have been in use, all together."""
    times = psutil.cpu_times()
    return sum(times) - times.idle


def gone(process):
    with suppress(psutil.NoSuchProcess):
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    return True


def started_by(pid, text, recursive=False):
    """The children of `pid` that have `text` in their command line."""
    found = []
    for child in psutil.Process(pid).children(recursive):
        with suppress(psutil.NoSuchProcess):
            found += [child] * (text in " ".join(child.cmdline()))
    return found
