"""The launcher's life: set itself up, then answer requests until the judge closes the channel."""

import gc
import os
import resource
from contextlib import ExitStack, closing, suppress

from . import linux
from .backend import Backend
from .inodes import Blur
from .native import Native
from .resident import NativeWithServers
from .spawn import can_share_memory
from .watch import CHANNEL, Interrupted, converse, record, run_alone
from .wire import LauncherSettings, Spec, receive, send


def main() -> None:
    """Serve the judge. An error of any kind ends the launcher, so that no run meets its half-done state.

    What the host refuses is sent as a reply. Anything else goes to stderr, which the judge then shows.
    """
    try:
        settings = LauncherSettings(receive(CHANNEL))
        _set_up(settings)
        with closing(_make_backend(settings)) as backend:
            _serve(backend, settings)
    except (EOFError, ConnectionError):
        pass
    except (OSError, MemoryError) as error:
        with suppress(OSError):
            send(CHANNEL, ("error", str(error) or repr(error)))
    os._exit(0)


def _set_up(settings: LauncherSettings) -> None:
    """Take on everything that runs inherit."""
    gc.disable()  # a collection inside `spawn` would close files in the wrong process
    os.umask(0o022)
    for number in range(1, 65):
        linux.libc.signal(number, None)
    # Blocked rather than ignored: a run inherits what is ignored, but `spawn` gives it an empty mask.
    linux.block_signals(1 << linux.SIGPIPE - 1)
    if int(linux.read("/proc/self/oom_score_adj")) < 0:  # immunity would turn a memory hog into a hang
        linux.write("/proc/self/oom_score_adj", 0)
    if niceness := os.nice(0):  # with autogrouping, a new session would get a full share again
        with suppress(OSError):
            linux.write("/proc/self/autogroup", niceness)
    # One byte, unlike none, also stops a dump that the host pipes to a handler.
    core = min(abs(resource.getrlimit(resource.RLIMIT_CORE)[1]), 1)
    resource.setrlimit(resource.RLIMIT_CORE, (core, core))
    files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (files, files))
    can_share_memory()  # now, since its fork would otherwise be born in a run's namespaces
    if settings.user_namespace:
        linux.call("unshare", linux.CLONE_NEWUSER)
        send(CHANNEL, ("ok", None))
        receive(CHANNEL)  # the judge has written the id maps
    linux.prctl(linux.PR_SET_DUMPABLE, 0)
    linux.prctl(linux.PR_SET_NO_NEW_PRIVS, 1)


def _make_backend(settings: LauncherSettings) -> Backend:
    if settings.runsc:
        from .gvisor import Gvisor

        return Gvisor(settings)
    return (NativeWithServers if settings.namespaces and settings.cgroups else Native)(settings)


def _serve(backend: Backend, settings: LauncherSettings) -> None:
    send(CHANNEL, ("ok", None))
    while True:
        if isinstance(backend, NativeWithServers):
            backend.rest(CHANNEL)
        request = receive(CHANNEL)
        if request is None:
            continue  # a cancellation that came after its run had ended
        core, specs, argument = request
        os.sched_setaffinity(0, [core])
        try:
            with ExitStack() as cleanup:  # the run is dead by the reply; its empty shell goes just after
                blur = Blur(specs[0]["cpu_ms"]) if settings.blurs and specs[0]["may_leak"] else None
                if blur:
                    cleanup.callback(blur.finish)  # for a run that is cut short
                if len(specs) == 1:
                    result = run_alone(backend, Spec(specs[0]), argument, cleanup)
                elif argument is None:
                    result = record(backend, Spec(specs[0]), Spec(specs[1]), cleanup)
                else:
                    result = converse(backend, Spec(specs[0]), Spec(specs[1]), argument, cleanup)
                if blur:
                    blur.finish()
                send(CHANNEL, ("ok", result))
        except Interrupted:
            send(CHANNEL, ("cancelled", None))
