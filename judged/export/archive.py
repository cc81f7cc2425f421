"""Puts an export together: problem.yaml, the parts from the other modules, and the zip."""

import itertools
import math
import re
import shutil
import uuid
import zipfile
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from tempfile import mkdtemp
from typing import IO, Any

from msgspec.structs import replace

from judged.export import data, programs, statements, subtasks
from judged.export.model import Export, ExportFormat
from judged.packages.discovery import EXPORT_MARK
from judged.packages.icpc.metadata import read_metadata
from judged.packages.icpc.public import read_translations
from judged.packages.loading import read_package
from judged.packages.model import Package, Problem, ProblemLimits, Test
from judged.packages.polygon.manifest import parse
from judged.packages.programs import SCRIPTS, Programs
from judged.packages.reader import BrokenLink, Reader, repository_of
from judged.packages.testfiles import TestFiles
from judged.statements import booklet

_LIMITS = {
    "output": "output_mib",
    "code": "source_kib",
    "compilation_time": "compile_seconds",
    "compilation_memory": "compile_memory_mib",
    "validation_time": "checker_seconds",
    "validation_memory": "checker_memory_mib",
    "validation_output": "checker_output_mib",
}
_LICENSES = ("public domain", "cc0", "cc by", "cc by-sa", "educational", "permission")
# Those whose code is not the first two letters of Polygon's name.
_POLYGON_LANGUAGES = {"chinese": "zh", "german": "de", "spanish": "es", "portuguese": "pt", "polish": "pl"}
_POLYGON_LANGUAGES |= {"indonesian": "id", "turkish": "tr", "kazakh": "kk", "swedish": "sv", "persian": "fa"}
_AS_THEY_ARE = {"solution", "answer_validators", "input_visualizer", "output_visualizer"}
# What an ICPC package may hold at its root that the export has in some form.
_CARRIED = re.compile(
    r"problem\..*|domjudge-problem\.ini|data|submissions|attachments|include|(problem_)?statement"
    r"|(input|input_format|output)_validators?"
)
_CARRIED_DATA = re.compile(r"sample|secret|bad|(invalid_input|(in)?valid_output)s?|test(data|_group)\.yaml")
_OF_A_TEST = re.compile(r"\.(in|ans|out|yaml|hint|desc|interaction|statement|download)$|\.files/")
_PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".svg", ".pdf")
_MOST_NAMED = 5


def export(package: Package, format: ExportFormat, work: Path) -> Export:
    """The files of a package whose time limit is known. It refuses, by name, what the format lacks."""
    made = Export(package, format)
    _refuse_unknown_features(made)
    placed = data.add_data(made)
    programs.add_validators(made)
    programs.add_solutions(made, placed)
    reader = Reader(Path(package.folder), package.path, repository_of(Path(package.folder)))
    reader = reader.overlaid(package.generated)
    settings, translations = _own_words(made, reader, work)
    statements.add_statements(made, translations, work)
    made.notes += [f"the statement: {finding.message}" for finding in booklet.findings(package)]
    made.add_yaml("problem.yaml", _metadata(made, settings, translations, placed))
    _add_the_rest(made, reader, placed)
    exported = _loaded(made, work).problem
    if package.problem.scored:
        subtasks.check_scores(made, placed, exported)
    if not made.domjudge and (package.problem.scored or package.problem.output_only):
        kind = "scored" if package.problem.scored else "output-only"
        made.notes.append(
            f"BAPCtools will refuse it: that tool takes no {kind} problem, though the format does"
        )
    return made


def write_zip(made: Export, file: IO[bytes], name: str) -> None:
    """DOMjudge wants the files at the top, and 2025-09 in one folder that is named as the zip is."""
    top = "" if made.domjudge else f"{re.sub('[^a-z0-9]', '', name.lower()) or 'problem'}/"
    with zipfile.ZipFile(file, "w") as archive:
        archive.comment = EXPORT_MARK
        for path, content in sorted(made.files.items()):
            entry = zipfile.ZipInfo(top + path)
            entry.compress_type = zipfile.ZIP_DEFLATED
            entry.external_attr = (0o100755 if path.rpartition("/")[2] in SCRIPTS else 0o100644) << 16
            if isinstance(content, bytes):
                archive.writestr(entry, content)
                continue
            entry.file_size = content.stat().st_size
            with content.open("rb") as source, archive.open(entry, "w") as target:
                shutil.copyfileobj(source, target)


