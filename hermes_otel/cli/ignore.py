"""`hermes-otel ignore`"""

from pathlib import Path

import click
from msgspec.structs import asdict, replace

from hermes_otel.cli import options
from hermes_otel.cli.matching import checked_name, put, take_out, warn_of_unknown
from hermes_otel.incidents.ignoring import IgnoreRule
from hermes_otel.model.errors import InputError
from hermes_otel.model.pseudonyms import Pseudonyms
from hermes_otel.notify.targets import checked_kind
from hermes_otel.settings.load import load
from hermes_otel.settings.schema import Settings
from hermes_otel.store.folder import pseudonym_key
from hermes_otel.store.lists import IGNORE_RULES


@click.command(name="ignore")
@click.option("--kind", metavar="KIND", help="Findings of this kind, such as reply_undelivered.")
@click.option("--chat", metavar="ID", help="In this chat. Only its pseudonym is saved.")
@click.option("--job", metavar="JOB", help="About this cron job, by name or id.")
@click.option("--subject", metavar="NAME", help="About this platform, server, model or tool.")
@click.option("--profile", metavar="NAME", help="In this Hermes profile.")
@click.option("--instance", metavar="NAME", help="In this instance.")
@click.option("--reason", metavar="TEXT", help="Why, for whoever reads the list.")
@click.option("--list", "listing", is_flag=True, help="Show the rules.")
@click.option("--lift", metavar="NUMBER", help="Remove the rule with this number, or 'all'.")
@options.state_dir
@options.config
def command(
    reason: str | None,
    listing: bool,
    lift: str | None,
    state_dir: str | None,
    config: Path | None,
    **flags: str | None,
) -> None:
    """Ignore, until further notice, the findings that match every flag given.

    They notify nobody and leave the banner and the gauges. They are still stored and exported.
    A running sidecar obeys at once. For a limited time, use 'hermes-otel mute'.
    """
    wanted = {flag: checked_name(flag, name) for flag, name in flags.items()}
    if [any(wanted.values()), listing, lift is not None].count(True) != 1:
        raise InputError(
            "give what to ignore (--kind, --chat, --job, --subject, --profile or --instance), "
            "or else --list, or --lift NUMBER."
        )
    settings = load(config, {"state_dir": state_dir})
    if lift is not None:
        _lift(settings.state_path, lift)
    elif not listing:
        _add(settings, wanted, reason and " ".join(reason.split()))
    elif rules := IGNORE_RULES.read(settings.state_path):
        for rule in rules:
            click.echo(f"{rule.id}: {_describe(rule)}")
    else:
        click.echo("Nothing is ignored.", err=True)


def _add(settings: Settings, wanted: dict[str, str | None], reason: str | None) -> None:
    folder = settings.state_path
    kind = wanted.pop("kind")
    if chat := wanted["chat"]:
        key = (settings.pseudonym_key or "").encode() or pseudonym_key(folder, create=True)
        wanted["chat"] = Pseudonyms(key).of(chat)
    bare = IgnoreRule(id=0, kind=kind and checked_kind(kind), **wanted)
    with IGNORE_RULES.editing(folder) as rules:
        rule = replace(bare, reason=reason)
        rule = put(rules, rule, lambda one: replace(one, id=0, reason=None) == bare)
    click.echo(f"Ignoring {_describe(rule)}. To undo: hermes-otel ignore --lift {rule.id}")
    warn_of_unknown(folder, **wanted)


def _lift(folder: Path, which: str) -> None:
    with IGNORE_RULES.editing(folder) as rules:
        lifted = take_out(rules, which, "rule", "ignore")
    for rule in lifted:
        click.echo(f"No longer ignoring {_describe(rule)}.")


def _describe(rule: IgnoreRule) -> str:
    fields = asdict(replace(rule, id=0, kind=None, reason=None))
    limits = "".join(f", {name} {value}" for name, value in fields.items() if value)
    return f"{rule.kind or 'all'} findings{limits}" + (f" ({rule.reason})" if rule.reason else "")
