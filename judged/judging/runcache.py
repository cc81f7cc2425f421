"""The former name of `known`, until `judge run` uses that."""

from judged.judging.known import KnownResults


class RunCache:
    def __init__(self, cache: None) -> None:
        self.run = KnownResults()
