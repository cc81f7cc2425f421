"""A test's description and hint."""

import msgspec

from tests.packages.making import MODERN, by_name, findings, icpc


def notes(package):
    return {name: (test.description, test.hint) for name, test in by_name(package).items()}


def test_they_come_from_a_tests_own_settings(loaded):
    package = loaded(icpc(MODERN, {"data/secret/1.yaml": "description: 42\nhint: |\n  Think.\n  Again.\n"}))
    assert notes(package) == {"sample/1": ("", ""), "secret/1": ("42", "Think.\nAgain.")}
    assert not package.findings


def test_the_legacy_files_are_read_as_windows_saves_them(loaded):
    files = {"data/secret/1.desc": "Größe\r\n".encode("utf-16"), "data/secret/1.hint": "\ufeffOne\r\ntwo\r\n"}
    assert notes(loaded(icpc("", files)))["secret/1"] == ("Größe", "One\ntwo")


def test_what_cannot_be_shown_is_named_and_the_package_still_loads(loaded):
    package = loaded(icpc(MODERN, {"data/secret/1.yaml": "hint: [1, 2]", "data/sample/1.desc": "x" * 5000}))
    assert notes(package) == {"sample/1": ("x" * 4000, ""), "secret/1": ("", "")}
    assert findings(package) == {
        ("bad-metadata", "data/secret/1.yaml"),
        ("bad-metadata", "data/sample/1.desc"),
    }


def test_a_problem_without_them_is_encoded_as_before(loaded):
    encoded = msgspec.json.encode(loaded(icpc(MODERN)).problem)
    assert not [key for key in (b'"hint"', b'"description"', b'"function"') if key in encoded]
