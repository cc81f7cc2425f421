"""The daemon's life: start, serve on the socket, drain, stop."""

import asyncio
import gc
import os
import resource
import signal
import socket
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, nullcontext, suppress
from pathlib import Path

from aiohttp import web

from judged.api.app import add_api
from judged.daemon.places import BACKLOG
from judged.daemon.settings import DaemonSettings
from judged.daemon.wiring import running
from judged.http.calls import new_app
from judged.log import log, start_logging
from judged.services.bundle import Services
from judged.store.folder import DataFolder

Beside = Callable[[DaemonSettings, Services], AbstractAsyncContextManager[object]]


async def serve(
    data: DataFolder,
    problems: Path | None,
    settings: DaemonSettings,
    listener: socket.socket,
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

    with data.claimed():
        async with (
            running(data, problems, settings) as (services, dispatcher),
            beside(settings, services) if beside else nullcontext(),
        ):
            app = add_api(new_app(services))
            runner = web.AppRunner(app, access_log=None, shutdown_timeout=2, auto_decompress=False)
            await runner.setup()
            try:
                await web.SockSite(runner, listener, backlog=BACKLOG).start()
                gc.set_threshold(10_000)  # most requests are over by then, and leave nothing to collect
                gc.freeze()  # so that no collection has to walk the libraries
                log("serving", socket=listener.getsockname(), data=data.path, workers=dispatcher.size)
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


def _notify_systemd(state: str) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as notifier, suppress(OSError):
            notifier.sendto(state.encode(), "\0" + address[1:] if address.startswith("@") else address)
