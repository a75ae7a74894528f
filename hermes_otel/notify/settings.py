"""The `[notify]` settings."""

from typing import Annotated

from msgspec import Meta, Struct

from hermes_otel.model.finding import Severity
from hermes_otel.model.span import Capture

_Positive = Annotated[float, Meta(gt=0)]


class TargetSettings(Struct, kw_only=True, frozen=True):
    """A notifier that differs from the rest: one `[[notify.targets]]` table."""

    url: str
    name: str | None = None
    capture: Capture | None = None
    min_severity: Severity | None = None
    kinds: tuple[str, ...] = ()  # all, if empty
    instances: tuple[str, ...] = ()  # likewise
    profiles: tuple[str, ...] = ()  # likewise
    digest: str | None = None
    headers: dict[str, str] = {}  # for a webhook or Alertmanager


class NotifySettings(Struct, kw_only=True, frozen=True):
    urls: tuple[str, ...] = ()
    targets: tuple[TargetSettings, ...] = ()
    min_severity: Severity = "alert"
    group_wait_s: Annotated[float, Meta(ge=0)] = 3  # for the rest of an incident to arrive
    repeat_s: Annotated[float, Meta(ge=0)] = 3600  # the longest pause between repeats
    max_per_hour: Annotated[int, Meta(ge=1)] = 30
    public_url: str | None = None  # where a phone reaches the page
    link_template: str | None = None  # a backend's address of a trace, with {trace_id}
    digest: str = "off"  # or a schedule, such as "daily 08:00"
    heartbeat_url: str | None = None
    heartbeat_s: _Positive = 60
