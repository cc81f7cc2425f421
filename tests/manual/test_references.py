"""Whatever the manual names exists: each page, heading, picture, command and option."""

import re
from pathlib import Path

import typer
from markdown_it import MarkdownIt

from judge.main import _app

ROOT = Path(__file__).parents[2]
PAGES = [*ROOT.glob("*.md"), ROOT / "problems/README.md", *(ROOT / "docs").rglob("*.md")]


def tokens(page):
    for token in MarkdownIt().enable("table").parse(page.read_text()):
        yield token
        yield from token.children or ()


def links(page):
    """Each link's file and anchor."""
    for token in tokens(page):
        if (link := token.attrGet("href") or token.attrGet("src")) and "://" not in link:
            path, _, anchor = link.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    text = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)
    headings = re.findall(r"^#+ (.*)", text, re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    broken = [
        f"{page.name}: {target.name}#{anchor}"
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_index_lists_every_page_and_every_picture_is_shown():
    docs = ROOT / "docs"
    assert set(docs.rglob("*.md")) <= {target for target, _ in links(ROOT / "README.md")}
    assert set(docs.rglob("*.png")) <= {target for page in PAGES for target, _ in links(page)}


def test_every_command_and_option_exists():
    program, unknown = typer.main.get_command(_app([])), []
    for page in set(PAGES) - {ROOT / "CHANGELOG.md"}:
        code = "\n".join(one.content for one in tokens(page) if one.type == "code_inline" or one.info)
        for line in re.findall(r"^(?:\$ |sudo |\s*- (?:run: )?)?judge (?!\w+ =)([^#|\n]*)", code, re.M):
            command, words = program, line.partition(" -- ")[0].split()
            while words and words[0] in getattr(command, "commands", ()):
                command = command.commands[words.pop(0)]
            options = {"--help", *(name for one in command.params for name in one.opts + one.secondary_opts)}
            named = {word for word in words if re.fullmatch(r"--?[a-z][a-z-]*", word)}
            if named - options or (hasattr(command, "commands") and words and words[0] not in options):
                unknown.append(f"{page.name}: judge {line}")
    assert unknown == []
