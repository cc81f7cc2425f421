import math
import re
import subprocess
import sys
import tracemalloc
from unittest import mock

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from judged.judging import tokens
from judged.judging.tokens import compare, parse_flags
from judged.judging.tokens_numbers import long_number, number

CASE = "case_sensitive"
SPACE = "space_change_sensitive"
FLOAT = "float_tolerance 1e-6"
GRAMMAR = re.compile(rb"[+-]?(\d*\.\d+|\d+\.|\d+)([eE][+-]?\d+)?")


@pytest.fixture(scope="module")
def check(tmp_path_factory):
    path = tmp_path_factory.mktemp("tokens") / "answer"

    def check(output, answer, flags=""):
        path.write_bytes(answer)
        return compare(output, path, tuple(flags.split()))

    return check


@pytest.mark.parametrize(
    ("output", "answer", "flags"),
    [
        (b"", b"", ""),
        (b"\n \n", b"", ""),
        (b"1\t2\v3\f4\r\n5", b"1 2 3 4 5\n", CASE),
        (b"Yes\n", b"YES\n", ""),
        (b"yes  no\n", b"YES  NO\n", SPACE),
        (b"1.0000001 \n", b"1 \n", f"{SPACE} {FLOAT}"),
        (b"+1 01 1. .5 5E-1 -0", b"1 1 1 0.5 0.5 0", "float_tolerance 0"),
        (b"Case #1: 2.0000001", b"case #1: 2", FLOAT),
        (b"inf NaN 1e999", b"inf nan 1e999", FLOAT),
        (b"1.5", b"1", "float_absolute_tolerance 0.5"),
        (b"-50", b"-100", "float_relative_tolerance 0.5"),
        (b"0.1 1100", b"0 1000", "float_absolute_tolerance 0.1 float_relative_tolerance 0.1"),
        (b"1.4", b"1", f"{FLOAT} float_absolute_tolerance 0.5"),
    ],
)
def test_accepted(check, output, answer, flags):
    assert check(output, answer, flags) is None


@pytest.mark.parametrize(
    ("output", "answer", "flags", "message"),
    [
        (b"8\n", b"7\n", "", "line 1: expected 7, got 8"),
        (b"1\n\n2 4\n", b"1 2 3\n", "", "line 3: expected 3, got 4"),
        (b"No\n", b"YES\n", "", "line 1: expected YES, got No"),
        (b"yes\n", b"YES\n", CASE, "line 1: expected YES, got yes"),
        ("É".encode(), "é".encode(), "", "line 1: expected é, got É"),
        (b"1.0", b"1", "", "line 1: expected 1, got 1.0"),
        (b"12", b"1 2", "", "line 1: expected 1, got 12"),
        (b"", b"7\n", "", "line 1: expected 7, got the end of the output"),
        (b"1\n", b"1\n2\n", "", "line 2: expected 2, got the end of the output"),
        (b"1\n2\n", b"1\n", "", "line 2: expected the end of the output, got 2"),
        (b"1\n2\n", b"1 2\n", SPACE, "line 1: expected a space, got a line break"),
        (b" 1", b"1", SPACE, "line 1: expected 1, got a space"),
        (b"1", b"1\n", SPACE, "line 1: expected a line break, got the end of the output"),
        (b"-100", b"-50", "float_relative_tolerance 0.5", "line 1: expected -50, got -100"),
        (b"1e-9", b"0", "float_relative_tolerance 0.5", "line 1: expected 0, got 1e-9"),
        (b"1001", b"1000", "float_absolute_tolerance 0.5", "line 1: expected 1000, got 1001"),
        (b"0", b"inf", FLOAT, "line 1: expected inf, got 0"),
        (b"2e999", b"1e999", FLOAT, "line 1: expected 1e999, got 2e999"),
        (b"1,2 3", b"1 2,3", FLOAT, "line 1: expected 1, got 1,2"),
        (b"7\0", b"7", "", r"line 1: expected 7, got 7\x00"),
        (b"\x1b[2J\xff\xe2\x80\xae", b"7", "", r"line 1: expected 7, got \x1b[2J\xff\u202e"),
        (b"x" * 99, b"7", "", f"line 1: expected 7, got {'x' * 40}..."),
        (b"x" * 99 + b"b", b"X" * 99, "", f"line 1: expected ...{'X' * 20}, got ...{'x' * 20}b"),
    ],
)
def test_the_first_difference_is_named(check, output, answer, flags, message):
    assert check(output, answer, flags) == message


@pytest.mark.parametrize(
    "word", ["nan", "inf", "-inf", "0x1p0", "1e999", "1_0", "1e", ".", "1,0", "true", "\u0661"]
)
def test_only_decimals_are_numbers(check, word):
    assert check(word.encode(), b"1.0", "float_tolerance 1e300") == f"line 1: expected 1.0, got {word}"


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("ignore_case", "no flag 'ignore_case'"),
        ("float_tolerance", "needs a number"),
        ("float_tolerance nan", "not 'nan'"),
        ("float_absolute_tolerance -1", "not '-1'"),
        ("float_relative_tolerance case_sensitive", "not 'case_sensitive'"),
    ],
)
def test_bad_flags_are_refused(flags, cause):
    with pytest.raises(ValueError, match=cause):
        parse_flags(tuple(flags.split()))


