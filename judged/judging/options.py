from msgspec import Struct


class Options(Struct, frozen=True, kw_only=True, omit_defaults=True):
    all_tests: bool = False  # go on past failures; the verdict and the score stay the same
    samples_only: bool = False
    input: bytes | None = None  # run once on this, unchecked, in place of the tests
    input_shown_bytes: int = 64 << 10  # how much of that run's output to keep
    jury: bool = False  # one of the package's own solutions
    owner: str = ""  # who sent it; owners share no cached builds, whose speed would give one away to another
    time_multipliers: dict[str, float] = {}  # by language id; these replace the profiles'
    budget_seconds: float | None = None  # no test starts later than this; the verdict is then IE
