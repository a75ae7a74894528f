"""What the pipelines of all profiles have in common."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TypeAlias

from msgspec import Struct, structs

from hermes_otel.feed.feed import FeedOptions
from hermes_otel.feed.zone import parse_zone
from hermes_otel.hermes.documents import MAX_DOCUMENT_BYTES, MAX_FOLLOWED_BYTES
from hermes_otel.hermes.layout import PROFILES_FOLDER, Layout, profile_homes
from hermes_otel.hermes.price_lists import CachedPriceLists
from hermes_otel.model.events import Level
from hermes_otel.model.finding import Finding
from hermes_otel.model.health import Health, SourceHealth
from hermes_otel.model.prices import Prices
from hermes_otel.model.pseudonyms import Pseudonyms
from hermes_otel.model.span import Capture
from hermes_otel.redact import logs as own_log
from hermes_otel.redact.gate import Gate
from hermes_otel.redact.known import KnownSecrets
from hermes_otel.redact.redactor import Redactor
from hermes_otel.settings.schema import Settings
from hermes_otel.store.folder import pseudonym_key

Outages: TypeAlias = dict[Path, dict[str, Finding]]  # by home, for all of its profiles


class PipelineConfig(Struct, frozen=True, kw_only=True):
    settings: Settings
    feed: FeedOptions
    capture: Capture  # the highest level that any reader of the output wants
    detect: bool
    with_spans: bool  # or else only findings are wanted
    pseudonyms: Pseudonyms
    known: KnownSecrets
    gate: Gate
    prices: Prices
    health: Health
    remake: Callable[[Health], "PipelineConfig"]  # can be pickled, for another process
    outages: Outages = {}
    open_bytes: dict[object, int] = {}  # see `JoinContext`

    def without_log_records(self) -> "PipelineConfig":
        return structs.replace(self, feed=structs.replace(self.feed, routine_from=None))

    def instance_of(self, layout: Layout) -> str:
        return self._home_name(layout) or self.settings.instance

    def name_owner(self, source: SourceHealth, layout: Layout) -> SourceHealth:
        """With the names that its spans, findings and checks are stored under."""
        label = self.gate.label
        source.instance, source.profile = label(self.instance_of(layout)), label(layout.profile)
        return source

    def id_scope(self, layout: Layout) -> str:
        """What ids are unique within: two named homes can have profiles of one name."""
        name = self._home_name(layout)
        return f"{name}/{layout.profile}" if name else layout.profile

    def _home_name(self, layout: Layout) -> str | None:
        names = {home.path: home.name for home in self.settings.named_homes}
        if layout.home is None:
            return None
        is_profile = layout.home.parent.name == PROFILES_FOLDER and layout.home not in names
        return names.get(layout.home.parent.parent if is_profile else layout.home)


def make_config(
    settings: Settings,
    homes: list[Path],
    health: Health,
    *,
    capture: Capture,
    stateful: bool,
    following: bool = False,
    with_spans: bool = True,
    detect: bool = True,
    log_level: Level | None = None,
    trust_file_times: bool = True,
    own_secrets: Sequence[str] = (),
) -> PipelineConfig:
    """Also sends our own log through the gate. `log_level`: the lowest of Hermes' to be shipped."""
    if settings.pseudonym_key:
        pseudonyms = Pseudonyms(settings.pseudonym_key.encode())
    else:
        pseudonyms = Pseudonyms(pseudonym_key(settings.state_path, create=stateful))
    find_homes = partial(profile_homes, homes)
    known = KnownSecrets(find_homes, [*own_secrets, *filter(None, [settings.pseudonym_key])])
    gate = Gate(Redactor(settings.redact, known), capture, health.counts, pseudonyms=pseudonyms)
    known.refresh()
    own_log.install(gate)
    feed = FeedOptions(
        zone=parse_zone(settings.tz) if settings.tz else None,
        access=settings.database,
        routine_from=log_level,
        trust_file_times=trust_file_times,
        largest_document=MAX_FOLLOWED_BYTES if following else MAX_DOCUMENT_BYTES,
    )
    return PipelineConfig(
        settings=settings,
        feed=feed,
        capture=capture,
        detect=detect,
        with_spans=with_spans,
        pseudonyms=pseudonyms,
        known=known,
        gate=gate,
        prices=Prices(settings.prices, CachedPriceLists(find_homes)),
        health=health,
        remake=partial(
            make_config,
            settings,
            homes,
            capture=capture,
            stateful=stateful,
            following=following,
            with_spans=with_spans,
            detect=detect,
            log_level=log_level,
            trust_file_times=trust_file_times,
            own_secrets=own_secrets,
        ),
    )