BIG = 8_000_000
LARGE = {
    "blank lines": lambda: (b"\n" * BIG + b"8", b"7", "", f"line {BIG + 1}: expected 7, got 8"),
    "blank lines in the answer": lambda: (b"7", b"\n" * BIG + b"7", "", None),
    "blank lines that matter": lambda: (
        b"7" + b"\n" * BIG,
        b"7\n",
        SPACE,
        "line 2: expected the end of the output, got a line break",
    ),
    "one word": lambda: (b" " + b"a" * BIG, b"A" * BIG, "", None),
    "one wrong word": lambda: (
        b"1" * BIG + b"2",
        b"1" * BIG + b"3",
        FLOAT,
        f"line 1: expected ...{'1' * 20}3, got ...{'1' * 20}2",
    ),
    "many decimals": lambda: (b"0." + b"3" * BIG, b"0.3333333", FLOAT, None),
    "leading zeros": lambda: (b"7", b"0" * BIG + b"7", FLOAT, None),
    "long exponent": lambda: (b"1" + b"0" * BIG + b"e-" + b"0" * BIG + b"%d" % BIG, b"1", FLOAT, None),
    "many words": lambda: (b"abcdefghijklmno\n" * (BIG // 16), b"ABCDEFGHIJKLMNO " * (BIG // 16), "", None),
}


@pytest.mark.parametrize("name", LARGE)
def test_memory_stays_bounded(check, name):
    output, answer, flags, message = LARGE[name]()
    tracemalloc.start()
    try:
        assert check(output, answer, flags) == message
        assert tracemalloc.get_traced_memory()[1] < BIG // 4
    finally:
        tracemalloc.stop()


def test_importing_loads_nothing_heavy():
    code = "import sys, judged.judging.tokens; sys.exit('numpy' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def plain_number(token):
    return float(token) if GRAMMAR.fullmatch(token) and math.isfinite(float(token)) else None


def plain_wrong_line(output, answer, case, space, absolute, relative):
    """The format's rules at their plainest: the line of the first difference, or None."""
    got, expected = (list(re.finditer(rb"\S+|\s" if space else rb"\S+", text)) for text in (output, answer))

    def line(match):
        return match.string.count(b"\n", 0, match.start()) + 1

    for mine, theirs in zip(got, expected, strict=False):
        s, a = plain_number(mine[0]), plain_number(theirs[0])
        if a is not None and (absolute, relative) != (None, None):
            same = s is not None and (
                (absolute is not None and abs(s - a) <= absolute)
                or (relative is not None and abs(s - a) <= relative * abs(a))
            )
        else:
            same = mine[0] == theirs[0] if case else mine[0].lower() == theirs[0].lower()
        if not same:
            return line(mine)
    left_over = got[len(expected) :] + expected[len(got) :]
    return line(left_over[0]) if left_over else None


ALIKE = [
    b"1 1.0 +1 01 1. 10e-1 0.1E+1 1.0000001 1.5 000.00100e003",
    b"0 -0 .0 0e999 1e-999 0.25 -1e-7",
    b"-100 -1E2 -100.00001 -150 -50",
    b"yes YES Yes yesyesyesyes YESyesYESyes",
    b"inf INF 1e999 1E999 2e999 nan 1e308 -1e308",
    b"1,0 1,00 1_0 10 1e e1 1.0.0 - \xff \0",
]
twins = st.sampled_from(ALIKE).flatmap(lambda row: st.tuples(*[st.sampled_from(row.split())] * 2))
gaps = st.sampled_from([b" ", b"\n", b"\r\n", b"\t\v\f", b"\n" * 9, b""])


def same(strategy):
    return strategy.map(lambda value: (value, value))


@st.composite
def similar_texts(draw):
    recased = twins.map(lambda pair: (pair[0].lower(), pair[0].upper()))
    words = draw(st.sampled_from([twins, recased, twins | same(twins.map(max))]))
    spaces = draw(st.sampled_from([same(gaps), st.tuples(gaps, gaps)]))
    rows = draw(st.lists(st.tuples(spaces, words), max_size=10))
    parts = [part for row in rows for part in row] + [draw(spaces | twins)]
    return b"".join(part[0] for part in parts), b"".join(part[1] for part in parts)


bounds = st.sampled_from([None, 0.0, 1e-6, 0.5, 2.0])


@settings(max_examples=600)
@given(similar_texts(), st.booleans(), st.booleans(), bounds, bounds)
def test_every_chunk_size_agrees_with_the_plain_rules(check, texts, case, space, absolute, relative):
    flags = [CASE] * case + [SPACE] * space
    flags += [f"float_absolute_tolerance {absolute}"] * (absolute is not None)
    flags += [f"float_relative_tolerance {relative}"] * (relative is not None)
    messages = set()
    for size in (1, 2, 3, 7, 16, tokens.CHUNK):
        with mock.patch.object(tokens, "CHUNK", size):
            messages.add(check(*texts, " ".join(flags)))
    (message,) = messages
    line = message and int(re.match(r"line (\d+): ", message)[1])
    assert line == plain_wrong_line(*texts, case, space, absolute, relative)


@settings(max_examples=400)
@given(
    st.text("0019+-.eE,", min_size=1, max_size=8)
    | st.from_regex(r"[+-]?[0-9]{1,40}(\.[0-9]{0,40})?([eE][+-]?[0-9]{1,25})?", fullmatch=True)
    | st.floats().map(repr)
    | st.integers(-(10**320), 10**320).map(str)
)
@example("0." + "0" * 20_000 + "1e" + "9" * 800)
@example("1E+400")
@example("9" * 400)
def test_both_number_parsers_agree_with_the_grammar(text):
    token = text.encode()
    assert number(token) == plain_number(token)
    assert long_number(lambda start, size: token[start : start + size], 0, len(token)) == plain_number(token)
