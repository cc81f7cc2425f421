import pytest
from hypothesis import given
from hypothesis import strategies as st

from judged.languages import languages
from judged.similarity.corpus import Corpus
from judged.similarity.fingerprints import grams
from judged.similarity.report import evidence
from judged.similarity.syntax import syntax_of
from judged.similarity.tokens import decode, lexer
from tests.similarity.programs import STYLES, hand_ins, solution


def words(text, extension):
    lex = lexer(syntax_of(f"a.{extension}"))
    return [word for word in lex.words(text) if word.strip() and chr(lex[word] & 255) != "c"]


def hashes(content, extension="cpp"):
    """Those of the shape."""
    found = grams({"a": content}, syntax_of(f"a.{extension}")).hashes
    return found[found % 2 == 0]


def test_every_judged_language_has_a_syntax():
    for language in languages().values():
        assert syntax_of("a" + language.extensions[0]), language.id


@pytest.mark.parametrize(
    ("extension", "text", "expected"),
    [
        ("c", 'a /* " */ "/* \\" //" \'"\' // b', ["a", '"/* \\" //"', "'\"'"]),
        ("cpp", '#include <set>\nstd::x R"(a"b)" 1\'000', ["x", 'R"(a"b)"', "1'000"]),
        ("cpp", "a\n#if 0\nb\n#endif\nc", ["a", "c"]),
        ("java", '@Override """a\n"b""" x', ['"""a\n"b"""', "x"]),
        ("java", "a$b + Zoe\u0308", ["a$b", "+", "Zoe\u0308"]),
        ("cs", '@"a\\" + $"b"', ['@"a\\"', "+", '$"b"']),
        ("kt", "a /* b /* c */ d */ e", ["a", "e"]),
        ("go", "`a\n//b` := 1.5e3", ["`a\n//b`", ":=", "1.5e3"]),
        ("rs", "&'a str 'x' r#\"\"\"#", ["&", "'", "a", "str", "'x'", 'r#"""#']),
        ("js", "s.split(/'/); $a / b", ["s", ".", "split", "(", "/'/", ")", ";", "$a", "/", "b"]),
        ("py", "a // b # c\nrb'''#\n''' größe", ["a", "/", "/", "b", "rb'''#\n'''", "größe"]),
        ("rb", "=begin\na\n=end\n@b # c\n__END__\nd", ["@b"]),
        ("hs", "f' 'x' {- a {- b -} c -} g -- h", ["f'", "'x'", "g"]),
    ],
)
def test_comments_are_told_from_code_and_literals_stay_whole(extension, text, expected):
    assert words(text, extension) == expected


@pytest.mark.parametrize("extension", ["cpp", "py"])
def test_how_a_file_was_saved_does_not_matter(extension):
    clean = solution(1, extension).encode()
    gbk_comment = STYLES[extension].comment.encode() + "注释\n".encode("gbk")
    for saved in (
        clean.replace(b"\n", b"\r\n"),
        clean.replace(b"\n", b"\r"),
        clean.replace(b"    ", b"\t"),
        clean.replace(b"\n", b"  \n\n"),
        clean.rstrip(),
        b"\xef\xbb\xbf" + clean,
        gbk_comment + clean,
    ):
        assert hashes(saved, extension).tolist() == hashes(clean, extension).tolist() != []


def test_names_do_not_matter_but_their_pattern_does():
    original = hashes(b"a[i] = a[j] + 1").tolist()
    assert hashes(b"xs[p] = xs[q] + 7").tolist() == original
    assert hashes(b"a[i] = b[i] + 1").tolist() != original


def test_braces_types_and_line_breaks_do_not_matter():
    compact = b"int f(int n){for(int i=0;i<n;i++)s+=a[i]*i;return s;}"
    spread = b"static long long f(const long n)\n{\nfor (auto i = 0; i < n; i++) {\n"
    spread += b"s += (a[i] * i);\n}\nreturn s; }"
    assert hashes(compact).tolist() == hashes(spread).tolist() != []


HOSTILE = [
    *"(){}[<'\"`\\/#a1\n ",
    *["/*", "{-", "=/", "r#", 'R"(', "<<~A", '"\\', "'\\", "a<", "a=", "a::", "#[", "f(){", "def a(", "1'"],
    *["1.", "\n ", '"""', "throws ", "a<b> ", "main(){", "int main(){", "static ", "class a{"],
]


@pytest.mark.parametrize("extension", sorted(STYLES.keys() - {"c"}))
@pytest.mark.timeout(120)
def test_hostile_text_is_split_without_backtracking(extension):
    """At this size one quadratic pattern would outlast the timeout."""
    lex = lexer(syntax_of(f"a.{extension}"))
    for piece in HOSTILE:
        assert lex.words(piece * (100_000 // len(piece)))[-1] == ""


@pytest.mark.parametrize("text", ["int main(){" * 5000 + "}" * 5000, "a=b+c;" * 20_000, "{" * 50_000])
def test_deep_or_repetitive_programs_are_compared_and_shown(text):
    corpus = Corpus(hand_ins({"a": text + solution(1), "b": text + solution(1)}))
    (pair,) = corpus.compare().pairs
    assert evidence(corpus, pair).passages


@given(st.sampled_from(sorted(STYLES)), st.lists(st.sampled_from([*HOSTILE, ";", "\r", "\0", "é", "\x85"])))
def test_the_evidence_shows_any_text_unchanged(extension, pieces):
    text = solution(1, extension) + "".join(pieces)
    corpus = Corpus(hand_ins({"a": text, "b": text}, extension))
    (pair,) = corpus.compare(0).pairs
    shown = ["".join(piece for _, piece in line.pieces) for line in evidence(corpus, pair).a]
    assert shown == decode(text.encode()).removesuffix("\n").split("\n")
