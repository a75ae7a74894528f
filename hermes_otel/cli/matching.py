"""For `mute` and `ignore`: warn of a rule that would match nothing, as a typo makes it."""

import difflib
from contextlib import closing
from pathlib import Path

import click

from hermes_otel.incidents.ignoring import is_one_of
from hermes_otel.model.errors import InputError
from hermes_otel.store.queries.names import known_names
from hermes_otel.store.store import DATABASE, open_readonly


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
