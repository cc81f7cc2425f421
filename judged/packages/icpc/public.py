"""What contestants are shown: the statement, the samples and the attachments."""

import re
from collections.abc import Iterator

from judged.packages.icpc.metadata import Metadata
from judged.packages.model import File, Sample, Statement
from judged.packages.programs import Programs
from judged.packages.reader import MIB, Reader, join
from judged.packages.statement import FORMATS, with_images, with_inputs
from judged.packages.testfiles import TestFiles
from judged.source import unmarked

_STATEMENT = re.compile(
    r"(?:problem|statement)(?:[._]([a-z]{2,3}(?:-[a-z]{2})?))?\.(md|tex|pdf|html|txt)", re.I
)
_TEX_CONSTANT = re.compile(rb"\\constant\{([\w.]+)\}")
_TEX_TITLES = (r"%%\s*plainproblemname:(.*)", r"(?m)^[^%\n]{0,80}\\problemname\{(.{1,200})\}")
_SHOWN = re.compile(r"(.+)\.(in|in\.statement|interaction)")


def read_statement(programs: Programs, files: TestFiles, metadata: Metadata) -> tuple[Statement | None, str]:
    """The statement, in English if there is a choice, and the title that it gives."""
    reader = programs.reader
    folder, matches = _statement_files(reader, metadata)
    if not matches:
        return None, ""
    usual = "statement" if metadata.modern else "problem_statement"
    if folder not in (usual, ""):
        reader.warn("other-version", folder, f"this version of the format calls it {usual}/")
    named = metadata.settings.values.get("name")
    languages = {match[1] or "en" for match in matches}
    if isinstance(named, dict) and folder and named.keys() != languages:
        message = (
            f"name is given in {', '.join(sorted(named))}, but statements in {', '.join(sorted(languages))}"
        )
        reader.warn("bad-metadata", metadata.settings.path, message)
    return _statement(programs, files, metadata, folder, matches[0][0])


def read_translations(
    programs: Programs, files: TestFiles, metadata: Metadata
) -> Iterator[tuple[str, Statement, str]]:
    """Each language with its statement and title, starting with that of `read_statement`."""
    folder, matches = _statement_files(programs.reader, metadata)
    named = metadata.settings.values.get("name")
    for language in dict.fromkeys(match[1] or "en" for match in matches):
        name = next(match[0] for match in matches if (match[1] or "en") == language)
        statement, title = _statement(programs, files, metadata, folder, name)
        yield language, statement, str(named.get(language) or title) if isinstance(named, dict) else title


def _statement_files(reader: Reader, metadata: Metadata) -> tuple[str, list[re.Match[str]]]:
    """The folder of the statements, and their names, best first."""
    for folder in (*("statement", "problem_statement")[:: 1 if metadata.modern else -1], ""):
        if matches := [match for name in reader.names(folder)[0] if (match := _STATEMENT.fullmatch(name))]:
            break
    matches.sort(key=lambda m: ((m[1] or "en")[:2] != "en", FORMATS.index(m[2].lower()), m[0]))
    return folder, matches


def _statement(
    programs: Programs, files: TestFiles, metadata: Metadata, folder: str, name: str
) -> tuple[Statement, str]:
    reader, path, text = programs.reader, join(folder, name), ""
    main = reader.file(path)
    if not path.lower().endswith(".pdf"):
        tex = path.endswith(".tex")
        data = programs.read(path, _TEX_CONSTANT, 16 * MIB) if tex else programs.read(path, limit=16 * MIB)
        whole = data
        if tex and folder:
            whole = with_inputs(reader, folder, data, lambda part: programs.read(part, _TEX_CONSTANT, MIB))
        main = files.copy(whole) if metadata.constants or whole != data else main
        text = unmarked(whole).decode(errors="replace")
    statement = with_images(reader, folder, name, main, text)
    titles = (match[1].strip() for pattern in _TEX_TITLES if (match := re.search(pattern, text)))
    return statement, next(titles, "")


def read_samples(reader: Reader, files: TestFiles, metadata: Metadata) -> tuple[Sample, ...]:
    """The samples as contestants see them."""
    present = {path for path in reader.walk("data/sample") if ".files/" not in path}

    def first(stem: str, *extensions: str) -> File | None:
        paths = (f"{stem}.{extension}" for extension in extensions)
        return next((files.get(f"data/sample/{path}") for path in paths if path in present), None)

    samples = []
    for stem in sorted({match[1] for path in present if (match := _SHOWN.fullmatch(path))}):
        interaction = first(stem, "interaction")
        # An interactor's files hold what the submission has to find out.
        hidden = interaction is not None or ("interactive" in metadata.traits and not metadata.modern)
        sample = Sample(
            name=f"sample/{stem}",
            input=first(stem, "in.statement", *(() if hidden else ("in",))),
            answer=first(stem, "ans.statement", "out", *(() if hidden else ("ans",))),
            interaction=interaction,
        )
        if sample.input or sample.interaction:
            samples.append(sample)
    return tuple(samples)


def read_attachments(reader: Reader) -> dict[str, File]:
    """The files that contestants may download, by name."""
    attachments = {name: reader.file(f"attachments/{name}") for name in reader.names("attachments")[0]}
    for folder in reader.names("attachments")[1]:
        path = f"attachments/{folder}"
        if folder == "templates":
            attachments |= {f"{folder}/{name}": reader.file(f"{path}/{name}") for name in reader.walk(path)}
        else:
            reader.warn("ignored-file", path, "is not given to contestants; attach a zip of it")
    for name in reader.walk("data/sample"):
        if name.endswith(".download") or ".files/" in name:
            attachments[f"sample/{name.removesuffix('.download')}"] = reader.file(f"data/sample/{name}")
    return attachments
