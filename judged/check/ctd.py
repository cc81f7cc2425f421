"""A checktestdata script as an ordinary validator. It is translated, like it is run, in the sandbox."""

from importlib.resources import files

from judged.source import Source

# The translation exits with 42 or 43. It holds a whole library, so it is compiled here and not at each test.
_BUILD = b"""#!/bin/sh -e
python3 -B -S -m checktestdata --convert validate.py validate.ctd
python3 -B -S -c 'import py_compile; py_compile.compile("validate.py", "validate.pyc", doraise=True)'
rm -r checktestdata validate.py
"""
_RUN = b"""#!/bin/sh
exec python3 -I -S "${0%/*}/validate.pyc"
"""


def translated(script: Source) -> Source:
    [text] = script.files.values()
    modules = (module for module in files("checktestdata").iterdir() if module.name.endswith(".py"))
    translator = {f"checktestdata/{module.name}": module.read_bytes() for module in modules}
    return Source({**translator, "validate.ctd": text, "build": _BUILD, "run": _RUN}, name=script.name)
