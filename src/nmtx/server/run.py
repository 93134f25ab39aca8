"""Listening, and stopping without losing what was accepted."""

import asyncio
import gc
import os
import socket
import sys
from collections.abc import Callable, Collection
from contextlib import closing, suppress

import uvicorn

from nmtx.errors import NmtxError
from nmtx.server.api import new_api
from nmtx.server.downloads import Downloads
from nmtx.server.guard import Guard, is_loopback
from nmtx.server.models import Models
from nmtx.server.service import Service

KEY_VARIABLE = "NMTX_API_KEY"


def listen(host: str, port: int) -> socket.socket:
    if not is_loopback(host) and not os.environ.get(KEY_VARIABLE):
        raise NmtxError(
            f"other machines could use a server on {host or 'all addresses'}, so it needs a key.",
            f"set the environment variable {KEY_VARIABLE} to a long secret, and give that to your clients.",
        )
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=1024
        )
    except OSError as error:
        reason = str(error.strerror).partition(" (")[0].lower()
        raise NmtxError(
            f"cannot listen on {host}, port {port}: {reason}.", "choose another `--port` or `--host`."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # asyncio sets this only on sockets of its own.
    return listener


def serve(listener: socket.socket, models: Models, origins: Collection[str], announce: Callable[[], None]) -> None:
    """Until Ctrl-C or SIGTERM."""
    key, downloads = os.environ.get(KEY_VARIABLE) or None, Downloads()
    with (
        closing(Service(models)) as service,
        suppress(KeyboardInterrupt),
    ):  # uvicorn raises the signal again at its end.
        guard = Guard(new_api(service, downloads, key), key is not None, origins)

        class Server(uvicorn.Server):
            async def startup(self, sockets: list[socket.socket] | None = None) -> None:
                await super().startup(sockets)
                announce()

            async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
                guard.is_closing = True
                while (guard.open.total() or downloads.are_awaited()) and not self.force_exit:
                    await asyncio.sleep(0.05)
                await super().shutdown(sockets)

        # What is loaded stays, so the collector need not look at it again. It must not rest long in a server.
        gc.freeze()
        gc.set_threshold(20_000)
        sys.setswitchinterval(0.0005)  # Decoding a line takes the interpreter's lock a hundred times.
        # The access log would hold query strings, and some clients put the text there.
        config = uvicorn.Config(
            guard,
            lifespan="off",
            ws="none",
            access_log=False,
            log_level="error",
            server_header=False,
            timeout_keep_alive=30,
            timeout_graceful_shutdown=10,
        )
        Server(config).run([listener])
