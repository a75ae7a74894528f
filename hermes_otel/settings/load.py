"""Gather the settings from their three sources, and say exactly what is wrong with a bad one."""

import difflib
import os
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from pathlib import Path
from typing import Any

import msgspec
from msgspec import inspect

from hermes_otel.model.errors import InputError
from hermes_otel.model.prices import Price
from hermes_otel.model.span import Capture
from hermes_otel.settings.schema import Settings
from hermes_otel.sources.decoding import read_text

PREFIX = "HERMES_SIDECAR_"
CONFIG_VARIABLE = f"{PREFIX}CONFIG"
Tree = dict[str, Any]


def load(
    config: Path | None = None,
    flags: Mapping[str, object] | None = None,
    *,
    default_capture: Capture = "metadata",
) -> Settings:
    """`flags` is keyed by dotted name, such as "web.listen". One that was not given is None."""
    shape = inspect.type_info(Settings)
    if config is None and os.environ.get(CONFIG_VARIABLE):
        config = Path(os.environ[CONFIG_VARIABLE])
    tree = _read_file(config.expanduser(), shape) if config else {}
    tree.setdefault("capture", default_capture)
    for name, value in (*_from_environment(shape), *(flags or {}).items()):
        if value is not None and value != ():
            _put(tree, name, value)
    try:
        return msgspec.convert(tree, Settings, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(_explain(str(error), shape, tree)) from None


def leaves(shape: inspect.Type, prefix: str = "") -> Iterator[tuple[str, inspect.Type]]:
    """The dotted name and the type of each setting."""
    if isinstance(shape, inspect.StructType):
        for field in shape.fields:
            yield from leaves(field.type, f"{prefix}{field.name}.")
    else:
        yield prefix.rstrip("."), shape


def variable_for(name: str) -> str:
    return PREFIX + name.replace(".", "_").upper()


def _read_file(path: Path, shape: inspect.Type) -> Tree:
    try:
        tree = tomllib.loads(read_text(path))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}. Check --config.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}. Fix that line.") from None
    _refuse_unknown_keys(tree, shape, "", path)
    if isinstance(tree.get("since"), date):  # written without quotes
        tree["since"] = tree["since"].isoformat()
    return tree


def _refuse_unknown_keys(value: object, shape: inspect.Type, prefix: str, path: Path) -> None:
    if isinstance(shape, inspect.UnionType):
        for member in shape.types:
            _refuse_unknown_keys(value, member, prefix, path)
    elif isinstance(shape, inspect.CollectionType) and isinstance(value, list):
        for item in value:
            _refuse_unknown_keys(item, shape.item_type, prefix, path)
    elif isinstance(shape, inspect.DictType) and isinstance(value, dict):
        for key, item in value.items():
            _refuse_unknown_keys(item, shape.value_type, f"{prefix}{key}.", path)
    elif isinstance(shape, inspect.StructType) and isinstance(value, dict):
        known = {field.name: field.type for field in shape.fields}
        for key, item in value.items():
            if key not in known:
                nearest = _nearest(key, {*known, *(name for name, _ in leaves(shape))})
                raise InputError(
                    f"{path}: unknown setting '{prefix}{key}'. Did you mean '{prefix}{nearest}'?"
                )
            _refuse_unknown_keys(item, known[key], f"{prefix}{key}.", path)


def _from_environment(shape: inspect.Type) -> Iterator[tuple[str, object]]:
    known = {variable_for(name): (name, kind) for name, kind in leaves(shape)}
    for variable, text in os.environ.items():
        # Compose passes a variable that is not set as an empty one.
        if not variable.startswith(PREFIX) or variable == CONFIG_VARIABLE or not text.strip():
            continue
        if variable not in known:
            nearest = _nearest(variable, [*known, CONFIG_VARIABLE])
            raise InputError(f"unknown variable {variable}. Did you mean {nearest}?")
        name, kind = known[variable]
        yield name, _from_text(variable, text.strip(), kind)


def _from_text(variable: str, text: str, kind: inspect.Type) -> object:
    if isinstance(kind, inspect.BoolType):
        return {"yes": True, "on": True, "no": False, "off": False}.get(text.lower(), text)
    if not isinstance(kind, inspect.CollectionType | inspect.DictType):
        return text
    if not text.startswith(("[", "{")):
        return text.split()
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{variable} is not a TOML array or table: {error}.") from None


def _put(tree: Tree, name: str, value: object) -> None:
    *sections, key = name.split(".")
    for section in sections:
        tree = tree.setdefault(section, {})
        if not isinstance(tree, dict):
            raise InputError(f"the setting '{section}' must be a table: write it as [{section}].")
    tree[key] = value


def _nearest(word: str, choices: Iterable[str]) -> str:
    return difflib.get_close_matches(word, sorted(choices), n=1, cutoff=0)[0]


def _explain(problem: str, shape: inspect.Type, tree: Tree) -> str:
    problem, _, place = problem.partition(" - at `$.")
    name = place.rstrip("`")
    if name.startswith("prices[...]"):  # msgspec leaves a table's key out
        model = next(key for key, price in tree["prices"].items() if not _is_price(price))
        name = name.replace("[...]", f'."{model}"')
    kind = dict(leaves(shape)).get(name)
    if isinstance(kind, inspect.LiteralType):
        problem += f"; use one of {', '.join(map(str, kind.values))}"
    return f"bad setting '{name}': {problem}." if name else f"bad setting: {problem}."


def _is_price(value: object) -> bool:
    try:
        msgspec.convert(value, Price, strict=False)
    except msgspec.ValidationError:
        return False
    return True
