"""Markdown, HTML and plain text."""

import re
from html import escape, unescape

from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.footnote import footnote_plugin

from judged.statements.maths import mathml
from judged.statements.model import NEXT_SAMPLE, REMAINING_SAMPLES


def from_markdown(text: str) -> str:
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"]).use(footnote_plugin)
    parser.use(dollarmath_plugin, allow_labels=False, double_inline=True)
    for rule in "math_inline", "math_inline_double", "math_block":
        parser.add_render_rule(
            rule, lambda _, tokens, at, *__: mathml(tokens[at].content, tokens[at].markup == "$$")
        )
    html: str = parser.render(text)
    html = re.sub(r'(<t[hd]) style="text-align:(\w+)"', r'\1 align="\2"', html)  # pages allow no inline style
    return html.replace("{{nextsample}}", NEXT_SAMPLE).replace("{{remainingsamples}}", REMAINING_SAMPLES)


def from_html(text: str) -> str:
    """Polygon puts formulas between three dollars, or six for a display."""
    return re.sub(
        r"(\${6}|\${3})([^$]+)\1", lambda found: mathml(unescape(found[2]), len(found[1]) > 3), text
    )


def from_text(text: str) -> str:
    return f'<pre class="prose">{escape(text)}</pre>'
