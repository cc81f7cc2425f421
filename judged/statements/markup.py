"""Markdown, HTML and plain text."""

import re
from collections.abc import Callable
from html import escape, unescape

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.footnote import footnote_plugin

from judged.statements.macros import formula_end
from judged.statements.model import NEXT_SAMPLE, REMAINING_SAMPLES

WriteFormula = Callable[[str, bool], str]  # from its source, and whether it is displayed


def from_markdown(text: str, formula: WriteFormula) -> str:
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"]).use(footnote_plugin)
    parser.use(dollarmath_plugin, allow_labels=False)
    parser.inline.ruler.at("math_inline", _inline_formula)
    for rule in "math_inline", "math_block":
        parser.add_render_rule(
            rule, lambda _, tokens, at, *__: formula(tokens[at].content, tokens[at].markup == "$$")
        )
    html: str = parser.render(text)
    html = re.sub(r'(<t[hd]) style="text-align:(\w+)"', r'\1 align="\2"', html)  # pages allow no inline style
    return html.replace("{{nextsample}}", NEXT_SAMPLE).replace("{{remainingsamples}}", REMAINING_SAMPLES)


def _inline_formula(state: StateInline, silent: bool) -> bool:
    """Takes what stands between dollars for a formula, unless the dollars are money."""
    if state.src[state.pos] != "$":
        return False
    text = state.src[: state.posMax]
    mark = "$$" if text.startswith("$$", state.pos) else "$"
    start = state.pos + len(mark)
    end = formula_end(text, start, mark)
    if end is None or not text[start:end].strip():
        return False
    if mark == "$" and _is_money(text[max(0, state.pos - 2) : state.pos], text[start:end], text[end + 1 :]):
        return False
    if not silent:
        token = state.push("math_inline", "math", 0)
        token.content, token.markup = text[start:end], mark
    state.pos = end + len(mark)
    return True


def _is_money(before: str, between: str, after: str) -> bool:
    """True for the likes of `$5 or $10`, `$5-$10` and `5 $ or 10 $`, and for a dollar within code."""
    if "`" in between and "{" not in between:
        return True
    if re.search(r"[\\^_{=<>]", between):
        return False
    if re.search(r"\d\s?$", before) and re.match(r"[.,;:)]|\s.*\d\s?$", between):
        return True
    if between[0].isdigit() and (after[:1].isdigit() or re.search(r"[\s(*]$|\s[^\W\d]{2,}\s", between)):
        return True
    return between[0].isspace() != between[-1].isspace() and len(between.split()) > 1 and "+" not in between


def from_html(text: str, formula: WriteFormula) -> str:
    """Converts the formulas, which Polygon puts between three dollars, or six for a display."""
    return re.sub(
        r"(?s)(\${6}|\${3})(.+?)\1", lambda found: formula(unescape(found[2]), len(found[1]) > 3), text
    )


def from_text(text: str) -> str:
    return f'<pre class="prose">{escape(text)}</pre>'
