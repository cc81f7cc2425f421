"""Problem statements as HTML, with no daemon and no TeX.

`markup` and `latex` write HTML that nobody trusts; `convert` returns only what `sanitiser` makes of it.
"""
