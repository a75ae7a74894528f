"""Before 3.11.5, Python loses its place in a group that is repeated possessively: `(?:ab)*+`.

The atomic `(?>ab)*+` means the same, and is not affected. Many patterns are put together from
pieces and compiled only when first used, so every text that could become one is searched.
"""

import ast
import gc
import json
import pkgutil
import re
import subprocess
import sys
import tomllib
from importlib import import_module
from pathlib import Path
from types import BuiltinMethodType

import pytest

import hermes_otel
from hermes_otel.detect.text import language
from hermes_otel.hermes.catalogue import CATALOGUE
from hermes_otel.redact.rules import CREDENTIALS
from tests.support.outside import ROOT

PACKAGE = Path(hermes_otel.__file__).parent
POSSESSIVE = re.compile(r"[*+?}]\+")  # a text without this needs no closer look
# An escape, a set of characters, or a bracket. A closing one comes with any possessive repeat.
TOKEN = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\((?:\?>)?|\)(?:(?:[*+?]|\{[\d,]+\})\+)?")


def is_affected(pattern):
    opened = []
    for token in TOKEN.findall(pattern):
        if token.startswith("("):
            opened.append(token)
        elif token.startswith(")"):
            is_atomic = opened and opened.pop() == "(?>"
            if token != ")" and not is_atomic:
                return True
    return False


def texts_in(*roots):
    """The texts and patterns that these hold, however deep in containers and our own objects."""
    waiting, seen = list(roots), {}
    while waiting:
        value = waiting.pop()
        if id(value) in seen:
            continue
        seen[id(value)] = value
        owner = getattr(value if isinstance(value, type) else type(value), "__module__", "")
        if isinstance(value, str):
            yield value
        elif isinstance(value, bytes) and value.isascii():  # else a table for `translate`
            yield value.decode()
        elif isinstance(value, re.Pattern):
            yield source if isinstance(source := value.pattern, str) else source.decode("latin-1")
        elif isinstance(value, BuiltinMethodType):  # such as a pattern's `match`
            waiting.append(value.__self__)
        elif isinstance(value, dict | list | tuple | set | frozenset) or "hermes_otel" in owner:
            waiting += gc.get_referents(value)


def made_on_import():
    names = (one.name for one in pkgutil.walk_packages(hermes_otel.__path__, "hermes_otel."))
    modules = [import_module(name) for name in names if not name.endswith("__main__")]
    named = (item for module in modules for item in vars(module).items())
    return texts_in(*(value for name, value in named if not name.startswith("__")))


def made_on_a_fresh_import():
    """In this process, the package's caches hold whatever earlier tests fed it."""
    program = "import json, tests.test_patterns as t; print(json.dumps([*t.made_on_import()]))"
    return json.loads(subprocess.check_output([sys.executable, "-c", program], cwd=ROOT))


def literals_in(node):
    """A piece that is filled in later counts as a plain group, since it may be one."""
    if isinstance(node, ast.JoinedStr):
        yield "".join(one.value if isinstance(one, ast.Constant) else "()" for one in node.values)
    elif isinstance(node, ast.Constant):
        yield from texts_in(node.value)
    else:
        for child in ast.iter_child_nodes(node):
            yield from literals_in(child)


def written_in_functions():
    for source in filter(POSSESSIVE.search, map(Path.read_text, PACKAGE.rglob("*.py"))):
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.FunctionDef | ast.Lambda):
                yield from literals_in(node)


def read_from_toml():
    for path in PACKAGE.rglob("*.toml"):
        data = tomllib.loads(path.read_text(encoding="utf-8"))
        texts = filter(POSSESSIVE.search, texts_in(data))
        is_language = path.parent == language.FOLDER
        yield from map(language.Language(data)._expanded, texts) if is_language else texts


def test_no_pattern_has_the_repeat_that_early_python_3_11_gets_wrong():
    texts = {*made_on_a_fresh_import(), *written_in_functions(), *read_from_toml()}
    assert [text for text in texts if POSSESSIVE.search(text) and is_affected(text)] == []
    # The search does reach patterns that are put together.
    assert {entry.form.source for entry in CATALOGUE} <= texts
    assert {rule.pattern for rule in CREDENTIALS if hasattr(rule, "pattern")} <= texts


@pytest.mark.parametrize("repeat", ["*+", "++", "?+", "{2,}+"])
def test_that_repeat_is_told_from_harmless_ones(repeat):
    assert all(is_affected(group + repeat) for group in ("(ab)", "(?:(?>a)[(]b)", "(?>a)(b)"))
    assert not any(is_affected(one + repeat) for one in ("(?>(a)b)", r"a\)", "[)]", "(a)b"))
