from judged.errors import InputError


class CompileError(Exception):
    """The source's own fault. `message` is for its author."""

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.message = message


class MissingToolchain(InputError):
    """The source is in a real language, but not one that this host can run."""
