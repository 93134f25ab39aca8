"""The routes. Their names, fields and status codes are LibreTranslate's, but for /explain and /progress."""

import asyncio
from collections.abc import Awaitable, Callable
from importlib.metadata import version
from importlib.resources import files
from pathlib import PurePosixPath
from typing import Any, TypeVar
from urllib.parse import quote

from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from nmtx import limits
from nmtx.errors import NmtxError, TooLargeError
from nmtx.server import bodies
from nmtx.server.downloads import Downloads
from nmtx.server.models import name_of
from nmtx.server.refusal import RefusalError
from nmtx.server.service import Service
from nmtx.server.uploads import SUFFIXES

T = TypeVar("T")
_TEXT_BODIES = ("application/json", "application/x-www-form-urlencoded", "multipart/form-data")
_ERRORS: dict[int | str, dict[str, Any]] = {status: {"model": bodies.Error} for status in (400, 403, 413, 429)}
_ASSETS = {"/": ("page.html", "text/html"), "/page.css": ("page.css", "text/css")}
_ASSETS |= {f"/{name}": (name, "text/javascript") for name in ("page.js", "words.js")}
# FastAPI can export requests to a collector that the environment names, and they hold users' text.
_NO_TELEMETRY: Any = dict.fromkeys(["auto_configure", "tracing", "metrics", "logs", "operation_spans"], False)
_OWN_FILES_ONLY = "default-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"


def new_api(service: Service, downloads: Downloads, key: str | None) -> FastAPI:
    # FastAPI's own documentation pages fetch their scripts from elsewhere.
    api = FastAPI(
        title="nmtx", version=version("nmtx"), docs_url=None, redoc_url=None, responses=_ERRORS, telemetry=_NO_TELEMETRY
    )
    for kind in (RefusalError, NmtxError, HTTPException):
        api.add_exception_handler(kind, _as_answer)
    _add_text_routes(api, service, key)
    _add_file_routes(api, service, downloads, key)
    _add_facts(api, service, key)
    for path, (name, media_type) in _ASSETS.items():
        api.add_route(path, _asset(name, media_type), include_in_schema=False)
    return api


def _add_text_routes(api: FastAPI, service: Service, key: str | None) -> None:
    @api.post("/translate", response_model=bodies.Translated, openapi_extra=bodies.Translate.described(*_TEXT_BODIES))
    async def translate(request: Request) -> Response:
        """Translate a text or a list of texts."""
        body = await bodies.Translate.of(request, key)
        return JSONResponse(await _unless_hung_up(request, service.translate(body)))

    @api.post(
        "/detect", response_model=list[bodies.DetectedLanguage], openapi_extra=bodies.Texts.described(*_TEXT_BODIES)
    )
    async def detect(request: Request) -> Response:
        """Say which language a text is in."""
        return JSONResponse([service.models.detect((await bodies.Texts.of(request, key)).texts())._asdict()])


def _add_file_routes(api: FastAPI, service: Service, downloads: Downloads, key: str | None) -> None:
    shares: dict[str, float] = {}

    @api.post("/translate_file", openapi_extra=bodies.TranslateFile.described("multipart/form-data"))
    async def translate_file(request: Request) -> dict[str, Any]:
        """Translate a document. The answer's `translatedFileUrl` is where to fetch it."""
        async with request.form(max_files=1, max_fields=20):  # Closing it deletes the upload.
            body = await bodies.TranslateFile.of(request, key)
            downloads.check_room()
            name = PurePosixPath(str(body.upload().filename).replace("\\", "/"))
            suffix = name.suffix.lower()
            try:
                work = service.translate_file(
                    body.upload().file, suffix, body.source, body.target, lambda share: shares.update({body.job: share})
                )
                content, warnings = await _unless_hung_up(request, work)
            finally:
                shares.pop(body.job, None)
        token = downloads.add(content, f"{name.stem[:100]}.{body.target}{suffix}", suffix)
        return {"translatedFileUrl": str(request.url_for("download_file", token=token)), "warnings": warnings}

    @api.get("/progress/{job}")
    async def progress(job: str) -> dict[str, float]:
        """The share that is done of the file that was sent with this `job`."""
        return {"done": shares.get(job, 0.0)}

    @api.post("/explain", openapi_extra=bodies.Explain.described(*_TEXT_BODIES))
    async def explain(request: Request) -> dict[str, str]:
        """Make the page of `nmtx explain` for one sentence. The answer's `url` is where to open it."""
        body = await bodies.Explain.of(request, key)
        downloads.check_room()
        token = downloads.add(await _unless_hung_up(request, service.explain(body)))
        return {"url": str(request.url_for("download_file", token=token))}

    @api.get("/download_file/{token}", response_class=Response)
    async def download_file(token: str) -> Response:
        """Fetch a result. It expires after ten minutes."""
        download = downloads.fetch(token)
        if not download.name:
            return Response(
                download.content, headers={"Content-Security-Policy": "sandbox allow-scripts"}, media_type="text/html"
            )
        headers = {
            "Content-Disposition": f"attachment; filename*=UTF-8''{quote(download.name, safe='', errors='replace')}"
        }
        return Response(download.content, headers=headers, media_type="application/octet-stream")


def _add_facts(api: FastAPI, service: Service, key: str | None) -> None:
    @api.api_route("/languages", methods=["POST"], include_in_schema=False)  # Some clients post their key to it.
    @api.get("/languages")
    async def languages() -> list[dict[str, Any]]:
        """Each language, with those that it can be translated into."""
        return service.models.listed()

    @api.get("/frontend/settings")
    async def frontend_settings() -> dict[str, Any]:
        """What a page needs to know about this server."""
        first = next(iter(service.models.by_languages))
        source, target = ({"code": code, "name": name_of(code)} for code in first)
        return {
            "charLimit": limits.REQUEST_CHARACTERS,
            "frontendTimeout": 150,
            "apiKeys": bool(key),
            "keyRequired": bool(key),
            "suggestions": False,
            "filesTranslation": True,
            "supportedFilesFormat": SUFFIXES,
            "fileSizeLimit": limits.UPLOAD_BYTES,
            "language": {"source": source, "target": target},
        }

    @api.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @api.get("/spec", include_in_schema=False)
    async def spec() -> dict[str, Any]:
        return api.openapi()


def _asset(name: str, media_type: str) -> Callable[[Request], Awaitable[Response]]:
    content = (files(__package__) / "assets" / name).read_bytes()

    async def asset(_: Request) -> Response:
        return Response(content, headers={"Content-Security-Policy": _OWN_FILES_ONLY}, media_type=media_type)

    return asset


async def _unless_hung_up(request: Request, work: Awaitable[T]) -> T:
    async def hang_up() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass
        task.cancel()

    task, watcher = asyncio.ensure_future(work), asyncio.ensure_future(hang_up())
    try:
        return await task
    except asyncio.CancelledError:
        if watcher.done():
            raise watcher.exception() or ClientDisconnect from None
        raise
    finally:
        watcher.cancel()


async def _as_answer(_: Request, error: Exception) -> Response:
    if isinstance(error, NmtxError):
        error = RefusalError(
            413 if isinstance(error, TooLargeError) else 400,
            f"{error.problem} {error.fix[:1].upper()}{error.fix[1:]}".strip(),
        )
    elif isinstance(error, HTTPException):
        error = RefusalError(error.status_code, error.detail)
    assert isinstance(error, RefusalError)
    return error.response()