def _refuse_unknown_features(made: Export) -> None:
    problem, tests = made.problem, list(made.problem.root.tests())
    scores, asks = subtasks.checker_gives_scores(problem), {test.checker_score for test in tests}
    features: dict[str, object] = {
        "a problem with no statement": problem.statement is None,
        f"reading {problem.input_name} in place of stdin": problem.input_name,
        f"writing {problem.output_name} in place of stdout": problem.output_name,
        "a score that is to be minimised": problem.minimise,
    }
    if made.domjudge:
        features |= {
            "an output-only problem": problem.output_only,
            "files that are included with submissions (include/)": problem.includes,
            "a list of allowed languages": problem.languages,
            "arguments for the submission": any(test.args for test in tests),
            "files beside a test (.files/)": any(test.files for test in tests),
            "a checker that scores only some tests, or by a share": scores and asks != {"required"},
            "an interactor that gives scores": scores and problem.interactor,
            "a multi-pass problem that is interactive or scored": not made.legacy
            and (problem.interactor or problem.scored),
        }
    if found := [name for name, present in features.items() if present]:
        raise made.refusal("; nor ".join(found))


def _own_words(made: Export, reader: Reader, work: Path) -> tuple[dict[str, Any], dict[str, Problem]]:
    """What the model does not hold: the values of problem.yaml, and the problem in each language."""
    problem = made.problem
    if problem.format == "polygon":
        names = [name.get("language", "") for name in parse(reader).findall("names/name")]
        main, *others = sorted(names or ["english"], key=lambda name: name != "english")
        made.notes += [f"the statement in {name} is left out" for name in others]
        return {}, {_POLYGON_LANGUAGES.get(main, main[:2] or "en"): problem}
    metadata = read_metadata(reader, problem.format == "plain")
    files = TestFiles(reader, Path(mkdtemp(dir=work)))
    found = read_translations(Programs(reader, metadata.constants), files, metadata)
    return dict(metadata.settings.values), {
        language: replace(problem, statement=statement, title=title if number and title else problem.title)
        for number, (language, statement, title) in enumerate(found)
    }


def _metadata(
    made: Export, given: dict[str, Any], translations: dict[str, Problem], placed: dict[str, Test]
) -> dict[str, object]:
    problem = made.problem
    traits = {
        "scoring": problem.scored,
        "interactive": problem.interactor,
        "multi-pass": problem.limits.passes > 1,
        "submit-answer": problem.output_only,
    }
    types = [trait for trait, present in traits.items() if present] or ["pass-fail"]
    values: dict[str, object]
    if made.legacy:
        validation = ["custom" if problem.checkers or problem.interactor else "default"]
        validation += ["interactive"] * bool(problem.interactor) + ["score"] * subtasks.checker_gives_scores(
            problem
        )
        flags = {test.checker_args for test in placed.values()}
        values = {
            "name": problem.title,
            "type": "scoring" if problem.scored else None,
            "grading": problem.scored and {"show_test_data_groups": True},
            "validation": " ".join(validation),
            "validator_flags": " ".join(flags.pop()) if len(flags) == 1 else None,
        }
    else:
        values = {
            "problem_format_version": "2023-07-draft" if made.domjudge else "2025-09",
            "name": {language: one.title for language, one in translations.items()},
            "type": types if len(types) > 1 else types[0],
            "languages": list(problem.languages or ()),
            "allow_file_writing": problem.limits.file_writing,
        }
        if problem.embargo_until:
            values["embargo_until"] = datetime.fromtimestamp(problem.embargo_until, UTC).strftime("%FT%TZ")
    values |= _credits(made, given) | {"uuid": _uuid(problem, given), "limits": _limits(made)}
    lost = {"embargo_until": made.legacy and problem.embargo_until, "feedback": problem.feedback}
    made.notes += [f"{key} is left out: the format has no such key" for key in lost if lost[key]]
    return {key: value for key, value in values.items() if value}


def _uuid(problem: Problem, given: dict[str, Any]) -> str:
    try:
        return str(uuid.UUID(str(given.get("uuid"))))
    except ValueError:  # the same for each export of the problem
        return str(uuid.uuid5(uuid.NAMESPACE_OID, f"{problem.slug}/{problem.title}"))


def _credits(made: Export, given: dict[str, Any]) -> dict[str, object]:
    """Who made it and who owns it, under the keys of the export's version."""
    license = str(given.get("license", "unknown")).lower()
    if license not in (*_LICENSES, "unknown"):
        made.notes.append(f"the license {license} is left out: the format does not list it")
    common = {"license": license in _LICENSES and license, "rights_owner": given.get("rights_owner")}
    people, source = _plain(given.get("credits") or given.get("author")), _plain(given.get("source"))
    keywords = _plain(given.get("keywords")) or []
    keywords = keywords.split() if isinstance(keywords, str) else keywords
    if not made.legacy:
        if isinstance(source, str) and given.get("source_url"):
            source = {"name": source, "url": given["source_url"]}
        return common | {
            "credits": people,
            "source": source,
            "keywords": keywords,
            "version": given.get("version"),
        }
    url = source.get("url") if isinstance(source, dict) else given.get("source_url")
    authors = people.get("authors") if isinstance(people, dict) else people
    words = {"author": _names(authors), "source": _names(source), "keywords": " ".join(map(str, keywords))}
    return common | words | {"source_url": source and url}


