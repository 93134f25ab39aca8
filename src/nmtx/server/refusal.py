"""An answer other than 200, in LibreTranslate's form."""

from starlette.responses import JSONResponse


class RefusalError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status, self.message = status, message

    def response(self) -> JSONResponse:
        headers = {"Retry-After": "1"} if self.status in (429, 503) else None
        return JSONResponse({"error": self.message}, self.status, headers)


def too_large(what: str, limit: int, unit: str) -> RefusalError:
    return RefusalError(413, f"The {what} is over the limit of {limit:,} {unit}. Split it.")


def busy() -> RefusalError:
    return RefusalError(429, "The server has all the work that it can hold. Try again in a moment.")
