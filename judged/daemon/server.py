"""The daemon's life: start, serve on the socket, drain, stop."""

import asyncio
import gc
import os
import resource
import signal
import socket
from collections.abc import Callable, Iterator
from contextlib import AbstractAsyncContextManager, ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path

from aiohttp import web

from judged.api.app import add_api
from judged.daemon.settings import DaemonSettings
from judged.daemon.wiring import running
from judged.errors import InputError
from judged.http.calls import new_app
from judged.log import log, start_logging
from judged.services.bundle import Services
from judged.store.folder import DataFolder

BACKLOG = 4096
Beside = Callable[[DaemonSettings, Services], AbstractAsyncContextManager[object]]


async def serve(
    data: DataFolder,
    problems: Path | None,
    settings: DaemonSettings,
    socket_path: Path,
    beside: Beside | None = None,
) -> None:
    """Serves until SIGTERM or Ctrl-C, and then until running jobs have ended or a second signal comes.

    `beside` is whatever else serves for as long as the socket does.
    """
    start_logging()
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))  # every open stream is a descriptor
    signals: asyncio.Queue[None] = asyncio.Queue()
    for number in signal.SIGTERM, signal.SIGINT:
        asyncio.get_running_loop().add_signal_handler(number, signals.put_nowait, None)

    with data.claimed(), ExitStack() as bound:
        _check_free(socket_path)
        async with (
            running(data, problems, settings) as (services, dispatcher),
            beside(settings, services) if beside else nullcontext(),
        ):
            app = add_api(new_app(services))
            runner = web.AppRunner(app, access_log=None, shutdown_timeout=2, auto_decompress=False)
            await runner.setup()
            try:
                await web.SockSite(
                    runner, bound.enter_context(_listening(socket_path)), backlog=BACKLOG
                ).start()
                gc.set_threshold(10_000)  # most requests are over by then, and leave nothing to collect
                gc.freeze()  # so that no collection has to walk the libraries
                log("serving", socket=socket_path, data=data.path, workers=dispatcher.size)
                _notify_systemd("READY=1")
                await signals.get()

                log("draining")
                _notify_systemd("STOPPING=1")
                # A job that takes too long is judged after the restart, at no cost.
                waits = [asyncio.create_task(dispatcher.drain()), asyncio.create_task(signals.get())]
                await asyncio.wait(waits, timeout=settings.drain_seconds, return_when=asyncio.FIRST_COMPLETED)
                for wait in waits:
                    wait.cancel()
            finally:
                services.events.close()
                dispatcher.live.touch_all()
                await runner.cleanup()
    log("stopped")


def _check_free(path: Path) -> None:
    if os.path.lexists(path) and not path.is_socket():
        raise InputError(f"{path} exists and is not a socket")
    with socket.socket(socket.AF_UNIX) as probe, suppress(OSError):
        probe.settimeout(1)
        probe.connect(str(path))
        raise InputError(f"another daemon is already listening on {path}")


@contextmanager
def _listening(path: Path) -> Iterator[socket.socket]:
    """Listens on the socket. Every user may connect: the kernel tells the daemon who did."""
    with socket.socket(socket.AF_UNIX) as listener:
        try:
            with suppress(FileExistsError):
                path.parent.mkdir(parents=True)
                path.parent.chmod(0o755)
            _check_free(path)
            path.unlink(missing_ok=True)  # a killed daemon's
            listener.bind(str(path))
            listener.listen(BACKLOG)
            path.chmod(0o666)
        except OSError as error:
            raise InputError(f"cannot listen on {path}: {error.strerror or error}") from None
        ours = path.stat()
        try:
            yield listener
        finally:
            with suppress(OSError):
                if os.path.samestat(ours, path.stat()):
                    path.unlink()


def _notify_systemd(state: str) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as notifier, suppress(OSError):
            notifier.sendto(state.encode(), "\0" + address[1:] if address.startswith("@") else address)