def _plain(value: Any) -> Any:
    """A value of the YAML reader in the types that the writer takes."""
    if isinstance(value, dict):
        return {key: _plain(one) for key, one in value.items()}
    return list(map(_plain, value)) if isinstance(value, list) else value


def _names(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_names, value))
    return str((value.get("name") if isinstance(value, dict) else value) or "")


def _limits(made: Export) -> dict[str, object]:
    stated, rule, usual = made.problem.limits, made.package.time_rule, ProblemLimits()
    if made.problem.protocol == "testlib":  # the script keeps the output in a file
        stated = replace(stated, checker_output_mib=max(stated.checker_output_mib, stated.output_mib + 1))
    limits: dict[str, object] = {"memory": stated.memory_mib}
    limits |= {
        key: value
        for key, name in _LIMITS.items()
        if (value := getattr(stated, name)) != getattr(usual, name)
    }
    if stated.passes > 1:
        limits["validation_passes"] = stated.passes
    if not stated.time_ms:
        return limits
    if made.domjudge:
        made.files[".timelimit"] = f"{stated.time_ms / 1000:g}\n".encode()
        made.files["domjudge-problem.ini"] = f"timelimit = {stated.time_ms / 1000:g}\n".encode()
    if made.legacy:
        return limits | {
            "time_multiplier": rule.lower_multiplier,
            "time_safety_margin": rule.upper_multiplier,
        }
    # Margins are a promise only in 2025-09, so a package of another format makes none.
    lower, upper = (rule.lower_multiplier, rule.upper_multiplier) if rule.strict else (1.0, 1.0)
    return limits | {
        "time_limit": stated.time_ms / 1000,
        "time_resolution": math.gcd(stated.time_ms, rule.resolution_ms) / 1000,
        "time_multipliers": {"ac_to_time_limit": lower, "time_limit_to_tle": upper},
    }


def _add_the_rest(made: Export, reader: Reader, placed: dict[str, Test]) -> None:
    """Attachments, included files, and the folders that judge never reads. What is left over is named."""
    for name, file in made.problem.attachments.items():
        if name.startswith("sample/") and not made.domjudge:  # a download in place of the sample's own file
            if ".files/" not in name and made.files.get(f"data/{name}"):
                made.files[f"data/{name}.download"] = Path(file.path)
        else:
            made.files[f"attachments/{name.replace('/', '-') if made.domjudge else name}"] = Path(file.path)
    for language, files in made.problem.includes.items():
        made.add_folder(f"include/{language}", files)
    if made.problem.language_multipliers:
        made.notes.append("the time limit is the same for every language there, unlike in a plain folder")
    if not made.from_icpc:
        return
    left = [name for names in reader.names("") for name in names if not _CARRIED.fullmatch(name)]
    # Neither the judge's own output is a loss, nor are rules whose tests are exported.
    spent = [f"{made.problem.slug}.{end}" for end in ("pdf", "html", "zip")]
    spent += ["generators", "generators.yaml"] * bool(made.package.generated)
    left = [name for name in left if name not in spent]
    for folder in () if made.domjudge else sorted(_AS_THEY_ARE.intersection(left)):
        with suppress(BrokenLink):
            made.add_folder(folder, Programs(reader, read_metadata(reader, False).constants).files(folder))
            left.remove(folder)
    in_data = (name for names in reader.names("data") for name in names)
    left += sorted(f"data/{name}" for name in in_data if not _CARRIED_DATA.fullmatch(name))
    left += _add_illustrations(made, reader, placed)
    if made.domjudge and made.package.self_tests:
        left.append("the validators' own tests")
    if left:
        made.notes.append(f"not exported: {', '.join(left)}")


def _add_illustrations(made: Export, reader: Reader, placed: dict[str, Test]) -> list[str]:
    """Adds the picture beside each test. Returns the other files among the tests, which are left out."""
    stems = {f"data/{test.name}" for test in placed.values()}
    for (name, test), end in itertools.product(placed.items(), _PICTURES):
        if reader.exists(path := f"data/{test.name}{end}"):
            made.files[f"data/{name}{end}"] = Path(reader.locate(path))
    paths = (f"data/{top}/{name}" for top in ("sample", "secret") for name in reader.walk(f"data/{top}"))
    left = [
        path
        for path in paths
        if not _OF_A_TEST.search(path) and not (path.endswith(_PICTURES) and path.rpartition(".")[0] in stems)
    ]
    return left if len(left) <= _MOST_NAMED else [*left[:_MOST_NAMED], "and more files among the tests"]


def _loaded(made: Export, work: Path) -> Package:
    """The export as a judge would read it, with no test copied."""
    folder, hosted = Path(mkdtemp(dir=work)), {}
    for path, content in made.files.items():
        if isinstance(content, bytes):
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(content)
        else:
            hosted[path] = str(content.absolute())
    return read_package(Reader(folder, str(folder), None).overlaid(hosted), Path(mkdtemp(dir=work)))
