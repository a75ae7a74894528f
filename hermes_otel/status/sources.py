"""Can the sidecar see? A source's own problem names paths, so it is never repeated here."""

from collections.abc import Iterator

from msgspec.structs import replace

from hermes_otel.hermes.layout import DEFAULT_PROFILE
from hermes_otel.model.check import Check, CheckState
from hermes_otel.model.health import Health, SourceHealth
from hermes_otel.status.observed import STARTING

_SILENT_AFTER_S = 60  # the loop passes every second
_LAGGING_S = 300
_ALWAYS_LISTED = ("logs", "database")


def profile_checks(health: Health, own_instance: str, now: float) -> Iterator[Check]:
    """What the pipelines last observed, with what is known of their sources since."""
    # Other threads add to these tables, so each is copied first.
    observed, sources = dict(health.checks), list(health.sources.values())
    checks = [check for of_a_profile in observed.values() for check in of_a_profile]
    owned = [((one.instance or own_instance, one.profile), one) for one in sources]
    watched = {(check.instance, check.profile) for check in checks}
    for instance, profile in {owner for owner, _ in owned} - watched or _nobody(
        checks, own_instance
    ):
        checks.append(replace(STARTING, instance=instance, profile=profile))
    homes = {owner: one for owner, one in owned if one.source == "home" and one.problem}
    for check in checks:
        is_home = check.type == "source"
        yield (
            _home(check, homes.get((check.instance, check.profile)), health, now)
            if is_home
            else check
        )
    for (instance, profile), source in owned:
        if source.source != "home" and (found := _source(source)):
            yield replace(found, instance=instance, profile=profile)


def _nobody(checks: list[Check], own_instance: str) -> set[tuple[str, str]]:
    """Before the first home is found, there must still be something that is not `ok`."""
    return set() if checks else {(own_instance, DEFAULT_PROFILE)}


def _home(check: Check, troubled: SourceHealth | None, health: Health, now: float) -> Check:
    if health.paused:
        return replace(check, state="failing", summary="The sidecar cannot write its own store.")
    if health.last_pass_ts and now - health.last_pass_ts > _SILENT_AFTER_S:
        summary = "The sidecar has stopped reading."
        return replace(check, state="unknown", summary=summary, since_ts=health.last_pass_ts)
    if troubled is not None:
        return replace(check, state="unknown", summary=without_path(troubled))
    if health.catching_up and not health.knows_present:
        return replace(check, state=STARTING.state, summary=STARTING.summary)
    return check


def without_path(source: SourceHealth) -> str:
    """A source's problem, in words that name no file."""
    if source.source != "home":
        what = "has changed its form" if source.missing_columns else "cannot be read"
        return f"The source '{source.source}' {what}. Run `hermes-otel doctor`."
    what = (
        "Hermes has written nothing in its home" if source.present else "Hermes' home is not there"
    )
    return f"{what}. Check --home, or the mount."


def _source(source: SourceHealth) -> Check | None:
    state: CheckState = "unknown"
    if source.source == "history":
        return None  # it is about the past
    if source.problem:
        summary = without_path(source)
    elif source.stalled_s:
        summary = f"The source '{source.source}' is locked or never at rest, so reading waits."
    elif source.lag_s > _LAGGING_S:
        summary = f"The sidecar is behind with the source '{source.source}'."
    elif source.present and source.source in _ALWAYS_LISTED:
        state, summary = "ok", "It can be read."
    else:
        return None
    last_ts = source.last_event_ts
    return Check(
        type="source", name=source.source, state=state, summary=summary, last_ok_ts=last_ts
    )
