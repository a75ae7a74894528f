"""What `mute` and `ignore` share: a numbered list of rules, and a warning of typos in one."""

import difflib
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import TypeVar

import click
from msgspec.structs import replace

from hermes_otel.incidents.ignoring import IgnoreRule, is_one_of
from hermes_otel.model.errors import InputError
from hermes_otel.store.lists import Mute
from hermes_otel.store.queries.names import known_names
from hermes_otel.store.store import DATABASE, open_readonly

Rule = TypeVar("Rule", Mute, IgnoreRule)


def put(rules: list[Rule], new: Rule, is_same: Callable[[Rule], bool]) -> Rule:
    """Add it under the next number; or under that of the same rule, which it replaces."""
    unused = max((one.id for one in rules), default=0) + 1
    new = replace(new, id=next((one.id for one in rules if is_same(one)), unused))
    rules[:] = [one for one in rules if one.id != new.id] + [new]
    return new


def take_out(rules: list[Rule], which: str, noun: str, command: str) -> list[Rule]:
    """Remove and return the one with that number, or 'all'."""
    taken = [one for one in rules if which in ("all", str(one.id))]
    if not taken and which != "all":
        raise InputError(f"there is no {noun} {which!r}. See 'hermes-otel {command} --list'.")
    rules[:] = [one for one in rules if one not in taken]
    return taken


def checked_name(flag: str, name: str | None) -> str | None:
    if name is not None and not (name.strip() and name.isprintable()):
        raise InputError(f"--{flag} needs a name or id.")
    return name and name.strip()


def warn_of_unknown(state_dir: Path, **wanted: str | None) -> None:
    """`wanted` is by flag. A chat is given as its pseudonym."""
    if not (state_dir / DATABASE).exists():
        click.echo(f"No sidecar has run in {state_dir} yet. Is that its --state-dir?", err=True)
        return
    with closing(open_readonly(state_dir)) as db:
        for flag, name in wanted.items():
            if name is None or is_one_of(name, *(known := known_names(db, flag))):
                continue
            which, nearest = f"the {flag} {name!r}", difflib.get_close_matches(name, known, n=1)
            if flag == "chat":
                which, nearest = "that chat", []
            advice = f"Did you mean {nearest[0]!r}?" if nearest else "Check its spelling."
            warning = f"Warning: the sidecar has not seen {which}, so nothing matches yet. {advice}"
            click.echo(warning, err=True)
