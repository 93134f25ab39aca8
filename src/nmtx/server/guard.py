"""What every request passes first: who may ask, how much, and how many at once."""

import asyncio
import ipaddress
import logging
import re
import traceback
from collections import Counter
from collections.abc import Collection

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from nmtx import limits
from nmtx.server.refusal import RefusalError, busy, too_large

_ADD_ON = re.compile(r"(?:chrome|moz|safari-web|ms-browser)-extension://[\w-]+")
_ALWAYS = [(b"x-content-type-options", b"nosniff"), (b"cache-control", b"no-store"), (b"vary", b"Origin")]
_PREFLIGHT = {
    "Access-Control-Allow-Methods": "GET, POST",
    "Access-Control-Allow-Headers": "Authorization, Content-Type",
    "Access-Control-Allow-Private-Network": "true",
    "Access-Control-Max-Age": "600",
}
_log = logging.getLogger("nmtx")


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False


class Guard:
    """With a key, that is the protection. Without one, no other site may use the server through a browser."""

    def __init__(self, app: ASGIApp, has_key: bool, origins: Collection[str]) -> None:
        self._app, self._has_key = app, has_key
        self._origins = {origin.lower().rstrip("/") for origin in origins}
        self.open = Counter[bool]()  # Requests that have work, by whether they are uploads.
        self.is_closing = False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers, added, has_begun = Headers(scope=scope), list(_ALWAYS), False

        async def send_with_headers(message: Message) -> None:
            nonlocal has_begun
            if message["type"] == "http.response.start":
                message["headers"], has_begun = [*message["headers"], *added], True
            await send(message)

        try:
            self._check_sender(headers)
            if origin := headers.get("origin"):
                added.append((b"access-control-allow-origin", origin.encode("latin-1")))
            if self.is_closing and (scope["method"] == "POST" or scope["path"] == "/health"):
                raise RefusalError(503, "The server is stopping.")
            if scope["method"] == "OPTIONS":
                await Response(status_code=204, headers=_PREFLIGHT)(scope, receive, send_with_headers)
            elif scope["method"] == "POST":
                await self._admit(scope, headers, receive, send_with_headers)
            else:
                await self._app(scope, receive, send_with_headers)
        except ClientDisconnect:
            pass
        except Exception as error:
            if not isinstance(error, RefusalError):
                # Its message may quote the user's text, so only its kind and place are logged.
                _log.error(f"{type(error).__name__} in\n{''.join(traceback.format_tb(error.__traceback__, -3))}")
                error = RefusalError(500, "The server failed on this request. Its log says where.")
            if not has_begun:
                await error.response()(scope, receive, send_with_headers)

    def _check_sender(self, headers: Headers) -> None:
        if self._has_key:
            return
        host, origin = headers.get("host", "localhost"), headers.get("origin", "").lower()
        if not is_loopback(re.sub(":[0-9]*$", "", host)):
            raise RefusalError(403, "This server answers only as localhost. To give it another name, set NMTX_API_KEY.")
        if (
            origin
            and origin != f"http://{host.lower()}"
            and origin not in self._origins
            and not _ADD_ON.fullmatch(origin)
        ):
            raise RefusalError(403, "Other sites may not use this server. To let one, start it with --allow-origin.")

    async def _admit(self, scope: Scope, headers: Headers, receive: Receive, send: Send) -> None:
        is_upload = scope["path"].rstrip("/") == "/translate_file"
        most_bytes = limits.UPLOAD_BYTES if is_upload else limits.REQUEST_BYTES
        if int(headers.get("content-length", 0)) > most_bytes:
            raise too_large("request", most_bytes, "bytes")
        if self.open[is_upload] >= (limits.OPEN_UPLOADS if is_upload else limits.OPEN_REQUESTS):
            raise busy()
        self.open[is_upload] += 1
        try:
            await self._app(scope, _bounded(receive, most_bytes), send)
        finally:
            self.open[is_upload] -= 1


def _bounded(receive: Receive, most_bytes: int) -> Receive:
    """A body need not state its length, and one that never ends would keep its place for ever."""
    size, clock = 0, asyncio.get_running_loop().time
    deadline: float | None = clock() + limits.SENDING_SECONDS

    async def bounded() -> Message:
        nonlocal size, deadline
        try:
            async with asyncio.timeout(deadline and min(deadline - clock(), limits.SILENT_SECONDS)):
                message = await receive()
        except TimeoutError:
            raise RefusalError(408, "The request's body stopped coming, or came too slowly.") from None
        if (size := size + len(message.get("body", b""))) > most_bytes:
            raise too_large("request", most_bytes, "bytes")
        deadline = deadline if message.get("more_body") else None
        return message

    return bounded
