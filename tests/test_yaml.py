import pytest

from judged.yaml import YamlError, parse_yaml


def test_scalars_stay_text():
    text = "no: no\nlength: 5:00:00\npassword: 007\neps: 1e-6\nquoted: 'null'\nnothing:\nnone: ~"
    scalars = {"no": "no", "length": "5:00:00", "password": "007", "eps": "1e-6", "quoted": "null"}
    assert parse_yaml(text) == scalars
    assert parse_yaml(text, keep_nulls=True) == scalars | {"nothing": None, "none": None}


def test_own_keys_beat_merged_ones_and_the_first_merged_mapping_wins():
    text = "a: &a {x: 1, y: 1, w: 1}\nb: &b {y: 2, z: 2}\nc: {x: 3, w: ~, <<: [*a, *b]}"
    assert parse_yaml(text)["c"] == {"x": "3", "y": "1", "z": "2"}


def test_thousands_of_rows_can_share_one_anchor():
    rows = parse_yaml("- &all {type: team}\n" + "".join(f"- {{<<: *all, id: {n}}}\n" for n in range(5000)))
    assert (rows[-1], rows[-1].line) == ({"type": "team", "id": "4999"}, 5001)


def test_a_repeated_key_is_an_error_unless_the_caller_takes_it():
    with pytest.raises(YamlError, match=r"line 3.*'a' is given twice"):
        parse_yaml("a: 1\nb: 1\na: 2")
    told = []
    assert parse_yaml("a: 1\nb: 1\nb: 1\na: 2", repeated=told.append) == {"a": "2", "b": "1"}
    assert told == ["a"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_from_windows(encoding):
    assert parse_yaml("a: é\r\nb: [1]\r\n".encode(encoding)) == {"a": "é", "b": ["1"]}


def test_json():
    assert parse_yaml('[\n\t{"name": "\\ud83e\\udda6", "n": 1}\n]') == [{"name": "🦦", "n": "1"}]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("a:\n\tb: 1", "line 2.*has tabs"),
        ("a: 1\n---\nb: 2", "several documents"),
        ("a: é".encode("latin-1"), "not UTF-8"),
        ("[" * 100_000, "nest"),
        ("a: &a " + "[" * 20 + "]" * 20 + "\nb: " + "[" * 20 + "*a" + "]" * 20, "aliases"),
        ("a: {<<: 1}", "takes mappings"),
        ("[a]: 1", "not text"),
    ],
    ids=range(7),
)
def test_a_broken_file_names_the_cause(data, cause):
    with pytest.raises(YamlError, match=cause):
        parse_yaml(data)
