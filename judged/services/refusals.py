"""Why the daemon says no. A plain InputError is a 400."""

from collections.abc import Mapping
from typing import TypeVar

import msgspec

from judged.errors import InputError

T = TypeVar("T")


class Refusal(InputError):
    """A request that is turned down, with the HTTP status and the code that the caller is given."""

    def __init__(self, status: int, code: str, message: str, retry_after: int | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.code = code
        self.headers = {} if retry_after is None else {"Retry-After": str(retry_after)}


def not_found(what: str) -> Refusal:
    """A 404. What exists but is none of the caller's business gets one too, so that the two look alike."""
    return Refusal(404, "not_found", f"there is no {what}")


def forbidden(message: str) -> Refusal:
    return Refusal(403, "forbidden", message)


def conflict(message: str) -> Refusal:
    return Refusal(409, "conflict", message)


def too_large(message: str) -> Refusal:
    return Refusal(413, "too_large", message)


def converted(values: Mapping[str, object], shape: type[T], what: str = "form") -> T:
    """The request that these values make up, with numbers and flags read from text. Refuses a misfit."""
    try:
        return msgspec.convert(values, shape, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"bad {what}: {error}") from None
