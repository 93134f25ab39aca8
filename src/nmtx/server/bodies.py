"""The requests and answers of the API. A request may be JSON, a form, or a query string."""

import json
import secrets
from typing import Annotated, Any, Literal, Self
from urllib.parse import parse_qs

from pydantic import BaseModel, BeforeValidator, Field, ValidationError
from starlette.datastructures import UploadFile
from starlette.requests import Request

from nmtx import limits
from nmtx.server.refusal import RefusalError, too_large

Code = Annotated[str, Field(min_length=1, max_length=35)]


class Body(BaseModel):
    api_key: Annotated[str, BeforeValidator(str)] = ""

    @classmethod
    async def of(cls, request: Request, key: str | None) -> Self:
        values = {name: value for name, value in (await _values(request)).items() if value not in (None, "", [])}
        given = str(values.get("api_key") or request.headers.get("authorization", "").removeprefix("Bearer "))
        if key and not secrets.compare_digest(given.encode(errors="replace"), key.encode(errors="replace")):
            raise RefusalError(403, "Invalid API key") if given else RefusalError(400, "This server needs an api_key.")
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problem = error.errors()[0]
            name = problem["loc"][0]
            cause = f"missing {name} parameter" if problem["type"] == "missing" else f"{name}: {problem['msg']}"
            raise RefusalError(400, f"Invalid request: {cause}") from None

    @classmethod
    def described(cls, *types: str) -> dict[str, Any]:
        """For the OpenAPI description."""
        content = {each: {"schema": cls.model_json_schema()} for each in types}
        return {"requestBody": {"required": True, "content": content}}


class Texts(Body):
    q: str | list[str]

    def texts(self) -> list[str]:
        texts = [self.q] if isinstance(self.q, str) else self.q
        if len(texts) > limits.REQUEST_TEXTS:
            raise too_large("list", limits.REQUEST_TEXTS, "texts")
        if sum(map(len, texts)) > limits.REQUEST_CHARACTERS:
            raise too_large("text", limits.REQUEST_CHARACTERS, "characters")
        return texts


class Translate(Texts):
    source: Code = Field(description="A language's code, or `auto`.")
    target: Code
    format: Literal["text", "html"] = "text"
    alternatives: int = Field(0, le=limits.ALTERNATIVES)


class Explain(Body):
    q: str = Field(max_length=limits.EXPLAINED_CHARACTERS)
    source: Code
    target: Code


class TranslateFile(Body):
    file: Annotated[Any, Field(json_schema_extra={"type": "string", "format": "binary"})]
    source: Code
    target: Code
    job: str = Field("", max_length=64, description="Any secret name, under which `/progress` then knows it.")

    def upload(self) -> UploadFile:
        if not isinstance(self.file, UploadFile) or not self.file.filename:
            raise RefusalError(400, "Invalid request: empty file")
        return self.file


class DetectedLanguage(BaseModel):
    confidence: float
    language: str


class Translated(BaseModel):
    """Each is a list if `q` was."""

    translatedText: str | list[str]
    detectedLanguage: DetectedLanguage | list[DetectedLanguage] | None = None
    alternatives: list[str] | list[list[str]] | None = None


class Error(BaseModel):
    error: str


async def _values(request: Request) -> dict[str, Any]:
    kind = request.headers.get("content-type", "")
    try:
        values = _fields(request.scope["query_string"])
        if kind.startswith("multipart/"):
            form = await request.form(max_files=1, max_fields=20, max_part_size=limits.REQUEST_BYTES)
            return values | {name: form.getlist(name) if form.getlist(name)[1:] else form[name] for name in form}
        body = await request.body()
        if not body.lstrip().startswith((b"{", b"[")):  # curl sends JSON as a form unless it is told otherwise.
            return values | _fields(body)
        values |= json.loads(body).items()
        json.dumps(values, ensure_ascii=False).encode()  # An escape can stand for half a character.
        return values
    except (ValueError, AttributeError, RecursionError):
        raise RefusalError(400, "Invalid request: it is not a JSON object or a form, in UTF-8") from None


def _fields(encoded: bytes) -> dict[str, Any]:
    """Starlette would read bytes that are not escaped as Latin-1. A repeated field is a list."""
    fields = parse_qs(encoded.decode(), errors="strict", max_num_fields=limits.REQUEST_TEXTS + 20)
    return {name: values if len(values) > 1 else values[0] for name, values in fields.items()}
