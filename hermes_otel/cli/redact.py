"""`hermes-otel redact`: a filter, text in and redacted text out."""

import io
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, cast

import click

from hermes_otel.cli import options
from hermes_otel.hermes.layout import profile_homes
from hermes_otel.model.errors import InputError
from hermes_otel.redact import logs
from hermes_otel.redact.gate import Gate
from hermes_otel.redact.identities import Identities
from hermes_otel.redact.known import KnownSecrets
from hermes_otel.redact.redactor import Redactor
from hermes_otel.redact.stream import redact_lines
from hermes_otel.settings.load import load
from hermes_otel.sources.decoding import open_decoded

STANDARD_INPUT = Path("-")


@click.command("redact")
@click.argument(
    "files", nargs=-1, metavar="[FILE]...", type=click.Path(path_type=Path, readable=False)
)
@click.option("--strict", is_flag=True, help="Keep no first or last characters of a secret.")
@click.option("--emails", is_flag=True, help="Mask e-mail addresses too.")
@click.option("--chat-ids", is_flag=True, help="Mask chat ids, user ids and user names too.")
@options.homes
@options.config
def command(
    files: tuple[Path, ...],
    strict: bool,
    emails: bool,
    chat_ids: bool,
    homes: tuple[str, ...],
    config: Path | None,
) -> None:
    """Print each FILE, or standard input, with its secrets masked.

    The credentials in the Hermes home are masked by value, wherever they appear.
    Conversation text is not removed: read the result before you share it.
    """
    flags = {"homes": homes, "redact.strict": strict or None, "redact.emails": emails or None}
    settings = load(config, flags)
    if homes and (absent := [home for home in settings.home_paths if not home.is_dir()]):
        raise InputError(f"{absent[0]} is not a folder. Give --home the folder that holds .env.")
    logs.install(Gate(Redactor(settings.redact), "metadata", Counter()))
    known = KnownSecrets(lambda: profile_homes(settings.home_paths))
    redactor = Redactor(settings.redact, known)
    identities = Identities(None)

    output = sys.stdout.buffer
    for path in files or (STANDARD_INPUT,):
        for text in redact_lines(redactor, _lines(path)):
            shown = identities.hide_in_log(text) if chat_ids else text
            output.write(shown.encode(errors="surrogateescape"))
            output.flush()


def _lines(path: Path) -> Iterator[str]:
    """Bytes that are not UTF-8 pass through as they are."""
    try:
        with _standard_input() if path == STANDARD_INPUT else open_decoded(path) as stream:
            for line in stream:
                yield line.decode(errors="surrogateescape")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}. Name a text file.") from None


def _standard_input() -> BinaryIO:
    opening = cast(io.BufferedReader, sys.stdin.buffer).peek(4)[:4]
    # No rule would match, and every secret would come out whole.
    if opening.startswith((b"\x1f\x8b", b"\xff\xfe", b"\xfe\xff")) or opening.count(0) == 2:
        raise InputError("standard input is gzip or UTF-16. Name the file instead of piping it.")
    return sys.stdin.buffer
