"""Why the daemon says no. A plain InputError is a 400."""

from judged.errors import InputError


class Refusal(InputError):
    """A request that is turned down, with the HTTP status and the code that the caller is given."""

    def __init__(self, status: int, code: str, message: str, retry_after: int | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.code = code
        self.retry_after = retry_after


def not_found(what: str) -> Refusal:
    """A 404. What exists but is none of the caller's business gets one too, so that the two look alike."""
    return Refusal(404, "not_found", f"there is no {what}")


def forbidden(message: str) -> Refusal:
    return Refusal(403, "forbidden", message)


def conflict(message: str) -> Refusal:
    return Refusal(409, "conflict", message)


def too_large(message: str) -> Refusal:
    return Refusal(413, "too_large", message)
