"""From the flag, the environment and the settings file to a list of destinations."""

import difflib
import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import msgspec
from msgspec.structs import replace

from hermes_otel.export import variables
from hermes_otel.export.destination import Destination
from hermes_otel.export.kinds import CommonSettings, DestinationKind, all_kinds
from hermes_otel.export.settings import SIGNALS, DestinationSettings, ExportSettings, Signal
from hermes_otel.model.errors import InputError
from hermes_otel.model.span import Capture

log = logging.getLogger(__name__)


def resolve(settings: ExportSettings, capture: Capture) -> list[Destination]:
    """Nothing configured means no destination: there is no default address."""
    if variables.flag("OTEL_SDK_DISABLED"):
        log.warning("OTEL_SDK_DISABLED is set, so nothing is exported.")
        return []
    kinds = all_kinds()
    defaults = CommonSettings("", capture, tuple(filter(_is_on, SIGNALS)), settings.log_level)
    found = []
    for table in settings.destinations:
        with _naming(table.name or table.kind):
            found.append(_from_table(table, kinds, defaults))
    tables = msgspec.json.encode(settings.destinations).decode()
    for name, kind in kinds.items():
        # Variables that a table draws on, as in ${LANGFUSE_SECRET_KEY}, belong to that table.
        if f"${{{name.upper()}_" not in tables:
            with _naming(name):
                if destination := kind.from_environment(settings, defaults._replace(name=name)):
                    found.append(destination)
    _refuse_duplicates(found)
    return [destination for destination in found if destination.endpoints]


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"destination '{name}': {error}") from None


def _is_on(signal: Signal) -> bool:
    name = f"OTEL_{signal.upper()}_EXPORTER"
    exporters = {item.strip() for item in (variables.text(name) or "otlp").lower().split(",")}
    # Prometheus is served by the page's /metrics, whatever this variable says.
    if "otlp" not in exporters and not exporters <= {"none", "prometheus"}:
        raise InputError(f"{name} is {variables.text(name)!r}: use otlp or none.")
    return "otlp" in exporters


def _from_table(
    table: DestinationSettings, kinds: dict[str, DestinationKind], defaults: CommonSettings
) -> Destination:
    _refuse_unknown("kind", table.kind, kinds)
    kind, name = kinds[table.kind], table.name or table.kind
    for option in table.options:
        _refuse_unknown("option", option, kind.OPTIONS)
    if not re.fullmatch(r"[\w-]{1,64}", name, re.ASCII):
        raise InputError("a name may have only letters, digits, - and _: choose another.")
    expanded = replace(
        table,
        endpoint=variables.expand(table.endpoint or ""),
        headers={key: variables.expand(value) for key, value in table.headers.items()},
        options={key: variables.expand(value) for key, value in table.options.items()},
    )
    wanted = defaults.signals if table.signals is None else table.signals
    signals = tuple(signal for signal in SIGNALS if signal in wanted)
    common = CommonSettings(
        name, table.capture or defaults.capture, signals, table.log_level or defaults.log_level
    )
    return kind.from_table(expanded, common)


def _refuse_unknown(what: str, word: str, known: Iterable[str]) -> None:
    if word not in known:
        nearest = difflib.get_close_matches(word, known, n=1, cutoff=0)
        remedy = f"Did you mean '{nearest[0]}'?" if nearest else "This kind has none."
        raise InputError(f"unknown {what} '{word}'. {remedy}")


def _refuse_duplicates(destinations: list[Destination]) -> None:
    for name, count in Counter(destination.name for destination in destinations).items():
        if count > 1:
            raise InputError(f"two destinations are called '{name}': give each table its own name.")
    takers: dict[tuple[object, ...], str] = {}
    for destination in destinations:
        for signal, endpoint in destination.endpoints.items():
            place = (signal, endpoint.url, *sorted(endpoint.headers.items()))
            if (other := takers.setdefault(place, destination.name)) != destination.name:
                raise InputError(
                    f"the destinations '{other}' and '{destination.name}' are both "
                    f"{endpoint.shown}, which would get everything twice: remove one."
                )
