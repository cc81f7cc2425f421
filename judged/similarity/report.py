"""The HTML report: one file with no scripts and nothing to fetch, so it can be mailed or archived."""

from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from judged.errors import InputError
from judged.similarity.comparison import Comparison
from judged.similarity.groups import shortlist
from judged.similarity.model import Findings
from judged.words import counted

_SIGNATURE = b'<meta name="generator" content="judge similar">'


def write_report(folder: Path, comparison: Comparison, findings: Findings, top: int) -> Path:
    """Writes `index.html`, with evidence for `top` pairs. It replaces only an earlier report."""
    environment = Environment(
        loader=PackageLoader("judged.similarity", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["counted"] = counted
    page = environment.get_template("report.html").render(
        findings=findings, pairs=shortlist(findings.pairs, top), evidence=comparison.evidence
    )
    file = folder / "index.html"
    try:
        if file.exists() and _SIGNATURE not in file.read_bytes():
            raise InputError(f"{file} exists and is not a similarity report; choose another folder")
        folder.mkdir(parents=True, exist_ok=True)
        file.touch(0o600)  # it holds the sources, and the students may have accounts here
        file.write_text(page, "utf-8")
    except OSError as error:
        raise InputError(f"cannot write {file}: {error.strerror}") from None
    return file
